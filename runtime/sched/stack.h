/* Goroutine stacks: fixed in size, committed as they are touched, each above a guard.
 *
 * A goroutine of the usual size gets its stack when it first runs, so that a million waiting to
 * start cost no pages and the few stacks in use stay in the cache. That must not fail, so address
 * space is reserved ahead: one stack for each G slot and for each slot of a P's cache. Stacks are
 * never unmapped. One is known by its top, which lies a little below the end of its pages. */
#pragma once

#include "runtime/sched/types.h"

#include <weft/base.h>

enum {
    STACK_SMALLEST_ORDER = 15, /* a signal frame with AVX-512 or AMX state takes up to 12 KiB */
    STACK_USUAL_ORDER = 18,
    STACK_LARGEST_ORDER = 30,
    STACK_GUARD_BYTES = 64 << 10,
};

/* Promises that stack_take can give out `count` more stacks. */
weft_status stack_reserve(size_t count);

void stack_refill(struct p *p);
void stack_spill(struct p *p);

static inline char *stack_take(struct p *p)
{
    if (unlikely(!p->stack_count))
        stack_refill(p);
    return p->stacks[--p->stack_count];
}

/* The caller may go on running on `top` until it gives up the P or takes a stack. */
static inline void stack_put(struct p *p, char *top)
{
    if (unlikely(p->stack_count == STACK_CACHE_SLOTS))
        stack_spill(p);
    p->stacks[p->stack_count++] = top;
}

/* Stacks of any other size, which no P caches. */
weft_status stack_take_sized(int order, char **top);
void stack_put_sized(int order, char *top);

static inline char *stack_limit(const char *top, int order)
{
    return (char *)(((uintptr_t)top + ARCH_PAGE - 1) & -(uintptr_t)ARCH_PAGE) -
           ((size_t)1 << order);
}

/* Gives the pages of each free stack that has not been used since the last call back to the system.
 * Returns whether a later call may have more to give. */
bool stack_release_cold(void);

/* An estimate of the memory that stacks hold, from a sample that is at most 100 ms old. */
uint64_t stack_resident_bytes(void);
