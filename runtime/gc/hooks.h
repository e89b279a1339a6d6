/* Where the rest of the runtime calls the collector. */
#pragma once

#include "runtime/sched/sched.h"

/* Called by weft_run, once `settings` is loaded and before any goroutine runs. */
weft_status gc_init(void);

/* The collector sets DETOUR_MARKING, with the world stopped, for as long as it marks. */
static inline bool gc_is_marking(void)
{
    return load_relaxed(&sched.detours) & DETOUR_MARKING;
}

/* Called, with a P, before `g` runs or goes on running whenever g->scanned is not
 * sched.scan_epoch, and returns once it is. `g` may be m->g. Must not park or pause. A new
 * goroutine starts as scanned. */
void gc_before_run(struct m *m, struct g *g);

/* Called by the scheduler loop while marking: first in each round, and again with `idle` set when
 * it has found nothing to run. Returns a G_WAITING worker for this P to run now, or null. */
struct g *gc_pick_worker(struct m *m, bool idle);

/* Called by sysmon, which has no P, about every millisecond while marking. */
void gc_monitor(int64_t now);

/* Called while marking, before `bytes` of unknown layout are copied on a goroutine's behalf, as by
 * a channel. Either end may be on any stack, in a root range or in the heap; `to` may be null. */
void gc_copy_barrier(struct m *m, const void *to, const void *from, size_t bytes);

/* Memory of unknown layout that keeps objects alive: a channel's buffer, a timer's argument. It is
 * changed only inside the runtime, after gc_copy_barrier, and may be read at any time. The owner
 * fills in the first two fields and zeroes the rest. */
struct root_range {
    const void *start;
    size_t bytes;
    struct root_range *next, **previous;
    uint32_t shard;
    bool precise; /* no word is a pointer just past an object's end; set only by the collector */
};

/* Called outside the runtime, from any thread, even before and after weft_run. */
void gc_add_root_range(struct root_range *range);
void gc_remove_root_range(struct root_range *range);
