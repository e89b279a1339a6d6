#include "runtime/gc/poison.h"

#include "runtime/base/settings.h"
#include "runtime/debug/fatal.h"
#include "runtime/debug/sanitizer.h"

#include <string.h>
#include <sys/mman.h>

/* As a pointer it is not canonical, so following it faults. */
enum { CLOBBER_BYTE = 0xdb };

/* These exist only in a program that was linked with the sanitizer. */
__attribute__((weak)) void __asan_poison_memory_region(const volatile void *memory, size_t bytes);
__attribute__((weak)) void __asan_unpoison_memory_region(const volatile void *memory, size_t bytes);

static bool clobber;

void poison_init(void)
{
    clobber = settings_debug("clobberfree");
}

void poison_dead(const struct span *span)
{
    if (!clobber && !__asan_poison_memory_region)
        return;
    for (struct object object = {(struct span *)span, 0}; object.index < span->slots;
         object.index++) {
        if (!object_is_white(object))
            continue;
        if (clobber)
            memset(object_start(object), CLOBBER_BYTE, span->slot_size);
        if (__asan_poison_memory_region)
            __asan_poison_memory_region(object_start(object), span->slot_size);
    }
}

void poison_lift(void *memory, size_t bytes)
{
    if (__asan_unpoison_memory_region)
        __asan_unpoison_memory_region(memory, bytes);
}

void poison_forget_pages(void *memory, size_t bytes)
{
    /* Through libc, where the sanitizer sees it. */
    if (sanitizer_finds_races() &&
        mmap(memory, bytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED, -1,
             0) == MAP_FAILED)
        fatal("out of memory while clearing heap pages for ThreadSanitizer");
}

bool poison_allows_slot_reuse(void)
{
    return !sanitizer_finds_races();
}
