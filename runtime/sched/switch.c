/* Parking, waking and yielding. */
#include "runtime/sched/switch.h"

void sched_block(struct m *m, enum wait_reason reason)
{
    block_inline(m, reason);
}

NOINLINE struct m *switch_by_loop(struct m *m)
{
    if (m->thread_locks) {
        pinned_wait(m);
        return m;
    }
    struct g *g = m->g;
    int error = *m->errno_location;
    bool sanitized = load_relaxed(&sched.detours) & DETOUR_SANITIZER;
    if (sanitized)
        sanitizer_suspending(m, g, false);
    m = arch_switch(&g->context, prepare_switch(m, NULL), m);
    if (sanitized)
        sanitizer_resumed(m, g);
    *m->errno_location = error;
    return m;
}

struct m *sched_switch(struct m *m)
{
    return switch_inline(m);
}

void sched_switch_pinned(struct m *m)
{
    int own = !m_is_asked(m, M_FOREIGN);
    threads_add_waiting(own);
    pinned_wait(m);
    threads_add_waiting(-own);
}

void sched_ready(struct m *m, struct g *g)
{
    ready_inline(m, g);
}

void sched_ready_last(struct m *m, struct g *g)
{
    make_runnable(m, g);
    queue_put(m->p, g);
    sched_work_added();
}

void sched_ready_list(struct m *m, struct g_list *list)
{
    if (list->head == list->tail && list->head) {
        sched_ready(m, g_list_pop(list));
    } else if (list->head) {
        for (struct g *g; (g = g_list_pop(list));) {
            make_runnable(m, g);
            queue_put(m->p, g);
        }
        sched_work_added();
    }
}

ALWAYS_INLINE struct m *yield(struct m *m)
{
    struct g *g = m->g, *next = pick_directly(m);
    TRACE(go_yield, m);
    profile_ready(m, g);
    store_relaxed(&g->status, G_RUNNABLE);
    /* With nothing else on this P, it goes behind whatever waits in the shared queues. */
    if (likely(next) || !runq_is_empty(&m->p->runq))
        queue_put(m->p, g);
    else if (m->thread_locks)
        queue_shared_put(g);
    else
        m->yielded = g;
    return switch_to(m, next);
}

struct m *sched_yield_p(struct m *m)
{
    return yield(m);
}

void weft_yield(void)
{
    runtime_leave(yield(runtime_enter()));
}
