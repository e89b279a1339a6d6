/* The runtime's own lock, for short sections in which the holder cannot be preempted or paused.
 * Zero is unlocked. docs/architecture.md gives the lock order.
 *
 * A waiter backs off, then yields, then naps. A futex would wake it more promptly, but would make
 * every release an atomic exchange, and channels release far more often than they wait. */
#pragma once

#include "runtime/base/compiler.h"

#include <stdbool.h>
#include <stdint.h>

struct lock {
    _Atomic uint32_t held;
};

/* One step of waiting for another thread, longer with each call. `*round` starts at 0. */
void backoff(unsigned *round);

void lock_wait(struct lock *lock);

static inline bool lock_try(struct lock *lock)
{
    return !atomic_exchange_explicit(&lock->held, 1, memory_order_acquire);
}

static inline void lock_acquire(struct lock *lock)
{
    if (unlikely(!lock_try(lock)))
        lock_wait(lock);
}

static inline void lock_release(struct lock *lock)
{
    store_release(&lock->held, 0);
}
