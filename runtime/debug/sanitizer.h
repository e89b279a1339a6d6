/* What AddressSanitizer, ThreadSanitizer and valgrind must be told.
 *
 * Programs link an ordinary libweft whatever they are compiled with, so each tool is looked for at
 * run time. ThreadSanitizer sees each goroutine as a thread, ignores all that happens inside the
 * runtime, and learns of order only through sanitizer_release and sanitizer_acquire. */
#pragma once

#include "runtime/base/compiler.h"

#include <stdbool.h>

struct g;
struct m;

__attribute__((weak)) void __tsan_acquire(void *address);
__attribute__((weak)) void __tsan_release(void *address);

static inline bool sanitizer_finds_races(void)
{
    return unlikely(__tsan_acquire != NULL);
}

/* What a goroutine did before a release happens before what one does after an acquire of the same
 * address. Callable inside the runtime and outside. */
static inline void sanitizer_release(const void *address)
{
    if (sanitizer_finds_races())
        __tsan_release((void *)address);
}

static inline void sanitizer_acquire(const void *address)
{
    if (sanitizer_finds_races())
        __tsan_acquire((void *)address);
}

/* Between these, which nest, ThreadSanitizer ignores the caller's reads and writes. */
void sanitizer_ignore_begin(void);
void sanitizer_ignore_end(void);

/* Whether a tool must follow every change of stack. The calls below are for when one must. */
bool sanitizer_follows_stacks(void);

void sanitizer_thread_begin(struct m *m);

/* Around the scheduler loop's switch to `g`, on the thread's own stack. */
void sanitizer_before_goroutine(struct m *m, struct g *g);
void sanitizer_after_goroutine(struct m *m);

/* Around a goroutine's switch to the scheduler loop. `sanitizer_resumed` is also the first thing
 * that a new one calls. */
void sanitizer_suspending(struct m *m, struct g *g, bool for_good);
void sanitizer_resumed(struct m *m, struct g *g);

/* Calls `visit` on the frames that AddressSanitizer keeps off the stack for the given words. */
void sanitizer_visit_fake_frames(struct g *g, const void *low, const void *high,
                                 void (*visit)(void *, const void *, const void *), void *state);

/* Tells LeakSanitizer that what a goroutine holds when weft_run returns is not leaked. */
void sanitizer_keep(const void *low, const void *high);

/* Tells valgrind whether stack memory may be used. Its leak search would otherwise read all that is
 * reserved, and fault on every guard. */
void sanitizer_set_usable(void *memory, size_t bytes, bool usable);
