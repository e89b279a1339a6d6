/* The CPU profile. While it is held, a thread of its own keeps a timer on each thread of the
 * process, the program's plain threads too, and their signal handlers add to one tally.
 *
 * The kernel raises a timer only on a tick that finds its thread running. On a crowded machine a
 * thread can fall into step and run between ticks for 100 ms of CPU time. So a sample stands for
 * all the time on the thread's clock since the last one; and if the goroutine or the thread leaves
 * first, what the scanner saw it use goes to its last sample. A signal sent by the scanner would
 * need no tick, but could cut a system call short. */
#include "runtime/os/cpu_timer.h"
#include "runtime/os/process.h"
#include "runtime/os/reserve.h"
#include "runtime/os/signals.h"
#include "runtime/profile/sources.h"
#include "runtime/trace/hooks.h"

#include <pthread.h>
#include <stdlib.h>
#include <weft/profile.h>

enum {
    DEFAULT_HERTZ = 100,
    MAX_HERTZ = 10000,
    /* A trace does not give the rate, and its readers take each sample for this long. */
    TRACE_PERIOD = 10 * MILLISECOND,
    SCAN_PERIOD = 20 * MILLISECOND,
    /* With very many threads, it rests this many times as long as a scan took. */
    REST_PER_SCAN = 200,
};

/* Times are readings of the thread's CPU clock. */
struct timed_thread {
    _Atomic int64_t charged;       /* the tally has its time up to here */
    _Atomic int64_t stayed;        /* when it was last seen where its last sample found it */
    struct bucket *_Atomic bucket; /* of that sample, */
    const struct m *_Atomic m;     /* which may have found it with no M, */
    _Atomic uint64_t goroutine;    /* or with no goroutine */
    _Atomic bool timed;
    int timer, next;
};

/* Indexed by thread id, so that a signal handler finds its own with no lock. Lazily committed. */
static const size_t TABLE_BYTES = PROCESS_THREAD_IDS * sizeof(struct timed_thread);

static struct {
    _Atomic int hertz;
    pthread_mutex_t lock; /* guards `holders`, and starting and stopping */
    int holders;
    _Atomic int64_t period;
    struct note wake, answer;
    _Atomic bool wanted, timing; /* what the scanner is asked to do, and what it is doing */

    struct timed_thread *threads;
    pthread_mutex_t list_lock;
    int first_thread; /* of those with timers, linked by `next`; 0 ends the list */

    _Atomic int handlers; /* that may be using the tally and the threads */
    _Atomic int64_t sampled;
    struct tally tally;
} cpu = {.hertz = DEFAULT_HERTZ,
         .lock = PTHREAD_MUTEX_INITIALIZER,
         .list_lock = PTHREAD_MUTEX_INITIALIZER};

/* Adds the whole periods up to `until` that nobody has added yet. Returns how many of a trace's
 * samples they stand for. */
static int64_t charge(struct timed_thread *thread, struct bucket *bucket, int64_t until)
{
    int64_t from = thread->charged, periods, time;
    do {
        if (!bucket || (periods = (until - from) / cpu.period) <= 0)
            return 0;
        time = periods * cpu.period;
    } while (!atomic_compare_exchange_weak(&thread->charged, &from, from + time));
    bucket_add(bucket, periods, time);
    return (atomic_fetch_add(&cpu.sampled, time) % TRACE_PERIOD + time) / TRACE_PERIOD;
}

static uint64_t goroutine_on(const struct m *m)
{
    const volatile struct m *changing = m;
    const struct g *g = m ? changing->g : NULL;
    return g ? g->id : 0;
}

static bool has_stayed(const struct timed_thread *thread)
{
    return !thread->m || (thread->goroutine && thread->goroutine == goroutine_on(thread->m));
}

static void count_sample(int id, const ucontext_t *context)
{
    struct timed_thread *thread = &cpu.threads[id];
    if (!has_stayed(thread))
        charge(thread, thread->bucket, thread->stayed);
    const struct m *m = current_m();
    struct callers callers;
    callers_interrupted(&callers, m ? m->g : NULL, context);
    struct bucket *bucket = tally_find(&cpu.tally, &callers, (struct origin){0});
    for (int64_t due = charge(thread, bucket, os_thread_cpu_time(id)); due > 0; due--)
        TRACE(cpu_sample, m, &callers);
    thread->bucket = bucket;
    thread->goroutine = goroutine_on(m);
    thread->m = m;
}

static void on_timer(const ucontext_t *context)
{
    int id = os_thread_id();
    cpu.handlers++;
    if (cpu.wanted && cpu.threads[id].timed)
        count_sample(id, context);
    cpu.handlers--;
}

struct scan {
    int64_t since_last; /* 0 in the first */
    unsigned short random[3];
};

/* The first sample comes at random, or threads that run for less than a period would get none. If
 * the thread is new, that sample also stands for what it did before it had a timer. */
static void time_thread(void *state, int id)
{
    struct scan *scan = state;
    struct timed_thread *thread = &cpu.threads[id];
    if (thread->timed)
        return;
    int64_t used = os_thread_cpu_time(id);
    thread->charged = (used > scan->since_last ? used : 0) - nrand48(scan->random) % cpu.period;
    thread->bucket = NULL;
    thread->stayed = thread->charged;
    thread->timed = true;
    thread->timer =
        cpu_timer_start(id, cpu.period - (used - thread->charged) % cpu.period, cpu.period);
    if (thread->timer < 0) {
        thread->timed = false;
        return;
    }
    thread->next = cpu.first_thread;
    cpu.first_thread = id;
}

/* Drops the threads that are gone, or all of them if the profile has ended. */
static void review_threads(void)
{
    pthread_mutex_lock(&cpu.list_lock);
    for (int *link = &cpu.first_thread; *link;) {
        struct timed_thread *thread = &cpu.threads[*link];
        int64_t used = cpu.wanted ? os_thread_cpu_time(*link) : -1;
        if (used >= 0 && has_stayed(thread))
            thread->stayed = used;
        else
            charge(thread, thread->bucket, thread->stayed);
        if (used >= 0) {
            link = &thread->next;
            continue;
        }
        *link = thread->next;
        signals_timer_free(thread->timer);
        thread->timed = false;
    }
    pthread_mutex_unlock(&cpu.list_lock);
}

static void answer(bool timing)
{
    if (atomic_exchange(&cpu.timing, timing) != timing)
        note_post(&cpu.answer);
}

static void await_answer(void)
{
    while (cpu.timing != cpu.wanted)
        note_wait(&cpu.answer, NEVER);
}

static void scan_threads(void *unused)
{
    (void)unused;
    uint64_t seed = arch_ticks();
    struct scan scan = {.random = {seed, seed >> 16, seed >> 32}};
    int self = os_thread_id();
    while (cpu.wanted) {
        int64_t began = os_now(), used = os_thread_cpu_time(self);
        review_threads();
        pthread_mutex_lock(&cpu.list_lock);
        process_visit_threads(time_thread, &scan);
        pthread_mutex_unlock(&cpu.list_lock);
        answer(true);
        int64_t rest = scan.since_last ? (os_thread_cpu_time(self) - used) * REST_PER_SCAN : 0;
        note_wait(&cpu.wake, os_now() + (rest > SCAN_PERIOD ? rest : SCAN_PERIOD));
        scan.since_last = os_now() - began;
    }
    review_threads();
    answer(false);
}

static void stop_sampling(void)
{
    cpu.wanted = false;
    note_post(&cpu.wake);
    await_answer();
    for (unsigned round = 0; cpu.handlers;)
        backoff(&round);
    os_unmap(cpu.threads, TABLE_BYTES);
    tally_clear(&cpu.tally);
}

static weft_status start_sampling(void)
{
    if (!tally_prepare(&cpu.tally) || !(cpu.threads = os_map(TABLE_BYTES)))
        return WEFT_NO_MEMORY;
    os_refuse_huge_pages(cpu.threads, TABLE_BYTES);
    cpu.period = SECOND / cpu.hertz;
    cpu_timers_init(on_timer);
    cpu.wanted = true;
    if (!os_thread_start("weft-profile", scan_threads, NULL)) {
        stop_sampling();
        return WEFT_NO_THREADS;
    }
    await_answer();
    return WEFT_OK;
}

weft_status cpu_hold(void)
{
    pthread_mutex_lock(&cpu.lock);
    weft_status status = cpu.holders ? WEFT_OK : start_sampling();
    cpu.holders += status == WEFT_OK;
    pthread_mutex_unlock(&cpu.lock);
    return status;
}

void cpu_release(void)
{
    pthread_mutex_lock(&cpu.lock);
    if (--cpu.holders == 0)
        stop_sampling();
    pthread_mutex_unlock(&cpu.lock);
}

/* Time in threads that have no timer is still shown, so that the total is the process's. */
void cpu_add(struct tally *sum, int sign)
{
    review_threads();
    tally_add(sum, &cpu.tally, sign);
    int64_t missed = sign * ((process_cpu_time() - cpu.sampled) / cpu.period);
    struct bucket *rest = tally_find(sum, NULL, (struct origin){.name = "(not sampled)"});
    if (sign > 0 && missed + rest->values[0] < 0) /* the samples came out a little high */
        missed = -rest->values[0];
    bucket_add(rest, missed, missed * cpu.period);
}

int64_t cpu_period(void)
{
    return cpu.period;
}

void cpu_notice_thread(void)
{
    if (cpu.wanted)
        note_post(&cpu.wake);
}

int weft_set_cpu_profile_rate(int hertz)
{
    return hertz < 1 ? cpu.hertz
                     : atomic_exchange(&cpu.hertz, hertz < MAX_HERTZ ? hertz : MAX_HERTZ);
}
