/* The CLI ends cleanly at the first allocation that fails. Left to themselves, GLib and libdw would
 * crash, and Jansson would leave figures out. So these stand in front of the C library's allocator,
 * for every library in the process. */
#include <dlfcn.h>
#include <errno.h>
#include <stdlib.h>

#include "analyzer/base/error.h"

/* Looked up on first use, which comes before any constructor of ours. */
#define NEXT(name)                         \
    static __typeof__(name) *_Atomic next; \
    if (!next)                             \
    next = (__typeof__(name) *)dlsym(RTLD_NEXT, #name)

static void *checked(void *memory, size_t size)
{
    if (!memory && size)
        give_up("out of memory; free some, or raise the limit that 'ulimit -v' shows");
    return memory;
}

void *malloc(size_t size)
{
    NEXT(malloc);
    return checked(next(size), size);
}

void *calloc(size_t nmemb, size_t size)
{
    NEXT(calloc);
    return checked(next(nmemb, size), nmemb && size);
}

void *realloc(void *ptr, size_t size)
{
    NEXT(realloc);
    return checked(next(ptr, size), size);
}

int posix_memalign(void **memptr, size_t alignment, size_t size)
{
    NEXT(posix_memalign);
    int code = next(memptr, alignment, size);
    if (code == ENOMEM)
        checked(NULL, size);
    return code;
}
