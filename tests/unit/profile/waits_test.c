/* The block, mutex, goroutine and thread profiles, and the metrics. A loaded machine only lengthens
 * a wait, so each is bounded below by a sleep and above by the clock. */
#include "tests/support/profile.h"

#include "runtime/base/compiler.h"

static const int64_t hold = 20 * WEFT_MILLISECOND;
static weft_waitgroup group;
static weft_chan *channel;
static weft_mutex mutex;
static weft_rwmutex rwmutex;
static FILE *files[2];
static int64_t elapsed;

static void await_message(void *unused)
{
    (void)unused;
    weft_chan_recv(channel, NULL);
    weft_waitgroup_done(&group);
}

/* With one P, they have all parked when the yield returns. */
static void start_waiters(int count, void (*fn)(void *))
{
    weft_waitgroup_add(&group, count);
    for (int i = 0; i < count; i++)
        must_go(fn, NULL);
    for (int i = 0; i < count; i++)
        weft_yield();
}

static void wake_three_late(void)
{
    channel = weft_chan_make(0, 0);
    start_waiters(3, await_message);
    weft_sleep(hold);
    weft_chan_close(channel);
    weft_waitgroup_wait(&group);
    weft_chan_free(channel);
}

static void block_thrice_once_profiled(void *unused)
{
    (void)unused;
    wake_three_late();
    int64_t began = weft_now();
    weft_profile *profile = must_start(WEFT_PROFILE_BLOCK);
    wake_three_late();
    files[0] = must_stop(profile);
    elapsed = weft_now() - began;
    wake_three_late();
    files[1] = must_write(WEFT_PROFILE_BLOCK);
}

START_TEST(an_interval_turns_the_block_profile_on_and_off)
{
    run_on(1, block_thrice_once_profiled, NULL);
    for (int i = 0; i < 2; i++) {
        const Pprof__Profile *profile = profile_read(files[i]);
        ck_assert_double_eq(profile_sum(profile, "contentions", "<weft_chan_recv"), 3);
        ck_assert_double_ge(profile_sum(profile, "delay", "await_message"), 3 * hold);
        ck_assert_double_le(profile_sum(profile, "delay", "await_message"), 3 * elapsed);
        ck_assert_double_eq(profile_sum(profile, "delay", "weft_sleep"), 0);
    }
}
END_TEST

static void lock_briefly(void *unused)
{
    (void)unused;
    weft_mutex_lock(&mutex);
    weft_mutex_unlock(&mutex);
    weft_waitgroup_done(&group);
}

static void read_briefly(void *unused)
{
    (void)unused;
    weft_rwmutex_read_lock(&rwmutex);
    weft_rwmutex_read_unlock(&rwmutex);
    weft_waitgroup_done(&group);
}

static NOINLINE void hold_mutex(void)
{
    weft_mutex_lock(&mutex);
    start_waiters(8, lock_briefly);
    weft_sleep(hold);
    weft_mutex_unlock(&mutex);
    weft_waitgroup_wait(&group);
}

static NOINLINE void hold_for_writing(void)
{
    weft_rwmutex_lock(&rwmutex);
    start_waiters(4, read_briefly);
    weft_sleep(hold);
    weft_rwmutex_unlock(&rwmutex);
    weft_waitgroup_wait(&group);
}

static void hold_both(void *unused)
{
    (void)unused;
    int64_t began = weft_now();
    hold_mutex();
    elapsed = weft_now() - began;
    hold_for_writing();
    files[0] = must_write(WEFT_PROFILE_MUTEX);
}

START_TEST(the_holder_answers_for_every_waiter)
{
    ck_assert_int_eq(weft_set_mutex_profile_fraction(1), 0);
    ck_assert_int_eq(weft_set_mutex_profile_fraction(-1), 1);
    run_on(1, hold_both, NULL);
    const Pprof__Profile *profile = profile_read(files[0]);
    ck_assert_double_ge(profile_sum(profile, "delay", "hold_mutex"), 8 * hold);
    ck_assert_double_le(profile_sum(profile, "delay", "<weft_mutex_unlock"), 8 * elapsed);
    ck_assert_double_ge(profile_sum(profile, "delay", "hold_for_writing"), 4 * hold);
}
END_TEST

static void pile_up(void *unused)
{
    (void)unused;
    channel = weft_chan_make(0, 0);
    start_waiters(300, await_message);
    weft_profile *growth = must_start(WEFT_PROFILE_GOROUTINE);
    start_waiters(200, await_message);
    files[0] = must_write(WEFT_PROFILE_GOROUTINE);
    files[1] = must_stop(growth);
}

START_TEST(goroutines_are_counted_by_stack)
{
    run_on(1, pile_up, NULL);
    const Pprof__Profile *all = profile_read(files[0]), *growth = profile_read(files[1]);
    ck_assert_double_eq(profile_sum(all, "goroutine", NULL), 501);
    ck_assert_double_eq(profile_sum(all, "goroutine", "await_message"), 500);
    ck_assert_double_eq(profile_sum(all, "goroutine", "pile_up"), 1);
    ck_assert_double_eq(profile_sum(growth, "goroutine", "await_message"), 200);
    ck_assert_double_ge(
        profile_sum(profile_read(must_write(WEFT_PROFILE_THREADCREATE)), "threadcreate", NULL), 1);
}
END_TEST

static atomic_bool stop;

static void live_briefly(void *unused)
{
    (void)unused;
    weft_new_bytes(4096);
    weft_yield();
    weft_waitgroup_done(&group);
}

static void churn(void *unused)
{
    (void)unused;
    while (!stop)
        go_and_wait(&group, 200, live_briefly, NULL);
}

static void profile_amid_churn(void *unused)
{
    (void)unused;
    weft_set_block_profile_rate(1);
    must_go(churn, NULL);
    must_go(spin_until_set, &stop);
    weft_profile *cpu = must_start(WEFT_PROFILE_CPU);
    for (int i = 0; i < 12; i++)
        fclose(must_write(i % 3 ? WEFT_PROFILE_GOROUTINE : WEFT_PROFILE_HEAP));
    weft_profile_stop(cpu, NULL);
    files[0] = must_write(WEFT_PROFILE_GOROUTINE);
    stop = true;
}

START_TEST(goroutines_can_be_read_as_they_come_and_go)
{
    run_on(3, profile_amid_churn, NULL);
    const Pprof__Profile *profile = profile_read(files[0]);
    ck_assert_double_eq(profile_sum(profile, "goroutine", "spin_until_set"), 1);
    ck_assert_double_eq(profile_sum(profile, "goroutine", "churn"), 1);
}
END_TEST

enum { YIELDS = 10 * 1000 * 1000 };

static void yield_often(void *unused)
{
    (void)unused;
    for (int i = 0; i < YIELDS / 2; i++)
        weft_yield();
    weft_waitgroup_done(&group);
}

static void yield_and_measure(void *metrics)
{
    go_and_wait(&group, 2, yield_often, NULL);
    weft_gc();
    weft_read_metrics(metrics);
}

/* At the longest gap there are 2,400 samples, and 15% is seven standard deviations. */
START_TEST(latencies_are_estimated_from_a_sample)
{
    weft_metrics metrics;
    run_on(1, yield_and_measure, &metrics);
    double waits = 0;
    for (int i = 0; i < WEFT_LATENCY_BUCKETS; i++)
        waits += (double)metrics.latencies[i];
    ck_assert_double_eq_tol(waits, YIELDS, 0.15 * YIELDS);
    ck_assert_uint_gt(metrics.latency_total_ns, 0);
    ck_assert_uint_eq(metrics.goroutines_created, 3);
    ck_assert_uint_eq(metrics.procs, 1);
    ck_assert_uint_eq(metrics.memory.num_forced_gc, 1);
}
END_TEST

TEST_MAIN(an_interval_turns_the_block_profile_on_and_off, the_holder_answers_for_every_waiter,
          goroutines_are_counted_by_stack, goroutines_can_be_read_as_they_come_and_go,
          latencies_are_estimated_from_a_sample)
