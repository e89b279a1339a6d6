/* The scheduler loop, which runs on a thread's own stack whenever switch.h finds no quick answer.
 */
#include "runtime/sched/switch.h"

bool sched_has_work(const struct p *p, int64_t now)
{
    return !runq_is_empty(&p->runq) || shared_queues_have_work() ||
           load_relaxed(&p->timers.next) <= now;
}

static struct g *take_worker(struct m *m, bool idle)
{
    struct g *worker = gc_is_marking() ? gc_pick_worker(m, idle) : NULL;
    if (worker) {
        TRACE(go_unblock, m, worker);
        store_relaxed(&worker->status, G_RUNNABLE);
    }
    return worker;
}

/* Takes from the two shared queues in turn, so that neither starves the other. */
static struct g *take_shared(struct p *p, size_t most)
{
    p->pinned_first = !p->pinned_first;
    struct g *g = p->pinned_first ? queue_shared_take(p, &sched.pinned, 1) : NULL;
    if (!g)
        g = queue_shared_take(p, &sched.global, most);
    return g ? g : queue_shared_take(p, &sched.pinned, 1);
}

/* The next goroutine to get a time slice of its own. */
static struct g *take_queued(struct p *p)
{
    struct g *g = NULL;
    if (p->resumes_owed) {
        p->resumes_owed--;
        g = queue_shared_take(p, &sched.pinned, 1);
    }
    if (!g && p->rounds++ % GLOBAL_QUEUE_PERIOD == 0)
        g = take_shared(p, 1);
    if (!g)
        g = queue_take(p);
    return g ? g : take_shared(p, RUNQ_SLOTS / 2);
}

static bool poll_once(struct m *m)
{
    const struct poller *poller = load_acquire(&sched.poller);
    if (!poller || load_relaxed(&sched.outside_wakers) <= 0 || load_relaxed(&sched.polling))
        return false;
    struct g_list ready = {0};
    poller->poll(0, &ready);
    store_relaxed(&sched.last_poll, load_relaxed(&sched.coarse_now));
    bool found = ready.head;
    sched_ready_list(m, &ready);
    return found;
}

static struct g *take_local(struct m *m)
{
    struct p *p = m->p;
    if (load_relaxed(&p->timers.next) != NEVER)
        timers_run(m, &p->timers, os_now());
    struct g *g = take_worker(m, false);
    if (!g && (g = runq_take_next(&p->runq)))
        return g;
    if (g || (g = take_queued(p)))
        add_owned(&p->slices, 1);
    return g;
}

/* A goroutine that yields on an otherwise empty P runs again only if nothing else can. It is queued
 * before anything that could pause, for a pause may take the P away. */
static struct g *take_after_yield(struct m *m)
{
    struct g *yielded = m->yielded, *g = take_local(m);
    m->yielded = NULL;
    if (!g && !m_is_asked(m, M_PREEMPT)) {
        add_owned(&m->p->slices, 1);
        return yielded;
    }
    queue_put(m->p, yielded);
    sched_work_added();
    return g;
}

/* Returns null if the P should be given up. */
static struct g *find_runnable(struct m *m)
{
    struct g *g = m->chosen;
    m->chosen = NULL;
    if (g || (m->yielded && (g = take_after_yield(m))))
        return g;

    for (struct p *p = m->p;;) {
        if (m_is_asked(m, M_PAUSE))
            world_pause(m);
        if (m_is_asked(m, M_PREEMPT)) {
            m_settled(m, M_PREEMPT);
            queue_end_slice(p);
        }
        if (p_is_surplus(p))
            return NULL;
        if ((g = take_local(m)))
            return g;
        if (poll_once(m))
            continue;
        if ((g = steal_work(m)) || (g = take_worker(m, true))) {
            add_owned(&p->slices, 1);
            return g;
        }
        if (!sched_interrupted(m) && runq_is_empty(&p->runq) && !shared_queues_have_work())
            return NULL;
    }
}

static void run(struct m *m, struct g *g)
{
    if (g->flags & G_UNBOUND) {
        g_await_scan(m, g); /* first, or a scan under way might see half a stack */
        g_bind_stack(g, stack_take(m->p));
    }
    /* It may have been woken before its last thread was off its stack. */
    struct context *context;
    for (unsigned round = 0; !(context = load_acquire(&g->context));)
        backoff(&round);

    struct m *pinned = load_relaxed(&g->pinned);
    if (pinned) {
        p_give(p_release(m), pinned);
        return;
    }
    g_await_scan(m, g);
    bool sanitized = load_relaxed(&sched.detours) & DETOUR_SANITIZER;
    if (sanitized)
        sanitizer_before_goroutine(m, g);
    g_begin_run(m, g);
    arch_switch(&m->scheduler, context, m);
    if (sanitized)
        sanitizer_after_goroutine(m);
    if (m->dead_stack) {
        stack_put_sized(m->dead_stack_order, m->dead_stack);
        m->dead_stack = NULL;
    }
}

void schedule(struct m *m)
{
    /* A lock on the thread that is still held here outlived its goroutine. */
    for (struct g *g; m->p && !m->thread_locks && (g = find_runnable(m));) {
        if (m->spinning)
            m_stop_spinning(m);
        run(m, g);
    }
}
