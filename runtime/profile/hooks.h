/* Where the scheduler and the locks tell the profiler of waits. All are called inside the runtime,
 * but the first and the last. The inline ones lie on the hottest paths, and cost one branch each.
 */
#pragma once

#include "runtime/sched/types.h"

/* Called once, before anything is allocated. */
void profile_init(void);

/* Whether the block or the mutex profile is on. */
extern HIDDEN _Atomic bool profiling_waits;

/* The time at which a wait begins: exact only while a profile needs it. */
static inline int64_t profile_wait_clock(void)
{
    return unlikely(load_relaxed(&profiling_waits)) ? os_now() : load_relaxed(&sched.coarse_now);
}

void profile_sample_ready(struct m *m, struct g *g) __attribute__((cold));

/* `g` is about to become runnable. It has its old status, and nobody else can yet run it. */
ALWAYS_INLINE void profile_ready(struct m *m, struct g *g)
{
    if (unlikely(--m->profile.countdown < 0))
        profile_sample_ready(m, g);
}

/* `g`, which is G_TIMED, is about to run, and still has its context. */
void profile_timed_run(struct g *g) __attribute__((cold));

/* `m` has been given a P. */
void profile_proc_start(struct m *m);

/* The caller unlocks a mutex that `waiters` have waited for; see lot_waiter for `starts`. */
void profile_mutex_unlock(struct m *m, uint64_t waiters, uint64_t starts);

/* The caller, which may be any thread, has run short of threads; and one has been made. */
void profile_thread_wanted(void);
void profile_thread_made(void);
