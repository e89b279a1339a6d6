/* A wait in a queue that a context or a deadline can cut short: what descriptors, the semaphore and
 * the condition share. It is a select in small, so a context wakes it just by closing its channel.
 *
 * Everything here is called inside the runtime, with the queue's lock held. That lock ranks before
 * a channel's. */
#pragma once

#include "runtime/context/context.h"

/* Lives on the waiting goroutine's stack. */
struct wait {
    struct waiter place; /* its `g` is null until it parks */
    struct waiter *_Atomic winner;
    struct wait_queue *queue;
    struct lock *lock;
};

void wait_join(struct wait *wait, struct wait_queue *queue, struct lock *lock);

/* Unlocks, and parks unless the wait has been granted already. Updates `*m`.
 *
 * Returns WEFT_OK if it was granted. Otherwise it has left the queue, and returns the context's
 * status or WEFT_TIMED_OUT. */
weft_status wait_park(struct m **m, struct wait *wait, weft_context *context, int64_t deadline,
                      enum wait_reason reason);

static inline struct wait *wait_first(const struct wait_queue *queue)
{
    return (struct wait *)load_relaxed(&queue->head);
}

/* Takes `wait` out of its queue. Once it has unlocked, the caller readies `woken`. */
void wait_grant(struct wait *wait, struct g_list *woken);

static inline void wait_grant_all(struct wait_queue *queue, struct g_list *woken)
{
    for (struct wait *wait; (wait = wait_first(queue));)
        wait_grant(wait, woken);
}
