#include "analyzer/analysis/profile.h"
#include "tests/support/test.h"
#include "tests/support/trace_builder.h"

/* G1 is older than the trace and shows no stack until its wait for a P has been counted. */
static const char script[] = "weft\n"
                             "procs 1\n"
                             "10 0 GO_STATUS 1 0 runnable\n"
                             "110 0 GO_START 1 +\n"
                             "200 0 TASK_BEGIN 5 0 order main.main\n"
                             "300 0 GO_CREATE 2 main.idler main.main\n"
                             "400 0 GO_CREATE 3 main.locker main.main\n"
                             "500 0 GO_BLOCK sync 'sync.(*WaitGroup).Wait;main.main'\n"
                             "600 0 GO_START 2 +\n"
                             "700 0 GO_BLOCK 'chan receive' runtime.chanrecv1;main.idler\n"
                             "800 0 GO_START 3 +\n"
                             "1000 0 GO_BLOCK sync 'sync.(*Mutex).Lock;main.locker'\n"
                             "1700 0 GC_BEGIN + main.main\n"
                             "2000 0 GO_UNBLOCK 3 +\n"
                             "2050 0 STEAL 0 1 4 3 main.locker\n"
                             "2100 0 GO_START 3 +\n"
                             "2200 0 CPU_SAMPLE 0 3 main.spin;main.locker\n"
                             "3000 0 GO_DESTROY\n";

/* Over `copies` of the trace, the sum of the samples with this group (or any) and GC label. */
static struct profile_sample total(enum profile_kind kind, int copies, const char *group, int gc)
{
    struct symbols *symbols = symbols_new();
    g_autoptr(Profile) profile = profile_new(kind, symbols);
    symbols_unref(symbols);
    for (int i = 0; i < copies; i++) {
        g_autoptr(Input) input = input_open(
            trace_build_file(script), (struct input_options){.symbols = profile->symbols}, NULL);
        profile_subscribe(profile, input_trace(input));
        ck_assert(trace_run(input_trace(input), NULL));
    }
    struct profile_sample sum = {0};
    for (guint i = 0; i < profile->samples->len; i++) {
        struct profile_sample *sample = &g_array_index(profile->samples, struct profile_sample, i);
        if ((!group || strcmp(symbols_string(profile->symbols, sample->group), group) == 0) &&
            (gc < 0 || sample->during_gc == gc)) {
            sum.count += sample->count;
            sum.amount += sample->amount;
            sum.task += strcmp(symbols_string(profile->symbols, sample->task), "order") == 0;
        }
    }
    return sum;
}

START_TEST(contention_leaves_out_idling_that_sync_keeps)
{
    ck_assert_int_eq(total(PROFILE_SYNC, 1, NULL, -1).amount, 2500 + 2300 + 1000);
    ck_assert_int_eq(total(PROFILE_CONTENTION, 1, NULL, -1).amount, 1000);
}
END_TEST

START_TEST(a_wait_is_split_at_the_edge_of_marking_and_counted_once)
{
    ck_assert_int_eq(total(PROFILE_CONTENTION, 1, NULL, true).amount, 300);
    ck_assert_int_eq(total(PROFILE_CONTENTION, 1, NULL, -1).count, 1);
}
END_TEST

START_TEST(labels_hold_a_group_learnt_later_and_an_inherited_task)
{
    ck_assert_int_eq(total(PROFILE_SCHED, 1, "main.main", -1).amount, 100);
    ck_assert_int_eq(total(PROFILE_CPU, 1, "main.locker", true).task, 1);
}
END_TEST

START_TEST(wall_time_is_the_sum_of_all_lives)
{
    ck_assert_int_eq(total(PROFILE_WALL, 1, NULL, -1).amount, 3000 + 2700 + 2600);
    ck_assert_int_eq(total(PROFILE_GOROUTINE, 1, NULL, -1).count, 2);
}
END_TEST

START_TEST(files_merge_into_the_same_samples)
{
    struct profile_sample steals = total(PROFILE_STEAL, 3, "main.locker", -1);
    ck_assert(steals.count == 3 && steals.amount == 12 && steals.task == 1);
}
END_TEST

TEST_MAIN(contention_leaves_out_idling_that_sync_keeps,
          a_wait_is_split_at_the_edge_of_marking_and_counted_once,
          labels_hold_a_group_learnt_later_and_an_inherited_task, wall_time_is_the_sum_of_all_lives,
          files_merge_into_the_same_samples)
