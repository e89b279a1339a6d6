/* Entering and leaving the runtime when something has been asked of the thread. */
#include "runtime/sched/internal.h"

_Thread_local struct m *this_m;

/* Called with m->frozen set; returns inside the runtime with it cleared. */
void m_thaw(struct m *m)
{
    for (;;) {
        atomic_store(&m->in_runtime, 1); /* a full fence, which lets m_seize spare its own */
        if (!(atomic_load(&m->requests) & M_SEIZED))
            break;
        store_release(&m->in_runtime, 0);
        for (unsigned round = 0; load_acquire(&m->requests) & M_SEIZED;)
            backoff(&round);
    }
    store_relaxed(&m->frozen, NULL);
}

static void thaw(void *m)
{
    m_thaw(m);
}

void m_claim(struct m *m)
{
    atomic_store(&m->in_runtime, 1);
    if (atomic_load(&m->requests) & M_SEIZED)
        arch_call_with_context(&m->frozen, thaw, m);
    if (m_is_asked(m, M_SIGNALED)) {
        /* It was sent before the seizure ended, so any system call takes delivery of it. */
        m_settled(m, M_SIGNALED);
        os_thread_id();
    }
}

/* Ends a system call, getting a P if it lost its own. */
void m_settle(struct m *m)
{
    store_relaxed(&m->frozen, NULL); /* in case a signal handler jumped out of a shielded call */
    if (m_is_asked(m, M_DETACHED)) {
        if (!finish_lend_p(m))
            pinned_reacquire(m);
    } else if (m_is_asked(m, M_IN_SYSCALL)) {
        m_settled(m, M_IN_SYSCALL);
        TRACE(syscall_end, m);
        store_relaxed(&m->g->status, G_RUNNING);
    }
}

struct m *runtime_enter_slow(struct m *m)
{
    if (!m)
        m = foreign_attach();
    sanitizer_ignore_begin();
    m_claim(m);
    m_settle(m);
    if (m_is_asked(m, M_PAUSE))
        world_pause(m);
    return m;
}

void sched_safepoint(struct m *m)
{
    if (m_is_asked(m, M_PAUSE))
        world_pause(m);
    if (m_is_asked(m, M_PREEMPT))
        preempt_now(m);
}

void runtime_leave_slow(struct m *m)
{
    if (m_is_asked(m, M_FOREIGN))
        foreign_leave(m);
    else
        sched_safepoint(m);
    sanitizer_ignore_end();
    store_release(&m->in_runtime, 0);
}

void weft_safepoint(void)
{
    runtime_leave(runtime_enter());
}
