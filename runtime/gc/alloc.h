/* Allocation, for the rest of the runtime; and what a heap profiler needs. */
#pragma once

#include "runtime/sched/sched.h"

/* As weft_new, for the box of an interface value. Called outside the runtime. */
void *gc_new_box(weft_type *type);

/* As weft_try_new_array, inside the runtime and on any thread. May pause, but not once the object
 * exists. */
void *gc_allocate(struct m *m, weft_type *type, size_t count);

/* Makes the P give up the spans that it allocates from. The world must be stopped. */
static inline void allocator_drop_runs(struct p *p)
{
    p->gc.allocator.run_count = 0;
}

/* The sampling point. Both functions run inside the runtime, and must not park or pause. */
struct alloc_sampler {
    /* How many bytes this P should allocate before its next sample. */
    uint64_t (*next_gap)(struct m *m);
    /* `object`, whose slot has `bytes`, is the allocation that passed that point. */
    void (*sample)(struct m *m, void *object, size_t bytes, const weft_type *type, bool boxed);
};

/* Any thread may call it; each P takes it up within 16 KiB of allocation. Null stops sampling. */
void gc_set_sampler(const struct alloc_sampler *sampler);

/* A request to hear of an object's death. The owner fills in `died`, which the sweeper calls once,
 * inside the runtime, after which the watch is the owner's again. It must not park or pause. */
struct gc_watch {
    void (*died)(struct m *m, struct gc_watch *watch);
    struct gc_watch *next;
    size_t index;
};

/* Called inside the runtime. Returns false if `object` is not in the collected heap. */
bool gc_watch(struct gc_watch *watch, const void *object);
