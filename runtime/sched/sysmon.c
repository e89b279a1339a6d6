/* The system monitor: a thread with no P that ends time slices, takes Ps from blocked threads and
 * covers for busy ones. It looks every millisecond, more often around system calls, and not at all
 * once every P has been idle for a while. */
#include "runtime/base/settings.h"
#include "runtime/debug/report.h"
#include "runtime/sched/internal.h"

#include <sys/prctl.h>
#include <sys/syscall.h>

enum {
    QUICK_TICK = 20 * MICROSECOND,
    BRIEF_CALL = 10 * MICROSECOND, /* about what handing a P on costs */
    USUAL_TICK = MILLISECOND,
    QUICK_TICKS = 4,
    IDLE_TICKS = 8,
    /* A due timer ends a slice early, once the slice or the timer's wait is this long. */
    SHORTEST_SLICE = 2 * MILLISECOND,
    DEADLOCK_RECHECK = SECOND / 4,
};

static struct {
    alignas(ARCH_CACHE_LINE) _Atomic bool asleep;
    _Atomic bool listening; /* for the next system call; see next_tick */
    alignas(ARCH_CACHE_LINE) struct note note;
    int quick_ticks, idle_ticks;
    bool asked;
    int64_t ask_at, deafness;
} sysmon;

bool sysmon_is_asleep(void)
{
    return atomic_load(&sysmon.asleep);
}

/* Called after a P became P_RUNNING, in sequential order, as sleep_while_idle needs. */
void sysmon_notice_work(void)
{
    if (sysmon_is_asleep()) {
        store_relaxed(&sched.coarse_now, os_now());
        note_post(&sysmon.note);
    }
}

void sysmon_notice_syscall(struct m *m)
{
    if (!load_relaxed(&sysmon.listening) || !atomic_exchange(&sysmon.listening, false))
        return;
    store_relaxed(&m->heard_at, os_now());
    store_release(&m->heard, load_relaxed(&m->syscalls));
    note_post(&sysmon.note);
}

static bool retake(struct p *p, struct m *m, bool in_syscall)
{
    if (!m_seize(m))
        return false;
    if (m->p != p || m_is_asked(m, M_IN_SYSCALL) != in_syscall ||
        load_relaxed(&p->switches) != load_relaxed(&p->seen.switches)) {
        m_release(m);
        return false;
    }
    m_retake_seized(m);
    sysmon.quick_ticks = QUICK_TICKS; /* the next goroutine may well block too */
    sysmon.ask_at = sysmon.deafness = 0;
    return true;
}

/* With other Ps idle and nothing queued, a blocked thread may as well keep its P for a while. */
static bool worth_retaking(const struct p *p, int64_t now, int64_t blocked_since)
{
    return sched_has_work(p, now) || now - blocked_since >= TIME_SLICE ||
           (!load_relaxed(&sched.idle_p_count) && !load_relaxed(&sched.spinning));
}

static void check_syscall(struct p *p, struct m *m, int64_t now, bool is_new)
{
    bool heard = load_acquire(&m->heard) == p->seen.syscalls;
    if (is_new)
        p->seen.syscall_began = heard ? load_relaxed(&m->heard_at) : now;
    if (now - p->seen.syscall_began >= BRIEF_CALL && worth_retaking(p, now, p->seen.syscall_began))
        retake(p, m, true);
}

/* A thread that blocks with no bracket shows only as a CPU clock that stands still. */
static bool check_stalled(struct p *p, struct m *m, int64_t now)
{
    int64_t before = p->seen.cpu_time;
    p->seen.cpu_time = os_thread_cpu_time(m->id);
    return p->seen.cpu_time == before && !load_relaxed(&m->in_runtime) &&
           worth_retaking(p, now, load_relaxed(&p->seen.switched_at)) &&
           os_thread_is_asleep(m->id) && retake(p, m, false);
}

/* On busy CPUs this thread is itself late, and may see a slice begin long after it did. */
static void check_slice(struct p *p, int64_t now)
{
    int64_t age = now - p->seen.slice_began,
            due_by = age < SHORTEST_SLICE ? now - SHORTEST_SLICE : now;
    if (age >= TIME_SLICE)
        sched_preempt(p, PREEMPT_SLICE);
    else if (load_relaxed(&p->timers.next) <= due_by && !load_relaxed(&sched.idle_p_count))
        sched_preempt(p, PREEMPT_TIMER);
}

static void check_p(struct p *p, struct m *m, int64_t now)
{
    uint32_t slices = load_relaxed(&p->slices), switches = load_relaxed(&p->switches);
    uint32_t syscalls = load_relaxed(&m->syscalls);
    bool switched = switches != load_relaxed(&p->seen.switches),
         called = syscalls != p->seen.syscalls;
    if (slices != p->seen.slices)
        p->seen.slice_began = now;
    if (switched) {
        store_relaxed(&p->seen.switched_at, now);
        store_relaxed(&p->seen.switches, switches);
    }
    p->seen.slices = slices;
    p->seen.syscalls = syscalls;

    if (m_is_asked(m, M_IN_SYSCALL))
        check_syscall(p, m, now, switched || called);
    else if (!switched && check_stalled(p, m, now))
        return;
    check_slice(p, now);
}

/* Returns whether any P is in use. */
static bool check_ps(int64_t now)
{
    bool busy = false;
    FOR_EACH_P (p) {
        uint8_t status = load_acquire(&p->status);
        struct m *m = load_relaxed(&p->m);
        busy |= status != P_IDLE || load_relaxed(&p->slices) != p->seen.slices;
        if (status == P_RUNNING && m)
            check_p(p, m, now);
        else
            p->seen.slices = load_relaxed(&p->slices), p->seen.slice_began = now;
    }
    return busy;
}

static void poll_if_neglected(struct m *m, int64_t now)
{
    const struct poller *poller = load_acquire(&sched.poller);
    if (!poller || load_relaxed(&sched.outside_wakers) <= 0 || load_relaxed(&sched.polling) ||
        now - load_relaxed(&sched.last_poll) < 2 * USUAL_TICK)
        return;
    struct g_list ready = {0};
    poller->poll(0, &ready);
    store_relaxed(&sched.last_poll, now);
    queue_inject(m, &ready);
}

static bool all_ps_idle(void)
{
    FOR_EACH_P (p)
        if (atomic_load(&p->status) != P_IDLE)
            return false;
    return true;
}

static void sleep_while_idle(int64_t report_at)
{
    atomic_store(&sysmon.asleep, true);
    if (all_ps_idle()) {
        int64_t deadline = deadlock_check() ? os_now() + DEADLOCK_RECHECK : NEVER;
        note_wait(&sysmon.note, deadline < report_at ? deadline : report_at);
    }
    atomic_store(&sysmon.asleep, false);
    threads_want_housekeeping();
}

/* Between usual ticks it asks to be told of a system call, and then looks twice in quick
 * succession. That costs CPU, so each time that it takes no P by it, it waits twice as long to ask
 * again. */
static int64_t next_tick(int64_t now)
{
    if (sysmon.asked && !load_relaxed(&sysmon.listening)) {
        sysmon.asked = false;
        sysmon.quick_ticks = 2;
        sysmon.ask_at = now + sysmon.deafness;
        sysmon.deafness =
            sysmon.deafness < TIME_SLICE ? 2 * sysmon.deafness + USUAL_TICK / 4 : sysmon.deafness;
    }
    if (sysmon.quick_ticks) {
        sysmon.quick_ticks--;
        return now + QUICK_TICK;
    }
    if (!sysmon.asked && now >= sysmon.ask_at) {
        sysmon.asked = true;
        store_relaxed(&sysmon.listening, true);
    }
    return now + USUAL_TICK;
}

static void sysmon_main(void *unused)
{
    (void)unused;
    struct m *m = m_adopt_thread(0); /* for the events that it writes */
    if (!m)
        fatal("out of memory");
    OS_CALL(SYS_prctl, PR_SET_TIMERSLACK, QUICK_TICK / 4);
    int64_t began = os_now(), report_period = settings_debug("schedtrace") * MILLISECOND;
    int64_t report_at = report_period ? began : NEVER;
    while (!load_acquire(&sched.finished)) {
        int64_t now = os_now();
        store_relaxed(&sched.coarse_now, now);
        sysmon.idle_ticks = check_ps(now) ? 0 : sysmon.idle_ticks + 1;
        poll_if_neglected(m, now);
        sched_wake_if_needed();
        if (gc_is_marking())
            gc_monitor(now);
        if (now >= report_at) {
            report_scheduler(now - began);
            report_at = now + report_period;
        }
        int64_t tick = next_tick(now);
        if (sysmon.idle_ticks >= IDLE_TICKS && !gc_is_marking())
            sleep_while_idle(report_at);
        else
            note_wait(&sysmon.note, tick);
    }
}

bool sysmon_start(void)
{
    return os_thread_start("weft-sysmon", sysmon_main, NULL);
}
