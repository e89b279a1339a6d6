#include "tests/support/observe.h"

static _Atomic int running, peak, finished;

static weft_error *overlap(weft_context *context, void *unused)
{
    (void)unused;
    int now = ++running;
    if (now > peak)
        peak = now;
    weft_status status = weft_context_sleep(context, 100 * WEFT_MICROSECOND);
    running--;
    finished++;
    return weft_error_from(status);
}

static weft_error *fail_once_canceled(weft_context *context, void *unused)
{
    (void)unused;
    weft_chan_recv(weft_context_done(context), NULL);
    finished++;
    return weft_error_make(EPIPE, "second");
}

static weft_error *fail_now(weft_context *context, void *unused)
{
    (void)context, (void)unused;
    return weft_error_make(EIO, "first");
}

GOROUTINE_TEST(the_limit_holds_and_every_job_runs, 4)
{
    weft_errgroup *group = weft_errgroup_make(NULL, 3);
    for (int i = 0; i < 100; i++)
        EXPECT(weft_errgroup_go(group, overlap, NULL) == WEFT_OK);
    EXPECT(!weft_errgroup_wait(group));
    EXPECT(finished == 100 && peak <= 3);
    EXPECT(weft_context_status(weft_errgroup_context(group)) == WEFT_CANCELED);
    weft_errgroup_free(group);
}

GOROUTINE_TEST(the_first_error_cancels_the_rest_and_is_returned, 2)
{
    weft_errgroup *group = weft_errgroup_make(NULL, 0);
    for (int i = 0; i < 10; i++)
        weft_errgroup_go(group, fail_once_canceled, NULL);
    weft_errgroup_go(group, fail_now, NULL);
    weft_error *error = weft_errgroup_wait(group);
    EXPECT(finished == 10 && error == weft_context_cause(weft_errgroup_context(group)));
    weft_errgroup_free(group);
    EXPECT(weft_error_is(error, EIO));
    weft_error_free(error);
}

GOROUTINE_TEST(try_go_refuses_at_the_limit_and_free_stops_the_group, 1)
{
    weft_errgroup *group = weft_errgroup_make(NULL, 1);
    EXPECT(weft_errgroup_try_go(group, fail_once_canceled, NULL) == WEFT_OK);
    EXPECT(weft_errgroup_try_go(group, fail_now, NULL) == WEFT_WRONG_STATE);
    EXPECT(weft_context_status(weft_errgroup_context(group)) == WEFT_OK);
    weft_errgroup_free(group);
    EXPECT(finished == 1);
}

TEST_MAIN(the_limit_holds_and_every_job_runs, the_first_error_cancels_the_rest_and_is_returned,
          try_go_refuses_at_the_limit_and_free_stops_the_group)
