/* The mutex. A running goroutine may take it ahead of the queue, which keeps it from forming a
 * convoy; a waiter that has lost for too long has the next unlock hand it over instead. */
#include "runtime/debug/fatal.h"
#include "runtime/debug/sanitizer.h"
#include "runtime/profile/hooks.h"
#include "runtime/sched/runq.h"
#include "runtime/sync/lot.h"

enum {
    LOCKED = 1,
    /* These two are set only with LOCKED, and under the lock of the mutex's bucket in the lot. */
    MUST_WAKE = 2,
    STARVING = 4, /* the first waiter is to be handed the mutex */
};

enum { STARVATION = MILLISECOND, SPIN_ROUNDS = 6, HANDED_OVER = 1 };

/* `woken` lies apart so that, however many wait, nearly every unlock finds the state just LOCKED,
 * and need not load it first. */
struct mutex {
    _Atomic uint16_t state;
    bool woken; /* under the bucket's lock: a waiter is on its way, and will set MUST_WAKE */
};
_Static_assert(sizeof(struct mutex) <= sizeof(weft_mutex), "it must fit the public type");

static _Atomic uint16_t *state_of(weft_mutex *mutex)
{
    return &((struct mutex *)mutex)->state;
}

static bool *woken_of(weft_mutex *mutex)
{
    return &((struct mutex *)mutex)->woken;
}

ALWAYS_INLINE bool take(weft_mutex *mutex)
{
    uint16_t old = atomic_fetch_or_explicit(state_of(mutex), LOCKED, memory_order_acquire) & LOCKED;
    return old == 0;
}

bool weft_mutex_try_lock(weft_mutex *mutex)
{
    if (!take(mutex))
        return false;
    sanitizer_acquire(mutex);
    return true;
}

/* Takes the mutex if it is free, or else sets `bits`. */
static bool take_or_mark(weft_mutex *mutex, uint16_t bits)
{
    uint16_t old = load_relaxed(state_of(mutex));
    while (!atomic_compare_exchange_weak(state_of(mutex), &old, old ? old | bits : LOCKED))
        ;
    return !old;
}

/* Spinning helps only if the holder is running on another P, and this one has nothing else to do.
 */
static bool spin_for(struct m *m, weft_mutex *mutex)
{
    if (load_relaxed(&sched.procs) - load_relaxed(&sched.idle_p_count) < 2 || sched.cpus < 2 ||
        !runq_is_empty(&m->p->runq))
        return false;
    for (unsigned round = 0; round < SPIN_ROUNDS && !(load_relaxed(state_of(mutex)) & STARVING);) {
        backoff(&round);
        if (!load_relaxed(state_of(mutex)) && take(mutex))
            return true;
    }
    return false;
}

static struct m *await_turn(struct m *m, weft_mutex *mutex)
{
    struct lot_waiter self = {.address = mutex};
    int64_t since = 0;
    for (bool woken = false; self.token != HANDED_OVER; woken = true) {
        bool taken = spin_for(m, mutex);
        if (taken && !woken)
            break;
        int64_t now = taken ? since : os_now();
        since = woken ? since : now;
        struct lot_bucket *bucket = lot_lock(mutex);
        if (woken)
            *woken_of(mutex) = false;
        uint16_t wake = *woken_of(mutex) ? 0 : MUST_WAKE;
        if (taken || take_or_mark(mutex, wake | (now - since > STARVATION ? STARVING : 0))) {
            if (woken && lot_first(bucket, mutex))
                atomic_fetch_or(state_of(mutex), MUST_WAKE);
            lot_unlock(bucket);
            break;
        }
        m = lot_park(m, bucket, &self, woken, WAIT_MUTEX);
    }
    return m;
}

static NOINLINE void lock_slowly(weft_mutex *mutex)
{
    if (sanitizer_finds_races() && weft_mutex_try_lock(mutex))
        return;
    struct m *m = await_turn(runtime_enter(), mutex);
    sanitizer_acquire(mutex);
    runtime_leave_parking(m);
}

/* ThreadSanitizer is told on the slow paths, so that the fast ones need no frame. */
void weft_mutex_lock(weft_mutex *mutex)
{
    if (likely(!sanitizer_finds_races()) && likely(take(mutex)))
        return;
    lock_slowly(mutex);
}

/* With MUST_WAKE set, nobody else can change the state but under the bucket's lock. */
static void unlock_and_wake(weft_mutex *mutex)
{
    struct m *m = runtime_enter();
    struct lot_bucket *bucket = lot_lock(mutex);
    struct lot_waiter *first = lot_take(bucket, mutex);
    uint16_t state = load_relaxed(state_of(mutex));
    if (!first || !(state & MUST_WAKE))
        fatal("sync: unlock of unlocked mutex");
    bool hand_over = state & STARVING;
    first->token = hand_over ? HANDED_OVER : 0;
    *woken_of(mutex) = !hand_over;
    atomic_store(state_of(mutex), hand_over ? LOCKED | (first->next ? MUST_WAKE : 0) : 0);
    lot_unlock(bucket);
    profile_mutex_unlock(m, first->count, first->starts);
    sched_ready(m, first->g);
    runtime_leave(m);
}

ALWAYS_INLINE bool give_up(weft_mutex *mutex)
{
    return atomic_compare_exchange_strong_explicit(state_of(mutex), &(uint16_t){LOCKED}, 0,
                                                   memory_order_release, memory_order_relaxed);
}

static NOINLINE void unlock_slowly(weft_mutex *mutex)
{
    sanitizer_release(mutex);
    if (!sanitizer_finds_races() || !give_up(mutex))
        unlock_and_wake(mutex);
}

void weft_mutex_unlock(weft_mutex *mutex)
{
    if (likely(!sanitizer_finds_races()) && likely(give_up(mutex)))
        return;
    unlock_slowly(mutex);
}
