#include "formats/pacer.h"
#include "tests/support/test.h"

#define MIB(n) ((uint64_t)(n) << 20)

START_TEST(gogc_is_read_as_go_spells_it)
{
    uint64_t gogc = 7;
    const char *malformed[] = {"", "-", "OFF", "100%", "1.5", " 100", "2147483648", "0x10"};
    for (size_t i = 0; i < sizeof malformed / sizeof malformed[0]; i++)
        ck_assert_msg(!pacer_parse_gogc(malformed[i], &gogc), "took '%s'", malformed[i]);
    ck_assert_uint_eq(gogc, 7);
    ck_assert(pacer_parse_gogc("250", &gogc) && gogc == 250);
    ck_assert(pacer_parse_gogc("off", &gogc) && gogc == PACER_OFF);
    ck_assert(pacer_parse_gogc("0", &gogc) && gogc == 0);
    ck_assert(pacer_parse_gogc("-1", &gogc) && gogc == PACER_OFF);
}
END_TEST

START_TEST(limits_are_read_as_go_spells_them)
{
    uint64_t limit = 7;
    const char *malformed[] = {"", "MiB", "1GB", "1G", "1.5GiB", "-1", "1 MiB", "8388608TiB"};
    for (size_t i = 0; i < sizeof malformed / sizeof malformed[0]; i++)
        ck_assert_msg(!pacer_parse_limit(malformed[i], &limit), "took '%s'", malformed[i]);
    ck_assert_uint_eq(limit, 7);
    ck_assert(pacer_parse_limit("4096", &limit) && limit == 4096);
    ck_assert(pacer_parse_limit("12B", &limit) && limit == 12);
    ck_assert(pacer_parse_limit("2GiB", &limit) && limit == MIB(2048));
    ck_assert(pacer_parse_limit("off", &limit) && limit == PACER_OFF);
}
END_TEST

START_TEST(the_goal_counts_roots_and_has_a_floor)
{
    struct pacer_heap heap = {.live_bytes = MIB(8), .root_bytes = MIB(2)};
    ck_assert_uint_eq(pacer_gogc_goal(100, heap), MIB(18));
    ck_assert_uint_eq(pacer_gogc_goal(50, heap), MIB(13));
    ck_assert_uint_eq(pacer_gogc_goal(400, (struct pacer_heap){0}), MIB(16));
    heap.live_bytes = UINT64_MAX / 4;
    ck_assert_uint_eq(pacer_gogc_goal(INT32_MAX, heap), PACER_OFF);
}
END_TEST

START_TEST(a_limit_leaves_headroom_but_never_cuts_into_the_live_heap)
{
    struct pacer_heap heap = {.live_bytes = MIB(60), .non_heap_bytes = MIB(10)};
    ck_assert_uint_eq(pacer_goal((struct pacer_settings){100, MIB(110)}, heap), MIB(97));
    ck_assert_uint_eq(pacer_goal((struct pacer_settings){100, MIB(500)}, heap), MIB(120));
    ck_assert_uint_eq(pacer_goal((struct pacer_settings){100, MIB(5)}, heap), MIB(60));
    ck_assert_uint_eq(pacer_goal((struct pacer_settings){PACER_OFF, PACER_OFF}, heap), PACER_OFF);
}
END_TEST

START_TEST(the_trigger_stays_within_its_bounds)
{
    ck_assert_uint_eq(pacer_trigger(MIB(128), MIB(64), MIB(10)), MIB(118));
    ck_assert_uint_eq(pacer_trigger(MIB(128), MIB(64), PACER_OFF), MIB(109));
    ck_assert_uint_eq(pacer_trigger(MIB(128), MIB(64), 0), MIB(125));
    ck_assert_uint_eq(pacer_trigger(MIB(2048), MIB(1024), 0), MIB(2044));
    ck_assert_uint_eq(pacer_trigger(MIB(64), MIB(64), MIB(1)), MIB(64));
}
END_TEST

START_TEST(a_cycle_that_needed_no_help_gets_the_same_runway_again)
{
    double ratio = pacer_cons_mark(MIB(6), MIB(40), PACER_BACKGROUND_SHARE, 0);
    ck_assert_double_eq_tol((double)pacer_runway(ratio, MIB(40)), (double)MIB(6), 2);
}
END_TEST

START_TEST(a_burst_is_remembered_for_a_few_cycles)
{
    struct pacer_history history = {0};
    ck_assert_double_eq(pacer_remember(&history, 9), 9);
    for (int i = 1; i < PACER_HISTORY; i++)
        ck_assert_double_eq(pacer_remember(&history, 1), 9);
    ck_assert_double_eq(pacer_remember(&history, 1), 1);
}
END_TEST

TEST_MAIN(gogc_is_read_as_go_spells_it, limits_are_read_as_go_spells_them,
          the_goal_counts_roots_and_has_a_floor,
          a_limit_leaves_headroom_but_never_cuts_into_the_live_heap,
          the_trigger_stays_within_its_bounds,
          a_cycle_that_needed_no_help_gets_the_same_runway_again,
          a_burst_is_remembered_for_a_few_cycles)
