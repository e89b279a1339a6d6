#include "analyzer/base/large.h"

#include <glib.h>
#include <stdint.h>
#include <sys/mman.h>

enum { HUGE_PAGE_BYTES = 2 << 20 };

void *large_new(size_t count, size_t size)
{
    char *memory = g_malloc0_n(count, size);
    size_t bytes = count * size, lead = -(uintptr_t)memory % HUGE_PAGE_BYTES;
    if (bytes >= lead + HUGE_PAGE_BYTES)
        madvise(memory + lead, bytes - lead - (bytes - lead) % HUGE_PAGE_BYTES, MADV_HUGEPAGE);
    return memory;
}
