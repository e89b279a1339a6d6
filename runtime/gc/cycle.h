/* The collector's cycle: its two pauses, and waiting for it. */
#pragma once

#include "formats/events.h"
#include "runtime/sched/sched.h"

static inline void gc_safepoint(struct m *m)
{
    if (sched_interrupted(m))
        sched_safepoint(m);
}

/* How many cycles have begun. */
uint64_t cycle_count(void);

/* Finishes the sweep and begins marking, unless another thread gets there first. May pause. */
void cycle_start(struct m *m, enum gc_trigger trigger);

/* Ends marking if there is no work left. Whoever has just marked must call it. May pause. */
void cycle_try_finish(struct m *m);

/* Whether a thread is on its way into or out of one of the collector's pauses. */
bool cycle_is_changing(void);

/* Waits until a whole new cycle has marked and swept; with `pinned`, on this thread. */
struct m *cycle_force(struct m *m, bool pinned);
