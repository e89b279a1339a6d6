/* The wait group: a counter in the high half of a word, and a bit that says someone waits. */
#include "runtime/debug/fatal.h"
#include "runtime/debug/sanitizer.h"
#include "runtime/sync/lot.h"

enum { WAITERS = 1, COUNT_SHIFT = 32 };

static _Atomic uint64_t *state_of(weft_waitgroup *group)
{
    return (_Atomic uint64_t *)&group->state;
}

/* The waiters are still parked, so the group cannot have been freed. */
static NOINLINE void wake_all(weft_waitgroup *group)
{
    struct m *m = runtime_enter();
    struct g_list woken = {0};
    struct lot_bucket *bucket = lot_lock(group);
    atomic_fetch_and(state_of(group), ~(uint64_t)WAITERS);
    lot_take_all(bucket, group, &woken);
    lot_unlock(bucket);
    sched_ready_list(m, &woken);
    runtime_leave(m);
}

void weft_waitgroup_add(weft_waitgroup *group, int delta)
{
    if (delta < 0)
        sanitizer_release(group);
    uint64_t change = (uint64_t)delta << COUNT_SHIFT;
    uint64_t state = atomic_fetch_add(state_of(group), change) + change;
    if (unlikely((int64_t)state < 0))
        fatal("sync: negative WaitGroup counter");
    if (unlikely(state == WAITERS) && delta)
        wake_all(group);
}

void weft_waitgroup_done(weft_waitgroup *group)
{
    weft_waitgroup_add(group, -1);
}

void weft_waitgroup_wait(weft_waitgroup *group)
{
    uint64_t state = load_acquire(state_of(group));
    if (state >> COUNT_SHIFT) {
        struct m *m = runtime_enter();
        struct lot_bucket *bucket = lot_lock(group);
        while (state >> COUNT_SHIFT &&
               !atomic_compare_exchange_weak(state_of(group), &state, state | WAITERS))
            ;
        if (state >> COUNT_SHIFT)
            m = lot_park(m, bucket, &(struct lot_waiter){.address = group}, false, WAIT_WAIT_GROUP);
        else
            lot_unlock(bucket);
        runtime_leave(m);
    }
    sanitizer_acquire(group);
}
