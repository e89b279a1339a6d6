#include "tests/support/observe.h"

#include <signal.h>
#include <string.h>
#include <unistd.h>

static const int64_t hour = 3600 * WEFT_SECOND;
static weft_waitgroup group;

static void await_end(weft_context *context)
{
    EXPECT(!weft_chan_recv(weft_context_done(context), NULL));
}

static void free_all(weft_context **contexts)
{
    while (*contexts)
        weft_context_free(*contexts++);
}
#define FREE_ALL(...) free_all((weft_context *[]){__VA_ARGS__, NULL})

GOROUTINE_TEST(cancel_goes_down_with_its_cause_and_not_up, 1)
{
    weft_context *top = weft_context_make(NULL), *middle = weft_context_make(top);
    weft_context *leaf = weft_context_with_timeout(middle, hour), *aunt = weft_context_make(top);
    EXPECT(!weft_context_cause(leaf));
    weft_context_cancel(middle, weft_error_new("first"));
    weft_context_cancel(middle, weft_error_new("second"));
    weft_context *late = weft_context_make(middle);
    await_end(leaf);
    await_end(late);
    EXPECT(weft_context_status(leaf) == WEFT_CANCELED);
    EXPECT(strcmp(weft_error_text(weft_context_cause(leaf)), "first") == 0);
    EXPECT(weft_context_cause(late) == weft_context_cause(leaf));
    EXPECT(weft_context_status(top) == WEFT_OK && weft_context_status(aunt) == WEFT_OK);
    weft_context_cancel(top, NULL);
    EXPECT(weft_error_is(weft_context_cause(aunt), WEFT_CANCELED));
    FREE_ALL(top, middle, leaf, aunt, late);
}

GOROUTINE_TEST(the_root_never_ends, 1)
{
    weft_context_cancel(NULL, weft_error_new("ignored"));
    EXPECT(weft_context_status(NULL) == WEFT_OK && !weft_context_done(NULL));
    EXPECT(weft_context_deadline(NULL) == WEFT_NO_DEADLINE && !weft_context_value(NULL, &hour));
    EXPECT(weft_context_sleep(NULL, 1) == WEFT_OK);
}

GOROUTINE_TEST(a_timeout_ends_the_children_and_never_early, 2)
{
    weft_context *top = weft_context_with_timeout(NULL, 3 * WEFT_MILLISECOND);
    weft_context *child = weft_context_with_timeout(top, hour), *leaf = weft_context_make(child);
    EXPECT(weft_context_deadline(leaf) == weft_context_deadline(top));
    EXPECT(weft_context_sleep(leaf, hour) == WEFT_TIMED_OUT);
    EXPECT(weft_now() >= weft_context_deadline(top));
    EXPECT(weft_error_is(weft_context_cause(leaf), WEFT_TIMED_OUT));
    FREE_ALL(top, child, leaf);
}

GOROUTINE_TEST(extreme_deadlines, 1)
{
    weft_context *past = weft_context_with_deadline(NULL, INT64_MIN);
    weft_context *now = weft_context_with_timeout(NULL, 0);
    weft_context *never = weft_context_with_timeout(NULL, INT64_MAX);
    EXPECT(weft_context_status(past) == WEFT_TIMED_OUT);
    EXPECT(weft_context_status(now) == WEFT_TIMED_OUT);
    EXPECT(weft_context_sleep(never, WEFT_MILLISECOND) == WEFT_OK);
    FREE_ALL(past, now, never);
}

GOROUTINE_TEST(values_shadow_and_outlast_their_makers_share, 1)
{
    static int key, other, one, two;
    weft_context *top = weft_context_with_timeout(NULL, hour);
    weft_context *outer = weft_context_with_value(top, &key, &one);
    weft_context *inner = weft_context_with_value(outer, &key, &two);
    weft_context *detached = weft_context_without_cancel(inner), *leaf = weft_context_make(outer);
    FREE_ALL(outer, inner);
    EXPECT(weft_context_status(leaf) == WEFT_OK);
    weft_context_cancel(top, NULL);
    EXPECT(weft_context_status(leaf) == WEFT_CANCELED && weft_context_value(leaf, &key) == &one);
    EXPECT(weft_context_value(detached, &key) == &two && !weft_context_value(detached, &other));
    EXPECT(weft_context_status(detached) == WEFT_OK);
    EXPECT(weft_context_deadline(detached) == WEFT_NO_DEADLINE);
    FREE_ALL(top, detached, leaf);
}

GOROUTINE_TEST(a_very_deep_tree_needs_no_stack, 1)
{
    weft_context *top = weft_context_make(NULL), *leaf = weft_context_retain(top);
    for (int i = 0; i < 200000; i++) {
        weft_context *parent = leaf;
        leaf = weft_context_make(parent);
        weft_context_free(parent);
    }
    weft_context_cancel(top, NULL);
    EXPECT(weft_context_status(leaf) == WEFT_CANCELED);
    FREE_ALL(top, leaf);
}

/* Each round races makers, frees, timers and several cancels on one tree. */
static void churn_below(void *top)
{
    uint64_t random = test_seed() + weft_goroutine_id();
    weft_context *kept = weft_context_make(top), *leaf = weft_context_make(kept);
    for (int i = test_random(&random) % 200; i; i--) {
        weft_context *timed = weft_context_with_timeout(leaf, test_random(&random) % 20000);
        weft_context *child = weft_context_make(timed);
        if (i % 16 == 0)
            await_end(child);
        FREE_ALL(timed, child);
    }
    weft_context_cancel(top, weft_error_new("stop"));
    EXPECT(weft_context_status(leaf) == WEFT_CANCELED);
    FREE_ALL(kept, leaf);
    weft_waitgroup_done(&group);
}

GOROUTINE_TEST(every_racing_cancel_returns_with_the_whole_tree_ended, 4)
{
    for (int round = 0; round < 200; round++) {
        weft_context *top = weft_context_make(NULL);
        go_and_wait(&group, 6, churn_below, top);
        weft_context_free(top);
    }
}

static _Atomic int handled;

static void count_signal(int number)
{
    handled += number == SIGTERM;
}

GOROUTINE_TEST(a_signal_cancels_and_the_programs_handler_comes_back, 1)
{
    signal(SIGINT, SIG_DFL); /* Check has a handler that ends the test */
    signal(SIGTERM, count_signal);
    for (int round = 1; round <= 2; round++) {
        weft_context *one = weft_context_with_signals(NULL), *two = weft_context_with_signals(NULL);
        raise(round == 1 ? SIGTERM : SIGINT);
        await_end(one);
        await_end(two);
        EXPECT(strstr(weft_error_text(weft_context_cause(one)), round == 1 ? "SIGTERM" : "SIGINT"));
        EXPECT(handled == 1);
        weft_context *later = weft_context_with_signals(NULL);
        EXPECT(weft_context_sleep(later, WEFT_MILLISECOND) == WEFT_OK);
        FREE_ALL(one, two, later);
    }
    /* The last share may be the delivering goroutine's. */
    for (struct sigaction now = {0}; now.sa_handler != count_signal; weft_sleep(WEFT_MILLISECOND))
        sigaction(SIGTERM, NULL, &now);
}

static void signal_later(int number)
{
    (void)number;
    kill(getpid(), SIGTERM);
}

GOROUTINE_TEST(awaiting_a_signal_is_no_deadlock, 2)
{
    signal(SIGTERM, SIG_DFL);
    weft_context *context = weft_context_with_signals(NULL);
    signal(SIGALRM, signal_later);
    ualarm(700000, 0); /* time for the check to run more than once */
    await_end(context);
    weft_context_free(context);
}

TEST_MAIN(cancel_goes_down_with_its_cause_and_not_up, the_root_never_ends,
          a_timeout_ends_the_children_and_never_early, extreme_deadlines,
          values_shadow_and_outlast_their_makers_share, a_very_deep_tree_needs_no_stack,
          every_racing_cancel_returns_with_the_whole_tree_ended,
          a_signal_cancels_and_the_programs_handler_comes_back, awaiting_a_signal_is_no_deadlock)
