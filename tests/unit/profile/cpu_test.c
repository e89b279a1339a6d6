#include "tests/support/profile.h"

#include "runtime/base/compiler.h"
#include "runtime/os/os.h"

#include <pthread.h>
#include <signal.h>
#include <sys/syscall.h>
#include <time.h>

/* Each burns a known amount of CPU time, however loaded the machine is. A goroutine that is
 * preempted keeps its thread, and so its clock. */
static int64_t thread_time(void)
{
    struct timespec time;
    clock_gettime(CLOCK_THREAD_CPUTIME_ID, &time);
    return time.tv_sec * WEFT_SECOND + time.tv_nsec;
}

static volatile int sink;

static NOINLINE void count_for(int64_t time)
{
    for (int64_t end = thread_time() + time; thread_time() < end;)
        for (int i = 0; i < 100000; i++)
            sink = i;
}

static const int64_t in_loop_time = 800 * WEFT_MILLISECOND, in_libc_time = 600 * WEFT_MILLISECOND,
                     on_thread_time = 600 * WEFT_MILLISECOND;
static weft_waitgroup group;

static void in_loop(void *unused)
{
    (void)unused;
    count_for(in_loop_time);
    weft_waitgroup_done(&group);
}

static NOINLINE void format_numbers(void)
{
    char text[64];
    for (int64_t end = thread_time() + in_libc_time; thread_time() < end;)
        for (int i = 0; i < 100; i++)
            sink = snprintf(text, sizeof text, "%.30g", 1.0 / (i + 3));
}

static void in_libc(void *unused)
{
    (void)unused;
    format_numbers();
    weft_waitgroup_done(&group);
}

static void *on_thread(void *go)
{
    while (!atomic_load((atomic_bool *)go))
        usleep(1000);
    count_for(on_thread_time);
    sink = 0; /* keeps this frame */
    return NULL;
}

static void burn_three_ways(void *file)
{
    atomic_bool go = false;
    pthread_t thread;
    pthread_create(&thread, NULL, on_thread, &go);
    usleep(1000);
    weft_profile *profile = must_start(WEFT_PROFILE_CPU);
    go = true;
    weft_waitgroup_add(&group, 2);
    must_go(in_loop, NULL);
    must_go(in_libc, NULL);
    weft_waitgroup_wait(&group);
    pthread_join(thread, NULL);
    *(FILE **)file = must_stop(profile);
}

START_TEST(matches_a_known_split_through_libc_and_plain_threads)
{
    FILE *file;
    ck_assert_int_eq(weft_set_cpu_profile_rate(1000), 100);
    run_on(2, burn_three_ways, &file);
    const Pprof__Profile *profile = profile_read(file);
    ck_assert_int_eq(profile->period, WEFT_MILLISECOND);
    assert_within_5_percent(profile_sum(profile, "cpu", "in_loop"), in_loop_time);
    assert_within_5_percent(profile_sum(profile, "cpu", "format_numbers"), in_libc_time);
    assert_within_5_percent(profile_sum(profile, "cpu", "on_thread"), on_thread_time);
}
END_TEST

static void mask_samples(int how)
{
    sigset_t set;
    sigemptyset(&set);
    sigaddset(&set, SIGPROF);
    pthread_sigmask(how, &set, NULL);
}

/* A blocked signal stands in for ticks that miss the thread. */
static NOINLINE void await_one_sample(void)
{
    mask_samples(SIG_BLOCK);
    sigset_t pending;
    do
        sigpending(&pending);
    while (!sigismember(&pending, SIGPROF));
    mask_samples(SIG_UNBLOCK);
    sink = 0;
}

static struct {
    FILE *file;
    pthread_barrier_t start;
    int64_t of_goroutine, of_thread;
} missed;

/* On a thread of its own, since to start a profile unblocks the signal for a moment. */
static void *have_threads_reviewed(void *unused)
{
    weft_profile_stop(must_start(WEFT_PROFILE_CPU), NULL);
    return unused;
}

static int64_t run_between_ticks(void)
{
    int64_t began = thread_time();
    await_one_sample();
    mask_samples(SIG_BLOCK);
    count_for(200 * WEFT_MILLISECOND);
    pthread_t reviewer;
    pthread_create(&reviewer, NULL, have_threads_reviewed, NULL);
    pthread_join(reviewer, NULL);
    return thread_time() - began;
}

static NOINLINE void missed_goroutine(void *unused)
{
    (void)unused;
    missed.of_goroutine = run_between_ticks();
    weft_waitgroup_done(&group);
}

static void *missed_thread(void *unused)
{
    pthread_barrier_wait(&missed.start);
    pthread_barrier_wait(&missed.start);
    missed.of_thread = run_between_ticks();
    return unused;
}

static void miss_two_ways(void *unused)
{
    pthread_t thread;
    pthread_barrier_init(&missed.start, NULL, 2);
    pthread_create(&thread, NULL, missed_thread, unused);
    pthread_barrier_wait(&missed.start);
    weft_profile *profile = must_start(WEFT_PROFILE_CPU);
    weft_waitgroup_add(&group, 1);
    must_go(missed_goroutine, NULL);
    weft_waitgroup_wait(&group);
    mask_samples(SIG_UNBLOCK);
    pthread_barrier_wait(&missed.start);
    pthread_join(thread, NULL);
    missed.file = must_stop(profile);
}

START_TEST(time_after_the_last_sample_stays_with_its_goroutine_or_thread)
{
    weft_set_cpu_profile_rate(1000);
    run_on(1, miss_two_ways, NULL);
    const Pprof__Profile *profile = profile_read(missed.file);
    assert_within_5_percent(profile_sum(profile, "cpu", "missed_goroutine"), missed.of_goroutine);
    assert_within_5_percent(profile_sum(profile, "cpu", "missed_thread"), missed.of_thread);
}
END_TEST

static struct {
    FILE *outer, *inner;
    int cut_short;
} seen;

static atomic_int programs_signals;

static void count_signal(int signal)
{
    (void)signal;
    programs_signals++;
}

/* It sleeps by the bare instruction, which nothing shields. */
static void compute_and_sleep(void *unused)
{
    (void)unused;
    weft_profile *profile = must_start(WEFT_PROFILE_CPU);
    raise(SIGPROF);
    for (int i = 0; i < 300; i++) {
        count_for(WEFT_MILLISECOND);
        struct timespec nap = {0, 100000};
        seen.cut_short += OS_CALL(SYS_nanosleep, &nap) != 0;
    }
    seen.outer = must_stop(profile);
}

START_TEST(never_cuts_a_sleep_short_and_shares_its_signal)
{
    signal(SIGPROF, count_signal);
    weft_set_cpu_profile_rate(10000);
    run_on(1, compute_and_sleep, NULL);
    ck_assert_int_eq(seen.cut_short, 0);
    ck_assert_int_eq(programs_signals, 1);
    ck_assert_double_gt(profile_sum(profile_read(seen.outer), "samples", "count_for"), 0);
}
END_TEST

static NOINLINE void before_inner(void)
{
    count_for(100 * WEFT_MILLISECOND);
    sink = 0;
}

static void overlap_two(void *path)
{
    if (weft_trace_start(path) != WEFT_OK)
        abort();
    weft_profile *outer = must_start(WEFT_PROFILE_CPU);
    before_inner();
    weft_profile *inner = must_start(WEFT_PROFILE_CPU);
    seen.outer = must_stop(outer);
    count_for(100 * WEFT_MILLISECOND);
    seen.inner = must_stop(inner);
    weft_trace_stop();
}

START_TEST(profiles_may_overlap)
{
    run_on(1, overlap_two, "/dev/null");
    const Pprof__Profile *outer = profile_read(seen.outer), *inner = profile_read(seen.inner);
    ck_assert_double_gt(profile_sum(outer, "samples", "before_inner"), 0);
    ck_assert_double_eq(profile_sum(inner, "samples", "before_inner"), 0);
    ck_assert_double_gt(profile_sum(inner, "samples", "count_for"), 0);
}
END_TEST

START_TEST(bad_calls_and_failed_writes_are_reported)
{
    weft_profile *profile;
    FILE *full = fopen("/dev/full", "w");
    ck_assert_int_eq(weft_profile_write(WEFT_PROFILE_CPU, WEFT_PROFILE_PPROF, full), WEFT_INVALID);
    ck_assert_int_eq(weft_profile_start((weft_profile_kind)99, &profile), WEFT_INVALID);
    ck_assert_ptr_null(profile);
    ck_assert_int_eq(weft_profile_stop(must_start(WEFT_PROFILE_CPU), NULL), WEFT_OK);
    ck_assert_int_eq(weft_profile_stop(must_start(WEFT_PROFILE_CPU), full), ENOSPC);
    fclose(full);
}
END_TEST

TEST_MAIN(matches_a_known_split_through_libc_and_plain_threads,
          time_after_the_last_sample_stays_with_its_goroutine_or_thread,
          never_cuts_a_sleep_short_and_shares_its_signal, profiles_may_overlap,
          bad_calls_and_failed_writes_are_reported)
