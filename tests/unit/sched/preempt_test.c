/* Getting a P back from a goroutine that computes or blocks. A test that does not get it hangs. */
#include "runtime/sched/internal.h"
#include "tests/support/run.h"

#include <pthread.h>
#include <sys/syscall.h>
#include <unistd.h>

static atomic_bool stop;
static weft_waitgroup group;

static void sleep_beside_hogs(void *wakes)
{
    for (int i = 0; i < 3; i++)
        must_go(spin_until_set, &stop);
    for (; *(int *)wakes < 5; ++*(int *)wakes)
        weft_sleep(WEFT_MILLISECOND);
}

START_TEST(loop_with_no_calls_is_preempted)
{
    int wakes = 0;
    run_on(1, sleep_beside_hogs, &wakes);
    ck_assert_int_eq(wakes, 5);
    ck_assert_uint_ge(sched.ps[0].preemptions, 1);
}
END_TEST

static _Thread_local volatile uint64_t mark;
static _Atomic int arrived, disturbed;

static void hold_thread_state(void *unused)
{
    (void)unused;
    uint64_t id = weft_goroutine_id();
    long thread = syscall(SYS_gettid);
    mark = id;
    errno = (int)id;
    for (arrived++; arrived < 4;)
        ;
    disturbed += mark != id || errno != (int)id || syscall(SYS_gettid) != thread;
    weft_waitgroup_done(&group);
}

static void four_holders(void *unused)
{
    (void)unused;
    go_and_wait(&group, 4, hold_thread_state, NULL);
}

START_TEST(preempted_goroutine_keeps_its_thread)
{
    run_on(1, four_holders, NULL);
    ck_assert_int_eq(arrived, 4);
    ck_assert_int_eq(disturbed, 0);
}
END_TEST

static pthread_mutex_t held = PTHREAD_MUTEX_INITIALIZER;

static void block_in_libc(void *bracket)
{
    arrived++;
    if (bracket)
        weft_blocking_begin();
    pthread_mutex_lock(&held);
    pthread_mutex_unlock(&held);
    if (bracket)
        weft_blocking_end();
    weft_waitgroup_done(&group);
}

static void *hold_until_all_blocked(void *locked)
{
    pthread_mutex_lock(&held);
    *(atomic_bool *)locked = true;
    while (arrived < 8)
        usleep(1000);
    pthread_mutex_unlock(&held);
    return NULL;
}

static void eight_blockers(void *bracket)
{
    go_and_wait(&group, 8, block_in_libc, bracket);
}

static void check_blocked_threads_lose_their_p(bool bracket)
{
    pthread_t holder;
    atomic_bool locked = false;
    ck_assert_int_eq(pthread_create(&holder, NULL, hold_until_all_blocked, &locked), 0);
    spin_until_set(&locked);
    run_on(1, eight_blockers, bracket ? &held : NULL);
    pthread_join(holder, NULL);
    ck_assert_int_eq(arrived, 8);
}

START_TEST(thread_blocked_with_no_bracket_loses_its_p)
{
    check_blocked_threads_lose_their_p(false);
}
END_TEST

START_TEST(thread_blocked_in_a_bracket_loses_its_p)
{
    check_blocked_threads_lose_their_p(true);
}
END_TEST

static void loop_with_safepoints(void *unused)
{
    (void)unused;
    while (!stop)
        weft_safepoint();
}

static void compute_past_three_slices(void *ran_meanwhile)
{
    weft_waitgroup_add(&group, 1);
    weft_yield(); /* begins a fresh slice */
    struct m *m = runtime_enter();
    sched_spawn(m, block_in_libc, NULL, 0);
    m_settled(m, M_PREEMPT);
    store_release(&m->in_runtime, 0);
    for (int64_t end = os_thread_cpu_time(m->id) + 3 * (int64_t)TIME_SLICE;
         os_thread_cpu_time(m->id) < end;)
        ;
    *(int *)ran_meanwhile = arrived;
    must_go(loop_with_safepoints, NULL);
    weft_sleep(WEFT_MILLISECOND);
    weft_waitgroup_wait(&group);
}

START_TEST(cooperative_mode_switches_only_at_calls)
{
    setenv("GODEBUG", "asyncpreemptoff=1", 1);
    int ran_meanwhile = -1;
    run_on(1, compute_past_three_slices, &ran_meanwhile);
    ck_assert_int_eq(ran_meanwhile, 0);
    ck_assert_int_eq(arrived, 1);
}
END_TEST

static void burn_two_slices(void *most_threads)
{
    int thread = os_thread_id();
    for (int64_t end = os_thread_cpu_time(thread) + 2 * (int64_t)TIME_SLICE;
         os_thread_cpu_time(thread) < end;)
        if (threads_count() > *(_Atomic int *)most_threads)
            *(_Atomic int *)most_threads = threads_count();
    arrived++;
    weft_waitgroup_done(&group);
}

static void twelve_burners(void *most_threads)
{
    go_and_wait(&group, 12, burn_two_slices, most_threads);
}

START_TEST(thread_limit_puts_preemption_off)
{
    ck_assert_int_eq(weft_max_threads(3), 10000);
    _Atomic int most_threads = 0;
    run_on(1, twelve_burners, &most_threads);
    ck_assert_int_eq(arrived, 12);
    ck_assert_int_le(most_threads, 3);
}
END_TEST

static void outlive_spare_threads(void *most_threads)
{
    twelve_burners(most_threads);
    while (threads_count() > 3)
        weft_sleep(100 * WEFT_MILLISECOND);
}

START_TEST(spare_threads_go_away)
{
    _Atomic int most_threads = 0;
    run_on(1, outlive_spare_threads, &most_threads);
    ck_assert_int_gt(most_threads, 3);
}
END_TEST

TEST_MAIN(loop_with_no_calls_is_preempted, preempted_goroutine_keeps_its_thread,
          thread_blocked_with_no_bracket_loses_its_p, thread_blocked_in_a_bracket_loses_its_p,
          cooperative_mode_switches_only_at_calls, thread_limit_puts_preemption_off,
          spare_threads_go_away)
