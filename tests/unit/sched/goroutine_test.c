/* The calls of <weft/sched.h>. */
#include "tests/support/run.h"

#include <pthread.h>
#include <stdio.h>
#include <string.h>
#include <sys/syscall.h>
#include <unistd.h>

static weft_waitgroup group;
static _Atomic int wrong, count;

static void do_nothing(void *unused)
{
    (void)unused;
}

START_TEST(runtime_runs_once)
{
    run_on(0, do_nothing, NULL);
    ck_assert_int_eq(weft_run(do_nothing, NULL), WEFT_WRONG_STATE);
    ck_assert_int_eq(weft_go(do_nothing, NULL), WEFT_WRONG_STATE);
}
END_TEST

static void double_each(void *arg)
{
    weft_chan **channels = arg;
    for (int n; weft_chan_recv(channels[0], &n);)
        weft_chan_send(channels[1], &(int){2 * n});
}

START_TEST(channels_can_be_filled_before_and_drained_after)
{
    weft_chan *channels[] = {weft_chan_make(sizeof(int), 1), weft_chan_make(sizeof(int), 1)};
    weft_chan_send(channels[0], &(int){21});
    weft_chan_close(channels[0]);
    run_on(0, double_each, channels);
    int n = 0;
    ck_assert(weft_chan_recv(channels[1], &n));
    ck_assert_int_eq(n, 42);
    weft_chan_free(channels[0]);
    weft_chan_free(channels[1]);
}
END_TEST

static FILE *sink;

static void churn_libc(void *unused)
{
    (void)unused;
    for (count++;;) {
        void *volatile block = malloc(5000);
        fprintf(sink, "%p %f\n", block, 1.5);
        free(block);
    }
}

static void leave_churners_running(void *unused)
{
    (void)unused;
    for (int i = 0; i < 6; i++)
        must_go(churn_libc, NULL);
    while (count < 6)
        weft_sleep(WEFT_MILLISECOND);
}

START_TEST(goroutines_left_behind_hold_no_lock_of_libc)
{
    sink = fopen("/dev/null", "w");
    run_on(3, leave_churners_running, NULL);
    ck_assert_int_eq(fprintf(sink, "last"), 4);
}
END_TEST

static void carry_errno(void *unused)
{
    (void)unused;
    int own = (int)weft_goroutine_id();
    for (int i = 0; i < 300; i++) {
        errno = own;
        i % 50 ? weft_yield() : weft_sleep(1000);
        wrong += errno != own;
    }
    count++;
    weft_waitgroup_done(&group);
}

static void twenty_errnos(void *unused)
{
    (void)unused;
    go_and_wait(&group, 20, carry_errno, NULL);
}

START_TEST(errno_follows_the_goroutine)
{
    run_on(4, twenty_errnos, NULL);
    ck_assert_int_eq(count, 20);
    ck_assert_int_eq(wrong, 0);
}
END_TEST

static _Thread_local volatile uint64_t owner;

static void stay_on_thread(void *unused)
{
    (void)unused;
    uint64_t id = weft_goroutine_id();
    weft_lock_thread();
    long thread = syscall(SYS_gettid);
    wrong += owner != 0;
    owner = id;
    for (int i = 0; i < 50; i++) {
        i % 2 ? weft_yield() : weft_sleep(1000);
        wrong += syscall(SYS_gettid) != thread || owner != id;
    }
    if (id % 2) { /* the rest end locked, so their marks must never be seen again */
        owner = 0;
        weft_unlock_thread();
    }
    count++;
    weft_waitgroup_done(&group);
}

static void rounds_of_locked(void *unused)
{
    (void)unused;
    for (int round = 0; round < 3; round++)
        go_and_wait(&group, 6, stay_on_thread, NULL);
}

START_TEST(locked_goroutine_has_its_thread_to_itself)
{
    run_on(2, rounds_of_locked, NULL);
    ck_assert_int_eq(count, 18);
    ck_assert_int_eq(wrong, 0);
}
END_TEST

static void release_value(void *value)
{
    free(value);
    count++;
    weft_waitgroup_done(&group);
}

static void use_local(void *unused)
{
    (void)unused;
    static const weft_local key = {release_value}, other = {NULL};
    void *value = malloc(1);
    wrong += weft_local_get(&key) != NULL;
    wrong += weft_local_set(&key, value) != WEFT_OK || weft_local_set(&other, &count) != WEFT_OK;
    weft_sleep(1000);
    wrong += weft_local_get(&key) != value || weft_local_get(&other) != &count;
}

static void fifty_locals(void *unused)
{
    (void)unused;
    go_and_wait(&group, 50, use_local, NULL);
}

START_TEST(local_storage_is_private_and_destroyed)
{
    run_on(3, fifty_locals, NULL);
    ck_assert_int_eq(count, 50);
    ck_assert_int_eq(wrong, 0);
}
END_TEST

static void wait_for_close(void *gate)
{
    weft_chan_recv(gate, NULL);
}

static void count_goroutines(void *arg)
{
    size_t *counts = arg;
    weft_chan *gate = weft_chan_make(0, 0);
    counts[0] = weft_goroutine_count();
    for (int i = 0; i < 10; i++)
        must_go(wait_for_close, gate);
    counts[1] = weft_goroutine_count();
    weft_chan_close(gate);
    while (weft_goroutine_count() > 1)
        weft_yield();
    weft_chan_free(gate);
}

START_TEST(goroutines_are_counted)
{
    size_t counts[2];
    run_on(2, count_goroutines, counts);
    ck_assert_uint_eq(counts[0], 1);
    ck_assert_uint_eq(counts[1], 11);
}
END_TEST

static void fill_stack(void *bytes)
{
    char frame[(size_t)bytes];
    memset(frame, 1, sizeof frame);
    weft_yield();
    count += *(volatile char *)frame;
    weft_waitgroup_done(&group);
}

static void start_sized(void *too_large)
{
    weft_waitgroup_add(&group, 6);
    for (int i = 0; i < 3; i++) {
        wrong += weft_go_sized(fill_stack, (void *)(3 << 20), 4 << 20) != WEFT_OK;
        wrong += weft_go_sized(fill_stack, (void *)1000, 1) != WEFT_OK;
    }
    *(weft_status *)too_large = weft_go_sized(fill_stack, NULL, SIZE_MAX);
    weft_waitgroup_wait(&group);
}

START_TEST(stack_size_can_be_chosen)
{
    weft_status too_large;
    run_on(2, start_sized, &too_large);
    ck_assert_int_eq(count, 6);
    ck_assert_int_eq(wrong, 0);
    ck_assert_int_eq(too_large, WEFT_INVALID);
}
END_TEST

static void meet_at_four(void *unused)
{
    (void)unused;
    for (count++; count < 4;)
        ;
    weft_waitgroup_done(&group);
}

static void grow_then_shrink(void *arg)
{
    int *before = arg;
    before[0] = weft_maxprocs(4);
    go_and_wait(&group, 4, meet_at_four, NULL); /* needs all four: nothing is preempted */
    weft_timer *timer = weft_timer_make(20 * WEFT_MILLISECOND);
    before[1] = weft_maxprocs(1);
    weft_chan_recv(weft_timer_chan(timer), NULL);
    weft_timer_free(timer);
    before[2] = weft_maxprocs(0);
}

START_TEST(number_of_ps_can_change_while_running)
{
    setenv("GODEBUG", "asyncpreemptoff=1", 1);
    int before[3];
    run_on(2, grow_then_shrink, before);
    ck_assert_mem_eq(before, ((int[]){2, 4, 1}), sizeof before);
}
END_TEST

static void *use_from_plain_thread(void *arg)
{
    weft_chan **channels = arg;
    must_go(double_each, channels);
    for (int i = 0, n; i < 200; i++) {
        weft_chan_send(channels[0], &i);
        wrong += !weft_chan_recv(channels[1], &n) || n != 2 * i;
        count++;
    }
    weft_sleep(1000);
    weft_chan_close(channels[0]);
    weft_waitgroup_done(&group);
    return NULL;
}

static void wait_for_group(void *unused)
{
    (void)unused;
    weft_waitgroup_wait(&group);
}

START_TEST(plain_thread_starts_goroutines_and_uses_channels)
{
    weft_chan *channels[] = {weft_chan_make(sizeof(int), 0), weft_chan_make(sizeof(int), 0)};
    pthread_t thread;
    weft_waitgroup_add(&group, 1);
    ck_assert_int_eq(pthread_create(&thread, NULL, use_from_plain_thread, channels), 0);
    run_on(1, wait_for_group, NULL);
    pthread_join(thread, NULL);
    ck_assert_int_eq(count, 200);
    ck_assert_int_eq(wrong, 0);
    weft_chan_free(channels[0]);
    weft_chan_free(channels[1]);
}
END_TEST

TEST_MAIN(runtime_runs_once, channels_can_be_filled_before_and_drained_after,
          goroutines_left_behind_hold_no_lock_of_libc, errno_follows_the_goroutine,
          locked_goroutine_has_its_thread_to_itself, local_storage_is_private_and_destroyed,
          goroutines_are_counted, stack_size_can_be_chosen, number_of_ps_can_change_while_running,
          plain_thread_starts_goroutines_and_uses_channels)
