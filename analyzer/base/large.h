/* Arrays of many megabytes that are read at random. On small pages, faults and TLB misses cost more
 * than the work that is done on them. */
#pragma once

#include <stddef.h>

/* Zeroed, and for g_free. */
void *large_new(size_t count, size_t size);
