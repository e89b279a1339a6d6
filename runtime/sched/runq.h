/* A P's queue of runnable goroutines: a ring of 256 slots, and `next`, which runs ahead of them.
 *
 * Only the P's holder adds, at `tail`. Any thread takes, by copying slots and then moving `head`
 * past them with a compare-and-swap; if that fails the copies were stale and are dropped.
 * Invariant: 0 <= tail - head <= RUNQ_SLOTS, in arithmetic that wraps. */
#pragma once

#include "runtime/sched/types.h"

static inline uint32_t runq_length(const struct runq *q)
{
    /* Head first: it never passes a tail that is read later. */
    uint32_t head = load_acquire(&q->head);
    return load_acquire(&q->tail) - head;
}

static inline bool runq_is_empty(const struct runq *q)
{
    return !runq_length(q) && !load_relaxed(&q->next);
}

/* For the holder. Returns false if the ring is full. */
static inline bool runq_try_put(struct runq *q, struct g *g)
{
    /* Acquire: whoever moved head has finished reading the slots that it freed. */
    uint32_t head = load_acquire(&q->head), tail = load_relaxed(&q->tail);
    if (unlikely(tail - head == RUNQ_SLOTS))
        return false;
    store_relaxed(&q->slots[tail % RUNQ_SLOTS], g);
    store_release(&q->tail, tail + 1); /* publishes the slot and the goroutine */
    return true;
}

/* For the holder. Makes `g` the next to run, and returns the one that was. */
static inline struct g *runq_swap_next(struct runq *q, struct g *g)
{
    return atomic_exchange(&q->next, g);
}

static inline struct g *runq_take_next(struct runq *q)
{
    return load_relaxed(&q->next) ? runq_swap_next(q, NULL) : NULL;
}

/* For the holder. */
static inline struct g *runq_take(struct runq *q)
{
    uint32_t head = load_acquire(&q->head);
    while (head != load_relaxed(&q->tail)) {
        struct g *g = load_relaxed(&q->slots[head % RUNQ_SLOTS]);
        if (likely(atomic_compare_exchange_weak(&q->head, &head, head + 1)))
            return g;
    }
    return NULL;
}

/* Takes the older half of the ring, rounded up, and returns how many that was. Any thread. */
uint32_t runq_take_half(struct runq *q, struct g *taken[static RUNQ_SLOTS / 2]);

/* For the holder, before each take while sched.crowded. */
void runq_prefetch(struct runq *q);
