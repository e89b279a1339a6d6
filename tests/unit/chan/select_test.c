#include "tests/support/run.h"

enum { DRAWS = 30000, MANY = 300 };

static int seen[6];
static weft_chan *channels[MANY];

static void draw_among_three_ready(void *unused)
{
    (void)unused;
    weft_case cases[5];
    for (int i = 0; i < 5; i++)
        cases[i] = weft_case_recv(channels[i] = weft_chan_make(0, 0), NULL);
    weft_chan_close(channels[0]);
    weft_chan_close(channels[1]);
    weft_chan_close(channels[4]);
    for (int i = 0; i < DRAWS; i++)
        seen[weft_select(cases, 5)]++;
}

START_TEST(choice_among_ready_cases_is_uniform)
{
    run_on(1, draw_among_three_ready, NULL);
    ck_assert_int_eq(seen[2] + seen[3], 0);
    /* One standard deviation is 82. */
    ck_assert_int_le(abs(seen[0] - DRAWS / 3), 700);
    ck_assert_int_le(abs(seen[1] - DRAWS / 3), 700);
    ck_assert_int_le(abs(seen[4] - DRAWS / 3), 700);
}
END_TEST

static void try_each_way(void *unused)
{
    (void)unused;
    weft_chan *ch = channels[0] = weft_chan_make(sizeof(int), 1);
    weft_case cases[] = {weft_case_recv(NULL, NULL), weft_case_recv(ch, &seen[5]),
                         weft_case_send(ch, &(int){9})};
    seen[0] = weft_select_try(cases, 2);
    seen[1] = weft_select_try(cases, 3);
    seen[2] = weft_select_try(cases, 3);
    seen[3] = cases[1].ok;
    seen[4] = weft_select_try(NULL, 0);
}

START_TEST(default_is_taken_only_if_nothing_is_ready)
{
    run_on(1, try_each_way, NULL);
    ck_assert_mem_eq(seen, ((int[]){WEFT_SELECT_NONE, 2, 1, true, WEFT_SELECT_NONE, 9}),
                     sizeof seen);
}
END_TEST

static void select_with_itself(void *waited)
{
    weft_chan *ch = channels[0] = weft_chan_make(0, 0);
    weft_case cases[] = {weft_case_recv(ch, NULL), weft_case_send(ch, NULL)};
    int64_t began = weft_now();
    seen[0] = weft_select_for(cases, 2, 3 * WEFT_MILLISECOND);
    *(int64_t *)waited = weft_now() - began;
    seen[1] = weft_select_try(cases, 1);
}

START_TEST(select_cannot_meet_itself_and_times_out)
{
    int64_t waited;
    run_on(2, select_with_itself, &waited);
    ck_assert_int_eq(seen[0], WEFT_SELECT_NONE);
    ck_assert_int_ge(waited, 3 * WEFT_MILLISECOND);
    ck_assert_int_eq(seen[1], WEFT_SELECT_NONE); /* it left no waiter behind */
}
END_TEST

static void send_then_close(void *unused)
{
    (void)unused;
    weft_sleep(WEFT_MILLISECOND);
    weft_chan_send(channels[217], &(int){5});
    weft_sleep(WEFT_MILLISECOND);
    weft_chan_close(channels[3]);
}

static void wait_on_many(void *unused)
{
    (void)unused;
    static weft_case cases[MANY];
    int value = 0;
    for (int i = 0; i < MANY; i++)
        cases[i] = weft_case_recv(channels[i] = weft_chan_make(sizeof(int), 0), &value);
    must_go(send_then_close, NULL);
    for (int *result = seen; result < seen + 6; result += 3) {
        result[0] = weft_select_for(cases, MANY, 1000 * WEFT_SECOND);
        result[1] = cases[result[0]].ok;
        result[2] = value;
    }
}

START_TEST(parked_select_is_woken_by_a_send_or_a_close)
{
    run_on(2, wait_on_many, NULL);
    ck_assert_mem_eq(seen, ((int[]){217, true, 5, 3, false, 0}), sizeof seen);
}
END_TEST

TEST_MAIN(choice_among_ready_cases_is_uniform, default_is_taken_only_if_nothing_is_ready,
          select_cannot_meet_itself_and_times_out, parked_select_is_woken_by_a_send_or_a_close)
