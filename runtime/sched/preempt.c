/* Taking the P from a goroutine that has had it long enough.
 *
 * The request is a bit that the thread sees at its next call into the runtime. In case it makes
 * none, its CPU timer is switched on, and the SIGURG handler makes one for it. The handler runs on
 * the goroutine's stack, so the interrupted registers lie where the collector looks anyway. */
#include "runtime/os/signals.h"
#include "runtime/sched/internal.h"

enum {
    /* A goroutine that is stopped in libc may hold a lock that every other one needs, so it gets a
     * few more ticks to come out. */
    LIBC_GRACE_TICKS = 3,
    /* For each this many threads that wait with a goroutine, one more of them is resumed before a
     * goroutine that may add another gets its turn. */
    PILE_STEP = 64,
};

void preempt_keep_interrupting(struct m *m)
{
    if (sched.async_preempt && m->slice_timer >= 0)
        signals_timer_switch(m->slice_timer, true);
}

void sched_preempt(struct p *p, uint8_t cause)
{
    struct m *m = load_relaxed(&p->m);
    if (!m || m_is_asked(m, M_FOREIGN))
        return;
    if (!m_is_asked(m, M_PREEMPT)) {
        store_relaxed(&m->preempt_cause, cause);
        m_ask(m, M_PREEMPT);
        preempt_keep_interrupting(m);
    } else if (sched.async_preempt && m->slice_timer < 0 && m_seize(m)) {
        m_signal_seized(m); /* the process is out of timers */
        m_release(m);
    }
}

void preempt_stop(struct m *m, enum preempt_kind cause)
{
    TRACE(go_preempt, m, cause | (m->signal_context ? PREEMPT_BY_SIGNAL : 0), p_run_time(m->p));
    profile_ready(m, m->g);
    store_relaxed(&m->g->status, G_RUNNABLE);
    add_owned(&m->p->preemptions, 1);
}

static bool p_is_wanted(const struct p *p)
{
    return sched_has_work(p, os_now()) || gc_is_marking() || p_is_surplus(p);
}

static void note_pile(struct p *p, struct g *g)
{
    size_t steps = load_relaxed(&sched.pinned.count) / PILE_STEP;
    if (!(g->flags & G_PREEMPTED) && steps > 1)
        p->resumes_owed = steps < UINT8_MAX ? steps : UINT8_MAX;
    g->flags |= G_PREEMPTED;
}

void preempt_now(struct m *m)
{
    struct p *p = m->p;
    struct g *g = m->g;
    m_settled(m, M_PREEMPT);
    m->preempts_put_off = 0;
    bool wanted = p_is_wanted(p);
    if (wanted && !load_relaxed(&sched.idle_m_count) && !load_relaxed(&sched.pinned.count) &&
        !p_is_surplus(p)) {
        threads_want_spare(); /* sysmon will ask again */
        return;
    }
    preempt_stop(m, load_relaxed(&m->preempt_cause));
    queue_end_slice(p);
    if (!wanted) {
        m->g = NULL;
        g_begin_run(m, g);
        return;
    }
    note_pile(p, g);
    store_relaxed(&g->pinned, m);
    lock_acquire(&sched.lock);
    g_ring_push(&sched.pinned, g);
    lock_release(&sched.lock);
    sched_work_added();
    pinned_wait(m);
}

struct m *sched_take_preemption(struct m *m)
{
    if (!m_is_asked(m, M_PREEMPT) || m->thread_locks || !p_is_wanted(m->p))
        return m;
    preempt_stop(m, load_relaxed(&m->preempt_cause));
    queue_shared_put(m->g);
    sched_work_added();
    return sched_switch(m);
}

static bool wants_interrupting(const struct m *m)
{
    return m_is_asked(m, M_PREEMPT | M_DETACHED) && !m_is_asked(m, M_IN_SYSCALL) && m->g;
}

static void stop_timer_unless_wanted(struct m *m)
{
    if (wants_interrupting(m))
        return;
    signals_timer_switch(m->slice_timer, false);
    if (wants_interrupting(m)) /* asked, and switched on, just before */
        preempt_keep_interrupting(m);
}

static bool is_due(struct m *m, bool by_timer, bool in_libc)
{
    if (!sched.async_preempt || m_is_asked(m, M_IN_SYSCALL))
        return false;
    if (m_is_asked(m, M_DETACHED))
        return by_timer; /* any other signal is the collector's, and it may well still be blocked */
    return m_is_asked(m, M_PAUSE) ||
           (m_is_asked(m, M_PREEMPT) && (!in_libc || ++m->preempts_put_off > LIBC_GRACE_TICKS));
}

static void interrupt(struct m *m, const ucontext_t *context, bool by_timer)
{
    uintptr_t pc = arch_interrupted(context).pc;
    bool in_libc = signals_pc_in_libc(pc), may_hold_lock = in_libc || signals_pc_in_vdso(pc);
    if (load_relaxed(&sched.finished)) {
        if (!may_hold_lock)
            finish_thread_if_over(m);
        return;
    }
    void *escape[5];
    m->signal_context = context;
    m->interrupted = m->g;
    if (may_hold_lock) {
        m->escape = escape;
        if (__builtin_setjmp(escape)) {
            sanitizer_ignore_end();
            goto out;
        }
    }
    m_claim(m); /* stands still here for as long as it is seized */
    if (is_due(m, by_timer, in_libc)) {
        sanitizer_ignore_begin();
        m_settle(m);
        sched_safepoint(m);
        sanitizer_ignore_end();
    }
out:
    m->escape = NULL;
    m->signal_context = NULL;
    store_release(&m->in_runtime, 0);
}

static void on_interrupt(const ucontext_t *context, bool by_timer)
{
    struct m *m = current_m();
    if (!m)
        return;
    if (!load_relaxed(&m->in_runtime) && !load_relaxed(&m->frozen) && on_goroutine_stack(m))
        interrupt(m, context, by_timer);
    if (by_timer)
        stop_timer_unless_wanted(m);
}

void preempt_init(void)
{
    signals_init(on_interrupt);
}
