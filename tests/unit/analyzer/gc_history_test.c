#include "analyzer/analysis/timeline.h"
#include "analyzer/analysis/tune/tuning.h"
#include "tests/support/test.h"
#include "tests/support/trace_builder.h"

/* One cycle on two Ps. Goroutine 1 assists, parks in the assist, and finishes it later; goroutine 2
 * marks in the background and stops the world without leaving its P. */
static const char script[] = "weft\n"
                             "procs 2\n"
                             "10 0 GO_CREATE 1 main.work main.main\n"
                             "20 0 GO_CREATE 2 runtime.gcBgMarkWorker main.main\n"
                             "30 0 GO_START 1 +\n"
                             "40 0 GC_SETTINGS 150 900000000\n"
                             "50 0 HEAP_GOAL 12000000\n"
                             "60 0 HEAP_ALLOC 3000000\n"
                             "900 0 HEAP_ALLOC 10000000\n"
                             "990 0 GC_BEGIN + runtime.gcStart;runtime.mallocgc;main.work\n"
                             "1000 0 STW_BEGIN 'GC sweep termination' -\n"
                             "1100 0 STW_END\n"
                             "1200 1 GO_START 2 +\n"
                             "1210 1 GO_LABEL 'GC (dedicated)'\n"
                             "2000 0 ASSIST_BEGIN runtime.mallocgc;main.decode;main.work\n"
                             "2300 0 GO_BLOCK 'GC mark assist wait for work' -\n"
                             "3000 1 GO_UNBLOCK 1 + -\n"
                             "3100 0 GO_START 1 +\n"
                             "3150 0 ASSIST_END\n"
                             "3200 0 STEAL 0 1 4 1 -\n"
                             "4000 0 HEAP_ALLOC 11000000\n"
                             "5200 1 STW_BEGIN 'GC mark termination' -\n"
                             "5250 1 HEAP_ALLOC 6000000\n"
                             "5300 1 GC_END +\n"
                             "5350 1 GC_CYCLE 1 0 6000000 4096 70000\n"
                             "5400 1 STW_END\n"
                             "5500 1 GO_BLOCK 'system goroutine wait' -\n"
                             "9000 0 HEAP_ALLOC 8000000\n";

static struct input *open_script(void)
{
    return input_open(trace_build_file(script), (struct input_options){0}, NULL);
}

START_TEST(a_trace_gives_the_figures_of_a_gctrace_line)
{
    g_autoptr(Input) input = open_script();
    g_autoptr(GcHistory) history = gc_history_read(input, WHOLE_TRACE, NULL);
    ck_assert_uint_eq(history->cycles->len, 1);
    const struct gc_cycle *cycle = &g_array_index(history->cycles, struct gc_cycle, 0);
    ck_assert_int_eq(cycle->line.first_pause_ns, 100);
    ck_assert_int_eq(cycle->line.mark_ns, 4100);
    ck_assert_int_eq(cycle->line.last_pause_ns, 200);
    ck_assert_int_eq(cycle->line.pause_cpu_ns, 600);
    ck_assert_int_eq(cycle->line.assist_cpu_ns, 350);
    ck_assert_int_eq(cycle->line.background_cpu_ns, 4000);
    ck_assert_uint_eq(cycle->line.start_bytes, 10000000);
    ck_assert_uint_eq(cycle->line.end_bytes, 11000000);
    ck_assert_uint_eq(cycle->line.live_bytes, 6000000);
    ck_assert_uint_eq(cycle->line.goal_bytes, 12000000);
    ck_assert_uint_eq(cycle->line.root_bytes, 4096);
    ck_assert_uint_eq(cycle->non_heap_bytes, 70000);

    const struct assist_payer *payer =
        &g_array_index(history->traced.payers, struct assist_payer, 0);
    ck_assert_uint_eq(history->traced.payers->len, 1);
    ck_assert_int_eq(payer->ns, 1150);
    ck_assert_str_eq(symbols_function(history->trace->symbols, payer->stack, 1), "main.decode");
}
END_TEST

START_TEST(a_pause_that_finds_marking_unfinished_counts_too)
{
    g_autoptr(GString) longer = g_string_new(script);
    g_string_replace(longer, "5200 1 ",
                     "4100 0 STW_BEGIN 'GC mark termination' -\n4500 0 STW_END\n5200 1 ", 1);
    g_autoptr(Input) input =
        input_open(trace_build_file(longer->str), (struct input_options){0}, NULL);
    g_autoptr(GcHistory) history = gc_history_read(input, WHOLE_TRACE, NULL);
    ck_assert_int_eq(history->totals.pauses.total, 700);
    ck_assert_int_eq(history->totals.pauses.max, 400);
    ck_assert_int_eq(history->totals.pause_cpu_ns, 1400);
}
END_TEST

START_TEST(a_weft_trace_states_its_settings_and_all_its_allocation)
{
    g_autoptr(Input) input = open_script();
    g_autoptr(GcHistory) history = gc_history_read(input, WHOLE_TRACE, NULL);
    g_autoptr(Tuning) tuning = tuning_new(history, &(struct tuning_request){0});
    ck_assert(settings_equal(tuning->current.settings, (struct pacer_settings){150, 900000000}));
    ck_assert(!tuning->recorded->inferred && !tuning->limit_bound);
    ck_assert_double_eq(tuning->predictor.workload.allocated_bytes, 10000000);
    ck_assert_int_eq(tuning->kind, VERDICT_TOO_LITTLE);
}
END_TEST

static double total(const struct row *row)
{
    return row_merge(row, 0, GRID_SLICES);
}

START_TEST(the_timeline_holds_the_same_work)
{
    g_autoptr(Input) input = open_script();
    g_autoptr(Timeline) timeline = timeline_new(input_trace(input));
    ck_assert(trace_run(input_trace(input), NULL));
    ck_assert_double_eq(total(timeline->gc_share_ns[GC_WORK_PAUSE]), 300);
    ck_assert_double_eq(total(timeline->gc_share_ns[GC_WORK_ASSIST]), 350 / 2.0);
    ck_assert_double_eq(total(timeline->gc_pause_ns), 200);
    ck_assert_double_eq(total(timeline->heap_most), 11000000);
    ck_assert_double_eq(total(timeline->crowd_ns[CROWD_GC]), 700);
    ck_assert_double_eq(total(timeline->per_proc[1].busy_ns), 4300);
    ck_assert_double_eq(total(timeline->per_proc[0].steals), 1);
    ck_assert_int_eq(timeline->latency[DELAY_WOKEN].max, 100);
    /* The worst microsecond has the worker throughout, and 300 ns of assist on the other P. */
    ck_assert_double_eq_tol(mmu_utilisation(&timeline->mmu, 0), 0.35, 1e-9);
}
END_TEST

TEST_MAIN(a_trace_gives_the_figures_of_a_gctrace_line,
          a_pause_that_finds_marking_unfinished_counts_too,
          a_weft_trace_states_its_settings_and_all_its_allocation, the_timeline_holds_the_same_work)
