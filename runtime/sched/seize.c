/* Acting for a thread that is in the program's code or in the kernel, without its help.
 *
 * The seizer sets M_SEIZED and then looks at in_runtime; the thread sets in_runtime and then looks
 * at its requests. So either the seizer backs off, or the thread waits at the door until it is
 * released, and meanwhile its M, its P and its trace buffer are the seizer's. The thread's side has
 * no fence, which keeps runtime_enter to a store and a load; the seizer pays with
 * os_fence_all_threads. */
#include "runtime/os/signals.h"
#include "runtime/sched/internal.h"

bool m_seize(struct m *m)
{
    if (load_relaxed(&m->in_runtime))
        return false;
    uint32_t requests = atomic_fetch_or(&m->requests, M_SEIZED);
    if (requests & M_SEIZED)
        return false;
    /* With either of these set the thread enters through m_claim, which has a fence. */
    if (!(requests & (M_DETACHED | M_IN_SYSCALL)))
        os_fence_all_threads();
    if (!atomic_load(&m->in_runtime))
        return true;
    m_release(m);
    return false;
}

void m_release(struct m *m)
{
    m_settled(m, M_SEIZED);
}

/* A seized thread cannot begin a shielded call, and sees M_SIGNALED before its next one. */
void m_signal_seized(struct m *m)
{
    if (load_acquire(&m->frozen))
        return;
    signals_interrupt(m->id);
    m_ask(m, M_SIGNALED);
}

/* Takes the P of a seized M, which is presumed blocked, and releases the M. */
void m_retake_seized(struct m *m)
{
    TRACE(retake, m);
    store_relaxed(&m->g->m, m);
    store_release(&m->g->status, G_SYSCALL);
    m_ask(m, M_DETACHED);
    struct p *p = p_let_go(m);
    if (!m_is_asked(m, M_IN_SYSCALL)) /* so that it asks for a P if it wakes and computes */
        preempt_keep_interrupting(m);
    m_release(m);
    p_hand_off(p);
}
