#include "tests/support/run.h"

static weft_mutex mutex;
static weft_waitgroup group, gate;
static long total;
static _Atomic int passed;

static void add_under_lock(void *unused)
{
    (void)unused;
    for (int i = 0; i < 2000; i++) {
        weft_mutex_lock(&mutex);
        long before = total;
        if (i % 64 == 0)
            weft_yield();
        total = before + 1;
        weft_mutex_unlock(&mutex);
    }
    weft_waitgroup_done(&group);
}

static void sixteen_adders(void *unused)
{
    (void)unused;
    go_and_wait(&group, 16, add_under_lock, NULL);
}

START_TEST(mutex_excludes)
{
    run_on(4, sixteen_adders, NULL);
    ck_assert_int_eq(total, 32000);
}
END_TEST

START_TEST(try_lock_fails_only_while_locked)
{
    ck_assert(weft_mutex_try_lock(&mutex));
    ck_assert(!weft_mutex_try_lock(&mutex));
    weft_mutex_unlock(&mutex);
    ck_assert(weft_mutex_try_lock(&mutex));
}
END_TEST

/* Never lets another goroutine run while the mutex is free. */
static void relock_at_once(void *unused)
{
    (void)unused;
    for (weft_mutex_lock(&mutex);; weft_mutex_lock(&mutex)) {
        total++;
        weft_sleep(500 * WEFT_MICROSECOND);
        weft_mutex_unlock(&mutex);
    }
}

static void compete_with_greedy(void *rounds_lost)
{
    must_go(relock_at_once, NULL);
    weft_mutex_lock(&mutex);
    for (int i = 0; i < 10; i++) {
        weft_mutex_unlock(&mutex);
        weft_yield();
        weft_mutex_lock(&mutex);
    }
    *(long *)rounds_lost = total;
}

START_TEST(starving_waiter_is_handed_the_mutex)
{
    long rounds_lost;
    run_on(1, compete_with_greedy, &rounds_lost);
    /* A round takes at least 0.5 ms, so few pass before a wait is 1 ms old. */
    ck_assert_int_le(rounds_lost, 11 * 6);
}
END_TEST

static void pass_gate(void *unused)
{
    (void)unused;
    weft_waitgroup_wait(&gate);
    passed++;
    weft_waitgroup_done(&group);
}

static void open_gate_twice(void *too_soon)
{
    for (int round = 0; round < 2; round++) {
        weft_waitgroup_add(&gate, 2);
        weft_waitgroup_add(&group, 10);
        for (int i = 0; i < 10; i++)
            must_go(pass_gate, NULL);
        weft_waitgroup_done(&gate);
        weft_sleep(2 * WEFT_MILLISECOND);
        *(int *)too_soon += passed - 10 * round;
        weft_waitgroup_done(&gate);
        weft_waitgroup_wait(&group);
    }
}

START_TEST(wait_group_wakes_every_waiter_at_zero_and_can_be_reused)
{
    int too_soon = 0;
    run_on(3, open_gate_twice, &too_soon);
    ck_assert_int_eq(too_soon, 0);
    ck_assert_int_eq(passed, 20);
}
END_TEST

TEST_MAIN(mutex_excludes, try_lock_fails_only_while_locked, starving_waiter_is_handed_the_mutex,
          wait_group_wakes_every_waiter_at_zero_and_can_be_reused)
