/* The CPU profile. While it is held, a thread of its own keeps a timer on each thread of the
 * process, the program's plain threads too, and their signal handlers add to one tally. */
#include "runtime/os/cpu_timer.h"
#include "runtime/os/process.h"
#include "runtime/os/signals.h"
#include "runtime/profile/sources.h"
#include "runtime/trace/hooks.h"

#include <pthread.h>
#include <search.h>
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

struct timed_thread {
    int id, timer;
    uint64_t last_scan;
    struct timed_thread *next;
};

struct timed_threads {
    struct timed_thread *list;
    void *tree; /* for tsearch */
    uint64_t scan;
    unsigned short random[3];
};

static struct {
    _Atomic int hertz;
    pthread_mutex_t lock; /* guards `holders`, and starting and stopping */
    int holders;
    _Atomic int64_t period;
    struct note wake, answer;
    _Atomic bool wanted, timing; /* what the scanner is asked to do, and what it is doing */

    _Atomic int handlers; /* that may be using the tally */
    _Atomic int64_t sampled;
    struct tally tally;
} cpu = {.hertz = DEFAULT_HERTZ, .lock = PTHREAD_MUTEX_INITIALIZER};

static void count_sample(const ucontext_t *context, int64_t periods)
{
    const struct m *m = current_m();
    struct callers callers;
    callers_interrupted(&callers, m ? m->g : NULL, context);
    int64_t time = periods * cpu.period, before = atomic_fetch_add(&cpu.sampled, time);
    bucket_add(tally_find(&cpu.tally, &callers, (struct origin){0}), periods, time);
    for (int64_t due = (before % TRACE_PERIOD + time) / TRACE_PERIOD; due > 0; due--)
        TRACE(cpu_sample, m, &callers);
}

static void on_timer(const ucontext_t *context, int64_t periods)
{
    cpu.handlers++;
    if (cpu.wanted)
        count_sample(context, periods);
    cpu.handlers--;
}

static int compare_ids(const void *left, const void *right)
{
    return *(const int *)left - *(const int *)right;
}

static struct timed_thread *find_or_add(struct timed_threads *threads, int id)
{
    struct timed_thread **known = tfind(&id, &threads->tree, compare_ids);
    if (known)
        return *known;
    struct timed_thread *thread = malloc(sizeof *thread);
    if (thread)
        *thread = (struct timed_thread){.id = id, .timer = -1, .next = threads->list};
    if (thread && tsearch(thread, &threads->tree, compare_ids))
        return threads->list = thread;
    free(thread);
    return NULL;
}

/* The first sample comes at random, or threads that run for less than a period would get none. */
static void time_thread(void *state, int id)
{
    struct timed_threads *threads = state;
    struct timed_thread *thread = find_or_add(threads, id);
    if (!thread)
        return;
    thread->last_scan = threads->scan;
    if (thread->timer < 0)
        thread->timer = cpu_timer_start(id, nrand48(threads->random) % cpu.period, cpu.period);
}

static void drop_unseen(struct timed_threads *threads)
{
    for (struct timed_thread **link = &threads->list, *thread; (thread = *link);) {
        if (thread->last_scan == threads->scan) {
            link = &thread->next;
            continue;
        }
        *link = thread->next;
        signals_timer_free(thread->timer);
        tdelete(thread, &threads->tree, compare_ids);
        free(thread);
    }
    threads->scan++;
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
    struct timed_threads threads = {.random = {seed, seed >> 16, seed >> 32}};
    for (int self = os_thread_id(); cpu.wanted;) {
        int64_t began = os_thread_cpu_time(self);
        process_visit_threads(time_thread, &threads);
        drop_unseen(&threads);
        answer(true);
        int64_t rest = threads.scan > 1 ? (os_thread_cpu_time(self) - began) * REST_PER_SCAN : 0;
        note_wait(&cpu.wake, os_now() + (rest > SCAN_PERIOD ? rest : SCAN_PERIOD));
    }
    drop_unseen(&threads);
    answer(false);
}

static weft_status start_sampling(void)
{
    if (!tally_prepare(&cpu.tally))
        return WEFT_NO_MEMORY;
    cpu.period = SECOND / cpu.hertz;
    cpu_timers_init(on_timer);
    cpu.wanted = true;
    if (!os_thread_start("weft-profile", scan_threads, NULL)) {
        cpu.wanted = false;
        return WEFT_NO_THREADS;
    }
    await_answer();
    return WEFT_OK;
}

static void stop_sampling(void)
{
    cpu.wanted = false;
    note_post(&cpu.wake);
    await_answer();
    for (unsigned round = 0; cpu.handlers;)
        backoff(&round);
    tally_clear(&cpu.tally);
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
