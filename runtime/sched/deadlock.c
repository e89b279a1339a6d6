/* Noticing that no goroutine can ever run again. */
#include "runtime/debug/report.h"
#include "runtime/sched/internal.h"

static uint64_t slices_begun(void)
{
    uint64_t sum = 0;
    FOR_EACH_P (p)
        sum += atomic_load(&p->slices);
    return sum;
}

static bool runtime_could_wake_one(void)
{
    if (atomic_load(&sched.outside_wakers) > 0 || shared_queues_have_work())
        return true;
    FOR_EACH_P (p)
        if (!runq_is_empty(&p->runq) || timers_could_wake_program(&p->timers))
            return true;
    /* A thread that is outside the runtime with no P is blocked with its goroutine, or is foreign.
     */
    for (const struct m *m = load_acquire(&sched.all_ms); m; m = m->all_link)
        if (load_acquire(&m->alive) && m_is_asked(m, M_DETACHED) && !m_is_asked(m, M_FOREIGN))
            return true;
    return false;
}

static _Atomic int bystanders;

void weft_add_bystander_threads(int count)
{
    bystanders += count;
}

/* weft_run's caller is not one, and neither is a thread that is parked in a call of ours. */
static bool foreign_thread_could_wake_one(void)
{
    int harmless = os_own_thread_count() + bystanders + 1;
    for (const struct m *m = load_acquire(&sched.all_ms); m; m = m->all_link)
        harmless +=
            load_acquire(&m->alive) && m_is_asked(m, M_FOREIGN) && !m_is_asked(m, M_DETACHED);
    return os_process_thread_count() != harmless;
}

static bool all_goroutines_wait(void)
{
    for (size_t i = 0; i < g_slot_count(); i++) {
        const struct g *g = g_slot(i);
        uint8_t status = atomic_load(&g->status);
        if (status != G_DEAD && status != G_WAITING &&
            !(status == G_SYSCALL && g->flags & G_FOREIGN))
            return false;
    }
    return true;
}

bool deadlock_check(void)
{
    /* The figures are read one after another, so they count only if they held twice running with no
     * P used in between: a wake-up may be on its way from the poller, or a thread just starting. */
    static uint64_t suspected_at;
    uint64_t slices = slices_begun(), suspected = suspected_at;
    suspected_at = 0;
    if (runtime_could_wake_one())
        return false;
    if (foreign_thread_could_wake_one())
        return true; /* it may yet exit, and nothing tells us when */
    if (suspected == slices && all_goroutines_wait() && slices_begun() == slices &&
        load_relaxed(&sched.idle_p_count) == load_relaxed(&sched.procs))
        report_deadlock();
    suspected_at = slices;
    return true;
}
