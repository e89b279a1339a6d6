/* What happens once the first goroutine returns: the world stops for good, and weft_run's caller
 * goes on alone.
 *
 * A goroutine that was stopped inside libc may hold the lock of malloc or of a stream, which the
 * caller is about to need. Such a straggler is let out of its signal handler, and interrupted until
 * it is found outside libc.
 *
 * Plain threads may still make calls that do not wait, such as draining a channel. They take turns
 * with the P that the first goroutine left. */
#include "runtime/os/signals.h"
#include "runtime/sched/internal.h"

enum { STRAGGLER_PATIENCE = 100 * MILLISECOND };

static struct {
    struct lock lock;
    struct p *p;
    _Atomic int caller; /* of weft_run */
} last;

static _Noreturn void sleep_for_ever(void)
{
    for (_Atomic uint32_t never = 0;;)
        os_wait(&never, 0, NEVER);
}

static void keep_roots(void *unused, const void *low, const void *high)
{
    (void)unused;
    sanitizer_keep(low, high);
}

void finish_world(struct m *m)
{
    world_stop(m, "exit");
    if (load_relaxed(&sched.detours) & DETOUR_SANITIZER)
        for (size_t i = 0; i < g_slot_count(); i++)
            if (load_relaxed(&g_slot(i)->status) != G_DEAD && g_slot(i) != m->g)
                g_visit_roots(m, g_slot(i), keep_roots, NULL);
    last.p = m->p;
    for (struct m *other = sched.all_ms; other; other = other->all_link)
        store_relaxed(&other->straggling, load_relaxed(&other->in_runtime) && other->escape);
    atomic_store(&sched.finished, true);
    threads_stop_serving();
    sleep_for_ever();
}

/* Called wherever a thread is about to wait for a P or for the world. */
void finish_thread_if_over(struct m *m)
{
    if (!load_acquire(&sched.finished))
        return;
    if (m->escape) {
        m->g = m->interrupted;
        store_relaxed(&m->straggling, true);
        m_ask(m, M_DETACHED);
        preempt_keep_interrupting(m);
        __builtin_longjmp(m->escape, 1);
    }
    store_release(&m->straggling, false);
    sleep_for_ever();
}

void finish_stragglers(void)
{
    store_relaxed(&last.caller, os_thread_id());
    world_wake_sleepers();
    for (struct m *m = sched.all_ms; m; m = m->all_link)
        if (load_relaxed(&m->straggling))
            note_post(&m->note);

    int64_t give_up = os_now() + STRAGGLER_PATIENCE;
    for (bool running = true; running && os_now() < give_up;) {
        running = false;
        for (struct m *m = sched.all_ms; m; m = m->all_link) {
            if (load_acquire(&m->straggling) && !os_thread_is_asleep(m->id)) {
                signals_interrupt(m->id);
                running = true;
            }
        }
        if (running)
            os_nap(10 * MICROSECOND);
    }
}

bool finish_lend_p(struct m *m)
{
    if (!load_acquire(&sched.finished))
        return false;
    if (!m_is_asked(m, M_FOREIGN))
        finish_thread_if_over(m);
    lock_acquire(&last.lock);
    m->p = last.p;
    m->borrowed_p = true;
    return true;
}

bool finish_return_p(struct m *m)
{
    if (!m->borrowed_p)
        return false;
    m->borrowed_p = false;
    m->p = NULL;
    lock_release(&last.lock);
    return true;
}

/* Nothing can end a wait now. For weft_run's caller that is a mistake worth naming; any other
 * thread is just one that the program's exit will end, and must not spoil its status. */
void finish_refuse_wait(struct m *m)
{
    if (!finish_return_p(m))
        return;
    if (m->id == load_relaxed(&last.caller))
        fatal("a call would wait for ever, because weft_run has returned");
    sleep_for_ever();
}
