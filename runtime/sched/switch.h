/* The common case of scheduling: going straight from one goroutine to the next on the same P, with
 * no visit to the scheduler loop. Anything less common is left to that loop. */
#pragma once

#include "runtime/sched/internal.h"

/* Whether this round must look beyond the P's own queue, so that nothing there starves. */
static inline bool round_needs_loop(const struct p *p)
{
    uint32_t round = p->rounds;
    if (unlikely(round % GLOBAL_QUEUE_PERIOD == 0) && shared_queues_have_work())
        return true;
    return unlikely(round % TIMER_PERIOD == 0) && load_relaxed(&p->timers.next) != NEVER &&
           load_relaxed(&p->timers.next) <= os_now();
}

/* Takes the next goroutine off the P's own queue, unless the loop is needed. Sanitizers and marking
 * set a detour, so what this returns has been scanned. */
ALWAYS_INLINE struct g *pick_directly(struct m *m)
{
    struct p *p = m->p;
    if (unlikely(load_relaxed(&m->requests) | load_relaxed(&sched.detours) | m->thread_locks))
        return NULL;
    struct g *next = runq_take_next(&p->runq);
    if (next || round_needs_loop(p))
        return next;
    if ((next = queue_take(p))) {
        p->rounds++;
        add_owned(&p->slices, 1);
    }
    return next;
}

/* Makes `next`, which may be null, the running goroutine and returns the context to resume; or
 * returns the scheduler loop's, if `next` is not ready to run on this thread. */
ALWAYS_INLINE struct context *prepare_switch(struct m *m, struct g *next)
{
    if (likely(next)) {
        if (next->flags & G_UNBOUND)
            g_bind_stack(next, stack_take(m->p));
        struct context *context = load_acquire(&next->context); /* pairs with arch_switch */
        if (likely(context && !load_relaxed(&next->pinned))) {
            g_begin_run(m, next);
            return context;
        }
    }
    m->chosen = next;
    m->g = NULL;
    return load_relaxed(&m->scheduler);
}

struct m *switch_by_loop(struct m *m);

ALWAYS_INLINE struct m *switch_to(struct m *m, struct g *next)
{
    if (unlikely(!next))
        return switch_by_loop(m);
    struct g *g = m->g;
    int error = *m->errno_location;
    m = arch_switch(&g->context, prepare_switch(m, next), m);
    *m->errno_location = error;
    return m;
}

ALWAYS_INLINE void make_runnable(struct m *m, struct g *g)
{
    TRACE(go_unblock, m, g);
    profile_ready(m, g);
    store_relaxed(&g->status, G_RUNNABLE);
}

/* The bodies of sched_block, sched_switch and sched_ready, which channels inline: each store that a
 * call makes must drain before the next atomic exchange. */

ALWAYS_INLINE void block_inline(struct m *m, enum wait_reason reason)
{
    struct g *g = m->g;
    TRACE(go_block, m, reason);
    g->wait_reason = reason;
    g->waiting_since = profile_wait_clock();
    store_relaxed(&g->status, G_WAITING);
}

ALWAYS_INLINE struct m *switch_inline(struct m *m)
{
    return switch_to(m, pick_directly(m));
}

ALWAYS_INLINE void ready_inline(struct m *m, struct g *g)
{
    make_runnable(m, g);
    queue_put_next(m->p, g);
}
