/* Goroutines that wait on their own thread. The thread gives its P away and sleeps, still on the
 * goroutine's stack; whichever M would have run the goroutine gives it a P instead.
 *
 * A preempted goroutine waits so because it may be anywhere in C code. Switching stacks under it,
 * as Go does, would hand its errno, its thread-local variables and the locks that its thread owns
 * to the next goroutine. The price is a thread for each, and a few microseconds a preemption. */
#include "runtime/sched/internal.h"

static void resume(struct m *m, struct g *g, struct p *p)
{
    p_acquire(m, p);
    g_await_scan(m, g);
    store_relaxed(&g->pinned, NULL);
    g_begin_run(m, g);
}

static void give_way(void *arg)
{
    struct m *m = arg;
    struct g *g = m->g;
    m->g = NULL;
    p_hand_off(p_release(m));
    resume(m, g, m_await_p(m));
}

void pinned_wait(struct m *m)
{
    finish_refuse_wait(m);
    store_relaxed(&m->g->pinned, m); /* published with the context */
    arch_call_with_context(&m->g->context, give_way, m);
}

static void rejoin(void *arg)
{
    struct m *m = arg;
    struct g *g = m->g;
    lock_acquire(&sched.lock);
    TRACE(syscall_end_blocked, m);
    profile_ready(m, g);
    store_relaxed(&g->status, G_RUNNABLE);
    m->g = NULL;
    struct p *p = p_take_idle();
    if (!p)
        g_ring_push(&sched.pinned, g);
    lock_release(&sched.lock);
    resume(m, g, p ? p : m_await_p(m));
}

void pinned_reacquire(struct m *m)
{
    m_settled(m, M_DETACHED | M_IN_SYSCALL);
    store_relaxed(&m->g->pinned, m);
    arch_call_with_context(&m->g->context, rejoin, m);
}

void weft_lock_thread(void)
{
    struct m *m = runtime_enter();
    m->thread_locks++;
    runtime_leave(m);
}

void weft_unlock_thread(void)
{
    struct m *m = runtime_enter();
    if (m->thread_locks > m_is_asked(m, M_FOREIGN)) /* a foreign thread keeps its first */
        m->thread_locks--;
    runtime_leave(m);
}
