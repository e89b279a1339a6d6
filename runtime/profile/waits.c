/* Waits: for a P (the latency histogram, always on), on channels and locks (the block profile), and
 * as their holders caused them (the mutex profile).
 *
 * All three hang on one countdown in each M, of the goroutines that it makes runnable. At zero the
 * goroutine is marked G_TIMED, and is counted when it next runs. The gap adapts so that a busy
 * thread reads the clock about every SAMPLE_SPACING, and a quiet one times every wait. While a
 * profile is on the countdown stays at zero, and each latency sample is a throw of the dice. */
#include "runtime/profile/hooks.h"
#include "runtime/profile/sources.h"

#include <pthread.h>
#include <weft/profile.h>

enum {
    SAMPLE_SPACING = 100 * MICROSECOND,
    LONGEST_GAP = 4096,
    /* After this long with no sample, the gap that suited the last burst is forgotten. */
    LULL = 10 * MILLISECOND,
};

struct wait_profile {
    _Atomic int64_t rate;  /* in force: `chosen`, or else `held_rate` while it is held */
    _Atomic int64_t since; /* when it was last turned on */
    int64_t chosen, held_rate, holders;
    struct tally tally;
};

_Atomic bool profiling_waits;

static struct wait_profile blocks = {.held_rate = 10 * MICROSECOND}, mutexes = {.held_rate = 1};
static pthread_mutex_t rate_lock = PTHREAD_MUTEX_INITIALIZER;

static struct {
    _Atomic uint64_t counts[WEFT_LATENCY_BUCKETS], total;
} latencies;

static int64_t time_waited(const struct wait_profile *profile, const struct g *g, int64_t until)
{
    int64_t since = load_relaxed(&profile->since);
    return until - (g->waiting_since > since ? g->waiting_since : since);
}

static bool counts_as_blocking(enum wait_reason reason)
{
    switch (reason) {
    case WAIT_CHAN_RECV:
    case WAIT_CHAN_SEND:
    case WAIT_SELECT:
    case WAIT_MUTEX:
    case WAIT_READ_LOCK:
    case WAIT_WRITE_LOCK:
    case WAIT_WAIT_GROUP:
    case WAIT_SEMAPHORE:
    case WAIT_COND:
        return true;
    default:
        return false;
    }
}

/* A wait that is shorter than the rate is taken with a chance in proportion to its length. */
static bool takes_block(struct m *m, const struct g *g, int64_t now)
{
    int64_t rate = load_relaxed(&blocks.rate);
    if (!rate || !counts_as_blocking(g->wait_reason))
        return false;
    const uint32_t range = UINT32_C(1) << 31;
    return (double)time_waited(&blocks, g, now) / (double)rate * range > sched_random(m, range);
}

static NOINLINE void count_block(const struct g *g)
{
    int64_t rate = load_relaxed(&blocks.rate),
            waited = time_waited(&blocks, g, g->profile.ready_at);
    if (waited <= 0)
        return;
    struct callers callers;
    if (g->flags & G_FOREIGN) /* it resumes on its own thread */
        callers_here(&callers, NULL);
    else
        callers_of(&callers, g, load_acquire(&g->context));
    int64_t stands_for = waited < rate ? rate : waited;
    bucket_add(tally_find(&blocks.tally, &callers, (struct origin){0}),
               llround((double)stands_for / (double)waited), stands_for);
}

/* Returns how many unlocks this one stands for, or 0. */
static int64_t takes_unlock(struct m *m)
{
    int64_t fraction = load_relaxed(&mutexes.rate);
    return fraction && sched_random(m, fraction) == 0 ? fraction : 0;
}

static NOINLINE void count_unlock(struct m *m, int64_t weight, int64_t delay)
{
    struct callers callers;
    callers_here(&callers, m->g);
    bucket_add(tally_find(&mutexes.tally, &callers, (struct origin){0}), weight,
               delay > 0 ? delay * weight : 0);
}

void profile_mutex_unlock(struct m *m, uint64_t waiters, uint64_t starts)
{
    int64_t weight = takes_unlock(m);
    if (!weight)
        return;
    int64_t now = os_now(), delay = (int64_t)(waiters * now - starts);
    int64_t most = (int64_t)waiters * (now - load_relaxed(&mutexes.since));
    count_unlock(m, weight, delay < most ? delay : most);
}

/* The unlock of a read-write mutex wakes all that waited for it, and so answers for whole waits. */
static void blame_waker(struct m *m, const struct g *g, int64_t now)
{
    bool by_unlock = g->wait_reason == WAIT_READ_LOCK || g->wait_reason == WAIT_WRITE_LOCK;
    int64_t weight = by_unlock ? takes_unlock(m) : 0;
    if (weight)
        count_unlock(m, weight, time_waited(&mutexes, g, now));
}

static uint16_t mean_gap(const struct m *m)
{
    return m->profile.mean_gap ? m->profile.mean_gap : 1;
}

static void adapt_gap(struct m *m, int64_t now)
{
    int64_t spacing = now - m->profile.sampled_at;
    m->profile.sampled_at = now;
    if (spacing > LULL)
        m->profile.mean_gap = 1;
    else if (spacing > 2 * SAMPLE_SPACING)
        m->profile.mean_gap /= 2;
    else if (spacing < SAMPLE_SPACING / 2 && mean_gap(m) < LONGEST_GAP)
        m->profile.mean_gap = 2 * mean_gap(m);
}

/* A geometric count, so that it can be drawn afresh at any time without favouring any wait. */
static int32_t waits_to_skip(struct m *m)
{
    return mean_gap(m) == 1 ? 0 : (int32_t)random_gap(m, -1 / log(1 - 1.0 / mean_gap(m)));
}

void profile_sample_ready(struct m *m, struct g *g)
{
    bool every_time = load_relaxed(&profiling_waits);
    bool woken = every_time && load_relaxed(&g->status) == G_WAITING;
    uint16_t weight = !every_time || sched_random(m, mean_gap(m)) == 0 ? mean_gap(m) : 0;
    int64_t now = weight || woken ? os_now() : 0;
    if (weight)
        adapt_gap(m, now);
    m->profile.countdown = every_time ? 0 : waits_to_skip(m);
    if (g->flags & G_SYSTEM)
        return;
    if (woken)
        blame_waker(m, g, now);
    g->profile = (struct g_profile){now, weight, woken && takes_block(m, g, now)};
    if (weight || g->profile.blocked)
        g->flags |= G_TIMED;
}

void profile_proc_start(struct m *m)
{
    if (load_relaxed(&sched.coarse_now) - m->profile.sampled_at > LULL)
        m->profile.mean_gap = m->profile.countdown = 0;
    else if (load_relaxed(&profiling_waits))
        m->profile.countdown = 0;
}

static void count_latency(int64_t waited, uint64_t weight)
{
    size_t bucket = 0;
    while (bucket < WEFT_LATENCY_BUCKETS - 1 && waited > (int64_t)WEFT_LATENCY_FLOOR << bucket)
        bucket++;
    atomic_fetch_add_explicit(&latencies.counts[bucket], weight, memory_order_relaxed);
    atomic_fetch_add_explicit(&latencies.total, waited * weight, memory_order_relaxed);
}

void profile_timed_run(struct g *g)
{
    g->flags &= ~G_TIMED;
    if (g->profile.weight)
        count_latency(os_now() - g->profile.ready_at, g->profile.weight);
    if (g->profile.blocked)
        count_block(g);
}

void latencies_read(weft_metrics *metrics)
{
    for (size_t i = 0; i < WEFT_LATENCY_BUCKETS; i++)
        metrics->latencies[i] = load_relaxed(&latencies.counts[i]);
    metrics->latency_total_ns = load_relaxed(&latencies.total);
}

/* The countdown is the thread's own and not atomic, which keeps it to one instruction. Should the
 * thread overwrite this zero, it begins to profile when it next gets a P or takes a sample. */
static void end_countdowns(void)
{
    for (struct m *m = load_acquire(&sched.all_ms); m; m = m->all_link)
        __atomic_store_n(&m->profile.countdown, 0, __ATOMIC_RELAXED);
}

/* Returns the rate that was chosen before. */
static int64_t change(struct wait_profile *profile, int64_t chosen, int holders)
{
    pthread_mutex_lock(&rate_lock);
    int64_t before = profile->chosen;
    profile->chosen = chosen < 0 ? before : chosen;
    profile->holders += holders;
    if (!profile->rate)
        profile->since = os_now();
    profile->rate = profile->chosen || !profile->holders ? profile->chosen : profile->held_rate;
    profiling_waits = blocks.rate || mutexes.rate;
    if (profiling_waits)
        end_countdowns();
    pthread_mutex_unlock(&rate_lock);
    return before;
}

int64_t weft_set_block_profile_rate(int64_t nanoseconds)
{
    return change(&blocks, nanoseconds, 0);
}

int weft_set_mutex_profile_fraction(int fraction)
{
    return (int)change(&mutexes, fraction, 0);
}

weft_status block_hold(void)
{
    change(&blocks, -1, 1);
    return WEFT_OK;
}

void block_release(void)
{
    change(&blocks, -1, -1);
}

void block_add(struct tally *sum, int sign)
{
    tally_add(sum, &blocks.tally, sign);
}

weft_status mutex_hold(void)
{
    change(&mutexes, -1, 1);
    return WEFT_OK;
}

void mutex_release(void)
{
    change(&mutexes, -1, -1);
}

void mutex_add(struct tally *sum, int sign)
{
    tally_add(sum, &mutexes.tally, sign);
}
