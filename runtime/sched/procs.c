/* Who holds each P, and how many there are. */
#include "runtime/sched/internal.h"

enum { LOCKED_SPIN = 20 * MICROSECOND };

void p_put_idle(struct p *p)
{
    p->idle_link = sched.idle_ps;
    sched.idle_ps = p;
    sched.idle_p_count++;
}

struct p *p_take_idle(void)
{
    struct p *p = sched.idle_ps;
    if (p) {
        sched.idle_ps = p->idle_link;
        sched.idle_p_count--;
    }
    return p;
}

void p_acquire(struct m *m, struct p *p)
{
    store_relaxed(&p->m, m);
    atomic_store(&p->status, P_RUNNING);
    if (atomic_load(&sched.stopping)) /* pairs with world_stop, which looks the other way round */
        world_wait(m, p);
    TRACE(proc_start, m, p);
    profile_proc_start(m);
    m->p = p;
    add_owned(&p->slices, 1);
    if (p_is_surplus(p))
        m_ask(m, M_PREEMPT);
    sysmon_notice_work();
}

/* Called by the holder, or by a thread that has seized it. */
struct p *p_let_go(struct m *m)
{
    struct p *p = m->p;
    m->p = NULL;
    m_settled(m, M_PREEMPT);
    store_relaxed(&p->m, NULL);
    store_release(&p->status, P_IDLE);
    return p;
}

struct p *p_release(struct m *m)
{
    TRACE(proc_stop, m);
    return p_let_go(m);
}

void p_give(struct p *p, struct m *to)
{
    store_release(&to->given, p);
    note_post(&to->note);
    if (load_relaxed(&sched.idle_m_count) < threads_least_spare())
        threads_want_spare();
}

/* A goroutine that is locked to its thread is often woken within microseconds. */
static void spin_for_p(const struct m *m)
{
    if (!m->thread_locks || load_relaxed(&sched.procs) > sched.cpus)
        return;
    int64_t give_up = os_now() + LOCKED_SPIN;
    while (!load_relaxed(&m->given) && load_relaxed(&sched.idle_p_count) && os_now() < give_up)
        arch_relax();
}

struct p *m_await_p(struct m *m)
{
    struct p *p;
    spin_for_p(m);
    while (!(p = load_acquire(&m->given))) {
        finish_thread_if_over(m);
        note_wait(&m->note, NEVER);
    }
    store_relaxed(&m->given, NULL);
    m->spinning = m->woken_to_spin;
    m->woken_to_spin = false;
    return p;
}

/* Needs sched.lock, and a P that nobody holds. */
static void retire(struct p *p)
{
    p->retired = true;
    timers_adopt(&sched.ps[p->id % load_relaxed(&sched.procs)].timers, &p->timers);
    for (struct g *g; (g = runq_take_next(&p->runq)) || (g = runq_take(&p->runq));)
        g_ring_push(&sched.global, g);
}

/* The thread of the first goroutine that waits on one. Needs sched.lock. */
static struct m *take_pinned(void)
{
    struct g *g = g_ring_pop(&sched.pinned);
    return g ? load_relaxed(&g->pinned) : NULL;
}

/* Finds a new holder for a P whose last one cannot look for work itself. A P never waits for a
 * thread to be made, since that needs malloc's lock, which a preempted goroutine may hold. */
void p_hand_off(struct p *p)
{
    bool needs_loop =
        !runq_is_empty(&p->runq) || gc_is_marking() ||
        (load_relaxed(&p->timers.next) != NEVER && load_relaxed(&p->timers.next) <= os_now());
    struct m *to = NULL;
    lock_acquire(&sched.lock);
    if (p_is_surplus(p))
        retire(p);
    else if (!((needs_loop || load_relaxed(&sched.global.count)) && (to = m_take_idle())) &&
             !(to = take_pinned()))
        p_put_idle(p);
    lock_release(&sched.lock);
    if (to)
        p_give(p, to);
    else
        sched_wake_if_needed();
}

static weft_status make_ps(int count)
{
    if (!sched.ps && !(sched.ps = os_map(MAX_PROCS * sizeof *sched.ps)))
        return WEFT_NO_MEMORY;
    int had = load_relaxed(&sched.p_count);
    if (count <= had)
        return WEFT_OK;
    weft_status status = stack_reserve((size_t)(count - had) * STACK_CACHE_SLOTS);
    if (status != WEFT_OK)
        return status;
    for (struct p *p = sched.ps + had; p < sched.ps + count; p++) {
        p->id = p - sched.ps;
        p->retired = true;
        p->timers.next = NEVER;
    }
    store_release(&sched.p_count, count);
    return WEFT_OK;
}

/* Needs the world stopped, or not yet started. A surplus P that is held retires when it is let go.
 */
weft_status procs_resize(int procs)
{
    weft_status status = make_ps(procs);
    if (status != WEFT_OK)
        return status;
    lock_acquire(&sched.lock);
    store_relaxed(&sched.procs, procs);
    for (struct p *p; (p = p_take_idle());)
        retire(p);
    for (struct p *p = sched.ps + load_relaxed(&sched.p_count); p-- > sched.ps;) {
        struct m *holder = load_relaxed(&p->m);
        if (p_is_surplus(p) && holder) {
            m_ask(holder, M_PREEMPT);
        } else if (!p_is_surplus(p) && p->retired) {
            p->retired = false;
            p_put_idle(p);
        }
    }
    lock_release(&sched.lock);
    return WEFT_OK;
}

int weft_maxprocs(int procs)
{
    if (sched_init() != WEFT_OK)
        return 0;
    int before = load_relaxed(&sched.procs);
    procs = procs < MAX_PROCS ? procs : MAX_PROCS;
    if (procs <= 0 || procs == before || load_relaxed(&sched.finished))
        return before;
    struct m *m = runtime_enter();
    world_stop(m, "GOMAXPROCS");
    before = load_relaxed(&sched.procs);
    if (procs_resize(procs) == WEFT_OK)
        TRACE(procs_change, m, procs);
    world_start(m);
    sched_wake_if_needed();
    runtime_leave(m);
    return before;
}

int weft_cpu_count(void)
{
    return os_cpu_count();
}
