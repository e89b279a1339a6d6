/* Threads that are not ours. Each gets an M and a goroutine on its first call, which last until it
 * exits. Between calls the goroutine is as if in a system call, with no P, and is never signalled.
 */
#include "runtime/sched/internal.h"

#include <pthread.h>

static pthread_key_t exit_key;

static void detach(void *arg)
{
    struct m *m = arg;
    if (sched_is_forked())
        return;
    struct g *g = m->g;
    locals_destroy(g);
    m_claim(m);
    lock_acquire(&sched.lock);
    TRACE(foreign_end, m);
    store_relaxed(&g->status, G_DEAD);
    m->g = NULL;
    lock_release(&sched.lock);
    g_put_shared(g);
    m_abandon_thread(m);
}

static void make_exit_key(void)
{
    if (pthread_key_create(&exit_key, detach) != 0)
        fatal("out of thread-specific keys");
}

struct m *foreign_attach(void)
{
    if (sched_is_forked())
        fatal("weft cannot be used in a forked child, which has none of its threads: call exec");
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, make_exit_key);

    struct g *g = NULL;
    weft_status status = sched_init();
    if (status != WEFT_OK || (status = g_take_shared(&g)) != WEFT_OK)
        fatal("cannot use the runtime from this thread: %s", weft_status_text(status));
    struct m *m = m_adopt_thread(M_FOREIGN | M_DETACHED);
    if (!m || pthread_setspecific(exit_key, m) != 0)
        fatal("cannot use the runtime from this thread: out of memory");

    m->thread_locks = 1;
    g->fn = NULL;
    g->arg = NULL;
    g->parent_id = g->created_at = 0;
    store_relaxed(&g->m, m);
    lock_acquire(&sched.lock);
    g_reset(g, g_new_ids(1), G_FOREIGN);
    TRACE(foreign_begin, m, g);
    store_release(&g->status, G_SYSCALL);
    m->g = g;
    lock_release(&sched.lock);
    return m;
}

void foreign_leave(struct m *m)
{
    if (finish_return_p(m))
        return;
    TRACE(syscall_begin, m);
    store_relaxed(&m->g->status, G_SYSCALL);
    m_ask(m, M_DETACHED);
    p_hand_off(p_release(m));
}
