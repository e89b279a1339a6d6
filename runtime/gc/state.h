/* The collector's part of each G and P. It starts as zeros; a G's is zeroed again for each
 * goroutine. */
#pragma once

#include <stdint.h>

struct g_gc {
    int64_t assist_credit;
};

struct p_gc {
    struct heap_cache *cache;
};
