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
