/* The mutex. A running goroutine may take it ahead of the queue, which keeps it from forming a
 * convoy; a waiter that has lost for too long has the next unlock hand it over instead. */
#include "runtime/debug/fatal.h"
#include "runtime/debug/sanitizer.h"
#include "runtime/profile/hooks.h"
#include "runtime/sched/runq.h"
#include "runtime/sync/lot.h"

enum {
    LOCKED = 1,
    WAITERS = 2,  /* the lot has a queue for it; changes only under the bucket's lock */
    WOKEN = 4,    /* one waiter is on its way to try again, so no other need be woken */
    STARVING = 8, /* the first waiter is to be handed the mutex */
};

enum { STARVATION = MILLISECOND, SPIN_ROUNDS = 6, HANDED_OVER = 1 };

static _Atomic uint32_t *state_of(weft_mutex *mutex)
{
    return (_Atomic uint32_t *)&mutex->state;
}

bool weft_mutex_try_lock(weft_mutex *mutex)
{
    if (atomic_fetch_or_explicit(state_of(mutex), LOCKED, memory_order_acquire) & LOCKED)
        return false;
    sanitizer_acquire(mutex);
    return true;
}

/* Takes the mutex if it is free, or else sets `bits`. Clears WOKEN if `woken` has it. */
static bool take_or_mark(_Atomic uint32_t *state, uint32_t woken, uint32_t bits)
{
    uint32_t old = load_relaxed(state);
    while (
        !atomic_compare_exchange_weak(state, &old, (old & ~woken) | (old & LOCKED ? bits : LOCKED)))
        ;
    return !(old & LOCKED);
}

/* Spinning helps only if the holder is running on another P, and this one has nothing else to do.
 */
static bool spin_for(struct m *m, _Atomic uint32_t *state, uint32_t woken)
{
    if (load_relaxed(&sched.procs) - load_relaxed(&sched.idle_p_count) < 2 || sched.cpus < 2 ||
        !runq_is_empty(&m->p->runq))
        return false;
    for (unsigned round = 0; round < SPIN_ROUNDS && !(load_relaxed(state) & STARVING);) {
        backoff(&round);
        uint32_t old = load_relaxed(state);
        if (!(old & LOCKED) && atomic_compare_exchange_strong(state, &old, (old & ~woken) | LOCKED))
            return true;
    }
    return false;
}

static NOINLINE void lock_slowly(weft_mutex *mutex)
{
    _Atomic uint32_t *state = state_of(mutex);
    struct m *m = runtime_enter();
    struct lot_waiter self = {.address = mutex};
    int64_t since = 0;
    for (uint32_t woken = 0; self.token != HANDED_OVER && !spin_for(m, state, woken);
         woken = WOKEN) {
        int64_t now = os_now();
        since = woken ? since : now;
        struct lot_bucket *bucket = lot_lock(mutex);
        if (take_or_mark(state, woken, WAITERS | (now - since > STARVATION ? STARVING : 0))) {
            lot_unlock(bucket);
            break;
        }
        m = lot_park(m, bucket, &self, woken, WAIT_MUTEX);
    }
    sanitizer_acquire(mutex);
    runtime_leave_parking(m);
}

void weft_mutex_lock(weft_mutex *mutex)
{
    if (unlikely(atomic_fetch_or_explicit(state_of(mutex), LOCKED, memory_order_acquire) & LOCKED))
        lock_slowly(mutex);
    else
        sanitizer_acquire(mutex);
}

/* The mutex is locked, with waiters of which none is woken; so nobody else can change its state but
 * under the bucket's lock. */
static NOINLINE void unlock_and_wake(weft_mutex *mutex)
{
    struct m *m = runtime_enter();
    struct lot_bucket *bucket = lot_lock(mutex);
    struct lot_waiter *first = lot_take(bucket, mutex);
    if (!first)
        fatal("sync: unlock of unlocked mutex");
    bool hand_over = load_relaxed(state_of(mutex)) & STARVING;
    first->token = hand_over ? HANDED_OVER : 0;
    atomic_store(state_of(mutex), (first->next ? WAITERS : 0) | (hand_over ? LOCKED : WOKEN));
    lot_unlock(bucket);
    profile_mutex_unlock(m, first->count, first->starts);
    sched_ready(m, first->g);
    runtime_leave(m);
}

void weft_mutex_unlock(weft_mutex *mutex)
{
    _Atomic uint32_t *state = state_of(mutex);
    sanitizer_release(mutex);
    uint32_t old = load_relaxed(state);
    do {
        if (unlikely(!(old & LOCKED)))
            fatal("sync: unlock of unlocked mutex");
        if (unlikely((old & (WAITERS | WOKEN)) == WAITERS)) {
            unlock_and_wake(mutex);
            return;
        }
    } while (!atomic_compare_exchange_weak_explicit(state, &old, old - LOCKED, memory_order_release,
                                                    memory_order_relaxed));
}
