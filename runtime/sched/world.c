/* Stopping the world.
 *
 * The stopper sets sched.stopping and waits until no other P is P_RUNNING. A thread sets its P to
 * P_RUNNING and then looks at sched.stopping, so one that takes an idle P during a pause holds
 * itself back, and the stopper never waits for a thread that is still waking up.
 *
 * A paused M keeps its P and its goroutine, and goes on with both: nothing is queued or handed
 * over. Only a P whose thread is in a system call is taken away. */
#include "runtime/sched/internal.h"

#include <limits.h>

enum { WORLD_RUNNING, WORLD_STOPPING, WORLD_STOPPING_WITH_SLEEPERS };

enum {
    /* Most goroutines call the runtime this soon, and then need no signal. */
    FIRST_NUDGE = 2 * MICROSECOND,
    NUDGE_AGAIN = 200 * MICROSECOND,
    /* Most pauses end this soon, and then their threads need no waking. */
    PAUSE_SPIN = 100 * MICROSECOND,
    STOPPER_SPIN = 200 * MICROSECOND,
    PROMPT = 5 * MICROSECOND,
    FREEZE_PATIENCE = SECOND,
};

/* Threads wait for each other by spinning, unless they share a CPU. Then they sleep: a yield may
 * not switch at all, or may give the CPU to another process for milliseconds. */
static struct {
    _Atomic uint32_t cpu;
    _Atomic bool dozing;
    struct note note;
} stopper;

static void await_start(struct m *m)
{
    bool in_the_way =
        load_relaxed(&sched.procs) > sched.cpus || *m->cpu == load_relaxed(&stopper.cpu);
    int64_t spin_until = in_the_way ? 0 : os_now() + PAUSE_SPIN;
    if (load_relaxed(&stopper.dozing))
        note_post(&stopper.note);
    for (uint32_t state; (state = load_acquire(&sched.stopping)) != WORLD_RUNNING;) {
        finish_thread_if_over(m);
        if (os_now() < spin_until)
            arch_relax();
        else if (atomic_compare_exchange_strong(&sched.stopping, &state,
                                                WORLD_STOPPING_WITH_SLEEPERS))
            os_wait(&sched.stopping, WORLD_STOPPING_WITH_SLEEPERS, NEVER);
    }
}

void world_wait(struct m *m, struct p *p)
{
    do {
        atomic_store(&p->status, P_PAUSED);
        await_start(m);
        m_settled(m, M_PAUSE);
        atomic_store(&p->status, P_RUNNING);
    } while (atomic_load(&sched.stopping));
}

static void wait_with_goroutine(void *arg)
{
    struct m *m = arg;
    struct g *g = m->g;
    m->g = NULL;
    m->paused = g;
    world_wait(m, m->p);
    m->paused = NULL;
    g_await_scan(m, g);
    g_begin_run(m, g);
}

void world_pause(struct m *m)
{
    m_settled(m, M_PAUSE);
    if (!atomic_load(&sched.stopping) || m->borrowed_p)
        return;
    if (!m->g) {
        world_wait(m, m->p);
        return;
    }
    preempt_stop(m, PREEMPT_PAUSE);
    arch_call_with_context(&m->g->context, wait_with_goroutine, m);
}

/* Returns false if the thread was inside the runtime, and so will see the request for itself. */
static bool nudge(struct p *p, struct m *m)
{
    if (!sched.async_preempt && !m_is_asked(m, M_IN_SYSCALL))
        return true;
    if (!m_seize(m))
        return false;
    if (m->p == p && m_is_asked(m, M_IN_SYSCALL)) {
        m_retake_seized(m);
        return true;
    }
    if (m->p == p)
        m_signal_seized(m);
    m_release(m);
    return true;
}

/* Asks each running P to stop, and returns the last of them, or null. Clears `*nudging` unless one
 * could not be nudged. */
static struct p *ask_running(const struct m *self, bool *nudging)
{
    struct p *last = NULL;
    bool missed = false;
    FOR_EACH_P (p) {
        if (p == self->p || atomic_load(&p->status) != P_RUNNING)
            continue;
        last = p;
        struct m *m = load_relaxed(&p->m);
        if (m && !m_is_asked(m, M_PAUSE))
            m_ask(m, M_PAUSE);
        if (m && *nudging)
            missed |= !nudge(p, m);
    }
    *nudging = missed;
    return last;
}

static void wait_for(const struct m *self, struct p *p, int64_t waited, int64_t now)
{
    const struct m *other = load_relaxed(&p->m);
    if (waited < STOPPER_SPIN && (!other || *other->cpu != *self->cpu)) {
        arch_relax();
        return;
    }
    atomic_store(&stopper.dozing, true);
    if (atomic_load(&p->status) == P_RUNNING) /* one that goes idle instead tells nobody */
        note_wait(&stopper.note, now + NUDGE_AGAIN / 4);
    store_relaxed(&stopper.dozing, false);
}

static bool comes_to_safe_point(const struct p *p, const struct m *m)
{
    uint32_t switches = load_relaxed(&p->switches), polls = load_relaxed(&m->polls);
    int64_t give_up = 0;
    while (load_relaxed(&m->in_runtime) && load_relaxed(&p->switches) == switches &&
           load_relaxed(&m->polls) == polls && load_relaxed(&p->m) == m) {
        int64_t now = os_now();
        if (!give_up)
            give_up = now + PROMPT;
        if (now > give_up)
            return false;
    }
    return true;
}

bool world_would_stop_promptly(const struct m *self)
{
    FOR_EACH_P (p) {
        const struct m *m = load_relaxed(&p->m);
        if (m && m != self && !comes_to_safe_point(p, m))
            return false;
    }
    return true;
}

static void report_last(struct m *m, struct p *last, int64_t waited)
{
    struct m *holder = load_acquire(&last->status) == P_PAUSED ? load_relaxed(&last->m) : NULL;
    struct g *g = holder ? holder->paused : NULL;
    trace_stw_stopped(m, last, g, g ? load_relaxed(&g->context) : NULL, waited);
}

int64_t world_stop(struct m *m, const char *reason)
{
    finish_refuse_wait(m);
    for (uint32_t state = WORLD_RUNNING;
         !atomic_compare_exchange_strong(&sched.stopping, &state, WORLD_STOPPING);
         state = WORLD_RUNNING)
        world_pause(m);
    store_relaxed(&stopper.cpu, *m->cpu);
    TRACE(stw_begin, m, reason);

    int64_t began = os_now(), now = began, nudge_at = began + FIRST_NUDGE;
    struct p *last = m->p;
    for (;; now = os_now()) {
        bool due = now >= nudge_at, nudging = due;
        struct p *running = ask_running(m, &nudging);
        if (!running)
            break;
        last = running;
        if (due && !nudging)
            nudge_at = now + NUDGE_AGAIN;
        if (now >= began + FIRST_NUDGE) /* and so it has been nudged */
            wait_for(m, running, now - began, now);
    }
    if (load_relaxed(&tracing))
        report_last(m, last, now - began);
    return now - began;
}

void world_start(struct m *m)
{
    TRACE(stw_end, m);
    if (atomic_exchange(&sched.stopping, WORLD_RUNNING) == WORLD_STOPPING_WITH_SLEEPERS)
        os_wake(&sched.stopping, INT_MAX);
    if (m->g)
        g_await_scan(m, m->g);
}

/* A stopper may be about to read m->cpu, which lies in memory that goes with the thread. */
void world_forget_thread(struct m *m)
{
    static const uint32_t nowhere = UINT32_MAX;
    m->cpu = &nowhere;
    for (unsigned round = 0; atomic_load(&sched.stopping) && !atomic_load(&sched.finished);)
        backoff(&round);
}

void world_wake_sleepers(void)
{
    atomic_store(&sched.stopping, WORLD_STOPPING);
    os_wake(&sched.stopping, INT_MAX);
}

/* Seizes the thread for good, or returns false if it is still on its way to standing still. */
static bool freeze(struct m *m)
{
    if (!m->seized_for_good && m->g && !m_is_asked(m, M_FOREIGN) && m_seize(m)) {
        m->seized_for_good = true;
        store_relaxed(&m->g->m, m);
        m_signal_seized(m);
    }
    return m->seized_for_good ? load_acquire(&m->frozen) != NULL
                              : !m->g || m_is_asked(m, M_FOREIGN);
}

void world_freeze(const struct m *self)
{
    atomic_store(&sched.stopping, WORLD_STOPPING_WITH_SLEEPERS);
    for (int64_t give_up = os_now() + FREEZE_PATIENCE; os_now() < give_up; os_nap(MILLISECOND)) {
        bool still = true;
        for (struct m *m = load_acquire(&sched.all_ms); m; m = m->all_link) {
            if (m != self && load_acquire(&m->alive)) {
                still &= freeze(m);
                m_ask(m, M_PAUSE);
            }
        }
        if (still)
            return;
    }
}
