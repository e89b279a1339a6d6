/* Spinning: looking for work on other Ps for a few microseconds before the thread sleeps. */
#include "runtime/sched/internal.h"

enum {
    SPIN_TIME = 20 * MICROSECOND,
    /* Each look at another P's queue costs that P a cache miss, and each steal several. With this
     * long between them, a producer of tiny goroutines loses them in batches. */
    LOOK_INTERVAL = 4 * MICROSECOND,
    /* A steal that keeps the thief busy for less than LOOK_INTERVAL cost more than it gained, and
     * so did one that left the victim dry that soon. After each, the dry one leaves Ps that are
     * still switching alone for twice as long, up to this. */
    LONGEST_RESTRAINT = 128 * MICROSECOND,
};

/* A P that had work waiting at the last look. If it has not switched by this one, its goroutine
 * is not about to park. */
struct suspect {
    struct p *p;
    uint32_t switches;
};

static struct g *count_steal(struct m *m, struct p *victim, struct g *first, uint32_t count)
{
    TRACE(steal, m, victim, count, first);
    add_owned(&m->p->steals, 1);
    return first;
}

static struct g *steal_half(struct m *m, struct p *victim)
{
    struct g *taken[RUNQ_SLOTS / 2];
    uint32_t count = runq_take_half(&victim->runq, taken);
    for (uint32_t i = 1; i < count; i++)
        queue_put(m->p, taken[i]);
    return count ? count_steal(m, victim, taken[0], count) : NULL;
}

static struct g *steal_from_stuck(struct m *m, struct suspect suspect)
{
    if (!suspect.p || load_relaxed(&suspect.p->switches) != suspect.switches)
        return NULL;
    struct g *g = steal_half(m, suspect.p);
    if (!g && (g = runq_take_next(&suspect.p->runq)))
        count_steal(m, suspect.p, g, 1);
    return g;
}

/* Visits the other Ps from a random one on. Returns with `*busy` set if any could yet make work. */
static struct g *look_round(struct m *m, int64_t now, struct suspect *suspect, bool *busy)
{
    struct g *g = steal_from_stuck(m, *suspect);
    bool restrained = now < m->stole_at + m->restraint;
    *suspect = (struct suspect){0};
    int count = load_acquire(&sched.p_count);
    for (int i = 0, first = sched_random(m, count); i < count && !g; i++) {
        struct p *victim = &sched.ps[(first + i) % count];
        if (victim != m->p && !restrained && (g = steal_half(m, victim))) {
            store_relaxed(&victim->robbed_at, now);
            break;
        }
        if (load_relaxed(&victim->timers.next) <= now && timers_run(m, &victim->timers, now))
            break;
        if (victim == m->p)
            continue;
        if (!suspect->p && !runq_is_empty(&victim->runq))
            *suspect = (struct suspect){victim, load_relaxed(&victim->switches)};
        *busy |= suspect->p || load_relaxed(&victim->status) == P_RUNNING;
    }
    return g;
}

static bool start_spinning(struct m *m)
{
    int busy = load_relaxed(&sched.procs) - load_relaxed(&sched.idle_p_count);
    if (!m->spinning &&
        2 * load_relaxed(&sched.spinning) < (busy < sched.cpus ? busy : sched.cpus)) {
        m->spinning = true;
        sched.spinning++;
    }
    return m->spinning;
}

/* Returns the time, or 0 as soon as the scheduler loop has something better to do. */
static int64_t spin_until(struct m *m, int64_t when)
{
    while (!sched_interrupted(m) && runq_is_empty(&m->p->runq)) {
        int64_t now = os_now();
        if (now >= when)
            return shared_queues_have_work() ? 0 : now;
        arch_relax();
    }
    return 0;
}

static void judge_last_steal(struct m *m, int64_t now)
{
    int64_t longer = 2 * m->restraint + LOOK_INTERVAL, robbed_at = load_relaxed(&m->p->robbed_at);
    if (robbed_at > m->stole_at && now - robbed_at < LOOK_INTERVAL)
        m->stole_at = robbed_at;
    else if (m->steal_judged)
        return;
    m->steal_judged = true;
    if (now - m->stole_at >= LOOK_INTERVAL)
        m->restraint = 0;
    else
        m->restraint = longer < LONGEST_RESTRAINT ? longer : LONGEST_RESTRAINT;
}

struct g *steal_work(struct m *m)
{
    if (load_relaxed(&sched.p_count) == 1 || !start_spinning(m))
        return NULL;
    judge_last_steal(m, os_now());
    struct suspect suspect = {0};
    int64_t now = spin_until(m, m->stole_at + LOOK_INTERVAL);
    /* While marking, an idle P has better things to do than spin. */
    int64_t give_up = now + (gc_is_marking() ? LOOK_INTERVAL : SPIN_TIME);
    while (now) {
        bool busy = false;
        struct g *g = look_round(m, now, &suspect, &busy);
        if (g) {
            m->stole_at = now;
            m->steal_judged = false;
        }
        if (g || !busy || now >= give_up)
            return g;
        now = spin_until(m, now + LOOK_INTERVAL);
    }
    return NULL;
}
