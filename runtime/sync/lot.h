/* The parking lot: queues of waiting goroutines, found by the address of what they wait for.
 *
 * With the queues here, a lock needs only a word of its own, and whoever unlocks it last need not
 * touch it again, so it can be freed at once. The idea is WebKit's (Pizlo, "Locking in WebKit",
 * 2016). Everything here is called inside the runtime. */
#pragma once

#include "runtime/sched/sched.h"

/* Lives on the waiting goroutine's stack. */
struct lot_waiter {
    const void *address;
    struct g *g;
    uintptr_t token; /* for the waiter and its waker to use as they like */
    struct lot_waiter *next;

    /* Set in the first waiter for each address. `starts` sums, over all `count` of them, the time
     * since which each has waited for the present holder. */
    struct lot_waiter *last, *next_queue;
    uint64_t count, starts;
};

struct lot_bucket {
    struct lock lock;
    struct lot_waiter *queues;
};

/* Locks the bucket that holds the queue for `address`. The calls below need it locked. */
struct lot_bucket *lot_lock(const void *address);

static inline void lot_unlock(struct lot_bucket *bucket)
{
    lock_release(&bucket->lock);
}

/* Queues the goroutine for `self->address`, last or first, unlocks, and parks until a waker takes
 * `self` and readies `self->g`. */
struct m *lot_park(struct m *m, struct lot_bucket *bucket, struct lot_waiter *self, bool first,
                   enum wait_reason reason);

/* The first waiter for `address`, or null. lot_take also removes it; its `next` then says whether
 * others remain. */
struct lot_waiter *lot_first(struct lot_bucket *bucket, const void *address);
struct lot_waiter *lot_take(struct lot_bucket *bucket, const void *address);

/* Removes every waiter for `address`, and adds their goroutines to `woken`. */
void lot_take_all(struct lot_bucket *bucket, const void *address, struct g_list *woken);
