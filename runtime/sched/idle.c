/* Threads with nothing to do, and who wakes them.
 *
 * No wake-up is lost. Whoever queues work then looks for an idle P and for a spinning M, and wakes
 * a thread if there is the one and not the other. An M that stops spinning, or whose P goes idle,
 * then looks at every queue. A full fence lies between the two steps on each side, so one of them
 * sees the other.
 *
 * A resting M may take on duties, each of which needs only one:
 *   - the timer watch: it wakes at the first deadline of any P, which it posts in
 * sched.watch_until;
 *   - the poll: it waits in the poller, and is not in the idle list meanwhile;
 *   - the lookout: it naps, and checks that no goroutine is stuck in a P's `next`, so that
 *     goroutines which hand over to each other quickly need not wake anyone. */
#include "runtime/sched/internal.h"

enum {
    LOOKOUT_NAP = 100 * MICROSECOND,
    /* Goroutines that run for less than this gain nothing from a second P. */
    BRIEF_RUN = 2 * MICROSECOND,
    /* sysmon sees to the watch for any timer that is further off. */
    NEAR_TIMER = 3 * MILLISECOND,
};
static const int64_t SPARE_LIFETIME = 5 * (int64_t)SECOND;

struct duties {
    int64_t watch_until; /* NEVER if it has not the watch */
    bool poll, lookout;
};

static void list_idle(struct m *m)
{
    m->idle = true;
    m->idle_previous = NULL;
    if ((m->idle_next = sched.idle_ms))
        m->idle_next->idle_previous = m;
    sched.idle_ms = m;
    add_owned(&sched.idle_m_count, 1);
}

static void unlist_idle(struct m *m)
{
    m->idle = false;
    *(m->idle_previous ? &m->idle_previous->idle_next : &sched.idle_ms) = m->idle_next;
    if (m->idle_next)
        m->idle_next->idle_previous = m->idle_previous;
    add_owned(&sched.idle_m_count, -1);
}

struct m *m_take_idle(void)
{
    struct m *m = sched.idle_ms;
    if (m)
        unlist_idle(m);
    return m;
}

static int64_t first_deadline(void)
{
    int64_t first = NEVER;
    FOR_EACH_P (p) {
        int64_t next = load_relaxed(&p->timers.next);
        first = next < first ? next : first;
    }
    return first;
}

static bool poll_is_vacant(void)
{
    return load_relaxed(&sched.outside_wakers) > 0 && load_relaxed(&sched.poller) &&
           !load_relaxed(&sched.polling);
}

static bool work_is_queued(void)
{
    bool covered = load_relaxed(&sched.lookout);
    FOR_EACH_P (p)
        if (runq_length(&p->runq) || (!covered && load_relaxed(&p->runq.next)))
            return true;
    return shared_queues_have_work();
}

void sched_wake_p(void)
{
    int none = 0;
    if (!load_relaxed(&sched.idle_p_count) ||
        !atomic_compare_exchange_strong(&sched.spinning, &none, 1))
        return;
    lock_acquire(&sched.lock);
    struct m *m = sched.idle_ps ? m_take_idle() : NULL;
    struct p *p = m ? p_take_idle() : NULL;
    bool short_of_threads = sched.idle_ps && !sched.idle_ms;
    /* Under the lock, so that a P or an M that goes idle later finds no spinner to rely on. */
    if (!m)
        sched.spinning--;
    lock_release(&sched.lock);
    if (m) {
        m->woken_to_spin = true;
        p_give(p, m);
    } else if (short_of_threads) {
        threads_want_spare();
        if (load_relaxed(&sched.polling))
            load_relaxed(&sched.poller)->interrupt();
    }
}

void sched_wake_if_needed(void)
{
    atomic_thread_fence(memory_order_seq_cst);
    if (!wake_would_help())
        return;
    if (work_is_queued() || poll_is_vacant() || first_deadline() < load_relaxed(&sched.watch_until))
        sched_wake_p();
}

void sched_timer_added(int64_t when)
{
    if (when < load_relaxed(&sched.coarse_now) + NEAR_TIMER && wake_would_help() &&
        when < load_relaxed(&sched.watch_until))
        sched_wake_p();
}

void m_stop_spinning(struct m *m)
{
    m->spinning = false;
    sched.spinning--;
    if (!wake_would_help())
        return;
    if (work_is_queued() || poll_is_vacant())
        sched_wake_p();
    else
        sched_timer_added(first_deadline());
}

enum outlook { ALL_QUIET, BRISK, STUCK };

/* What the other Ps have been doing in the `elapsed` since the last call. */
static enum outlook look_out(int64_t elapsed)
{
    enum outlook outlook = ALL_QUIET;
    FOR_EACH_P (p) {
        uint32_t switches = load_relaxed(&p->switches);
        uint32_t made = switches - atomic_exchange(&p->lookout_switches, switches);
        bool brisk = made && elapsed / made < BRIEF_RUN;
        if (!brisk && load_relaxed(&p->runq.next))
            outlook = STUCK;
        else if (brisk && outlook == ALL_QUIET && load_relaxed(&p->status) == P_RUNNING)
            outlook = BRISK;
    }
    return outlook;
}

/* Puts the M among the resting, with whichever duties are vacant. Needs sched.lock. */
static struct duties take_duties(struct m *m, int64_t next_timer, bool wants_lookout)
{
    struct duties duties = {.watch_until = NEVER};
    /* With no P idle, the running ones see to their own timers and to the poller. */
    if (sched.idle_ps) {
        if (next_timer < load_relaxed(&sched.watch_until))
            store_relaxed(&sched.watch_until, duties.watch_until = next_timer);
        if ((duties.lookout = wants_lookout && !load_relaxed(&sched.lookout)))
            store_relaxed(&sched.lookout, true);
        duties.poll = poll_is_vacant();
    }
    if (duties.poll)
        store_relaxed(&sched.polling, m);
    else
        list_idle(m);
    return duties;
}

static void drop_duties(struct duties duties)
{
    if (duties.poll)
        store_relaxed(&sched.polling, NULL);
    if (duties.lookout)
        store_relaxed(&sched.lookout, false);
    if (duties.watch_until != NEVER) /* unless an earlier deadline has replaced it */
        atomic_compare_exchange_strong(&sched.watch_until, &duties.watch_until, NEVER);
}

static void sleep_until(struct m *m, struct duties duties, int64_t deadline, struct g_list *ready)
{
    if (duties.poll) {
        load_relaxed(&sched.poller)->poll(deadline, ready);
        store_relaxed(&sched.last_poll, os_now());
    } else {
        note_wait(&m->note, deadline);
    }
}

/* Sleeps until the M is given a P or one of its duties calls. */
static void keep_watch(struct m *m, struct duties duties, int64_t expires, struct g_list *ready)
{
    int64_t deadline = duties.watch_until < expires ? duties.watch_until : expires;
    if (!duties.lookout) {
        sleep_until(m, duties, deadline, ready);
        return;
    }
    for (int64_t began = os_now(), now;; began = now) {
        int64_t nap_end = began + LOOKOUT_NAP;
        sleep_until(m, duties, nap_end < deadline ? nap_end : deadline, ready);
        now = os_now();
        if (now < nap_end || now >= deadline || ready->head || load_relaxed(&m->given) ||
            look_out(now - began) != BRISK)
            return;
    }
}

/* Gives up the P and lists the M in one step, so that a waker who finds the one finds the other. */
static struct duties begin_rest(struct m *m)
{
    if (m->p && p_is_surplus(m->p))
        p_hand_off(p_release(m));
    /* A spinner saw all that was in any `next`, and left it there because its P was switching. */
    bool wants_lookout = m->spinning && look_out(1) != ALL_QUIET;
    int64_t next_timer = first_deadline();
    struct p *p = m->p ? p_release(m) : NULL;
    lock_acquire(&sched.lock);
    if (p)
        p_put_idle(p);
    struct duties duties = take_duties(m, next_timer, wants_lookout);
    lock_release(&sched.lock);
    if (m->spinning) {
        m->spinning = false;
        sched.spinning--;
    }
    return duties;
}

/* Leaves the idle list, with an idle P if `wanted`. Returns false if it was too late to: a waker
 * has taken the M, and its P is on the way. */
static bool end_rest(struct m *m, struct duties duties, bool wanted, struct p **p)
{
    lock_acquire(&sched.lock);
    bool own_master = m->idle || duties.poll;
    if (m->idle)
        unlist_idle(m);
    if (own_master && wanted && (*p = p_take_idle())) {
        m->spinning = true;
        sched.spinning++;
    }
    lock_release(&sched.lock);
    return own_master;
}

static bool is_needed(void)
{
    atomic_thread_fence(memory_order_seq_cst);
    return wake_would_help() && work_is_queued();
}

bool m_rest(struct m *m)
{
    for (int64_t expires = os_now() + SPARE_LIFETIME;;) {
        struct duties duties = begin_rest(m);
        struct g_list ready = {0};
        if (!is_needed())
            keep_watch(m, duties, expires, &ready);
        drop_duties(duties);

        int64_t now = os_now();
        store_relaxed(&sched.coarse_now, now);
        struct p *p = NULL;
        if (load_relaxed(&m->given) ||
            !end_rest(m, duties, ready.head || is_needed() || first_deadline() <= now, &p))
            p = m_await_p(m);
        if (p) {
            p_acquire(m, p);
            sched_ready_list(m, &ready);
            return true;
        }
        queue_inject(m, &ready);
        if (now >= expires) {
            if (load_relaxed(&sched.idle_m_count) > load_relaxed(&sched.procs)) {
                sched_wake_if_needed(); /* for the duties that it had */
                return false;
            }
            expires = NEVER;
        }
    }
}

void sched_set_poller(const struct poller *poller)
{
    store_release(&sched.poller, poller);
}

void sched_add_outside_wakers(int delta)
{
    atomic_fetch_add(&sched.outside_wakers, delta);
}
