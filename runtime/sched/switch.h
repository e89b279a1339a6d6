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

/* With many goroutines, each switch would miss the cache on the G and then the TLB on its stack.
 * The slots may have been stolen meanwhile, which is harmless. */
ALWAYS_INLINE void prefetch_coming(const struct runq *q)
{
    uint32_t head = load_relaxed(&q->head);
    if (load_relaxed(&q->tail) - head < 16)
        return;
    __builtin_prefetch(load_relaxed(&q->slots[(head + 6) % RUNQ_SLOTS]), 1);
    const char *stack =
        (char *)load_relaxed(&load_relaxed(&q->slots[(head + 2) % RUNQ_SLOTS])->context);
    for (int line = 0; stack && line < 4; line++)
        __builtin_prefetch(stack + line * ARCH_CACHE_LINE, 1);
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
    if ((next = runq_take(&p->runq))) {
        prefetch_coming(&p->runq);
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
