/* Goroutines reset and stop one timer while it fires. Each start ends in one firing or one stop. */
#include "tests/support/run.h"

enum { MEDDLERS = 4, STEPS = 5000 };

static weft_timer *timer;
static weft_waitgroup meddling;
static _Atomic long starts = 1, stops, firings;

static void count_firing(void *unused)
{
    (void)unused;
    firings++;
}

static void meddle(void *index)
{
    uint64_t random = test_seed() * MEDDLERS + (uintptr_t)index;
    for (int i = 0; i < STEPS; i++) {
        uint64_t choice = test_random(&random);
        if (choice % 16 == 0)
            stops += weft_timer_stop(timer);
        else
            starts += !weft_timer_reset(timer, (int64_t)(choice / 16 % 300));
        if (choice / 8192 % 2)
            weft_yield();
    }
    weft_waitgroup_done(&meddling);
}

static void meddle_together(void *unused)
{
    (void)unused;
    size_t alone = weft_goroutine_count();
    timer = weft_after(0, count_firing, NULL);
    weft_waitgroup_add(&meddling, MEDDLERS);
    for (uintptr_t i = 0; i < MEDDLERS; i++)
        if (weft_go(meddle, (void *)i) != WEFT_OK)
            abort();
    weft_waitgroup_wait(&meddling);
    stops += weft_timer_stop(timer);
    weft_timer_free(timer);
    while (weft_goroutine_count() > alone)
        weft_yield();
}

START_TEST(every_start_fires_once_unless_stopped)
{
    run_on(0, meddle_together, NULL);
    ck_assert_int_gt(firings, 0);
    ck_assert_int_eq(starts, firings + stops);
}
END_TEST

TEST_MAIN(every_start_fires_once_unless_stopped)
