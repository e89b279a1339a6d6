#include <math.h>

#include "analyzer/analysis/latency/closeups.h"
#include "analyzer/analysis/latency/explanation.h"
#include "tests/support/test.h"
#include "tests/support/trace_builder.h"

START_TEST(periods_are_found_from_any_hint_as_the_ring_turns)
{
    uint64_t random = test_seed();
    struct periods periods = {.size = sizeof(struct period)};
    for (int64_t time = 0; periods.limit < 2000;) {
        int64_t begin = time + (int64_t)(test_random(&random) % 3);
        time = begin + (int64_t)(test_random(&random) % 3);
        *(struct period *)periods_add(&periods) = (struct period){begin, time};
        periods.first += test_random(&random) % 3 == 0;

        int64_t sought = (int64_t)(test_random(&random) % (uint64_t)(time + 2));
        size_t wanted = periods.first;
        while (wanted < periods.limit && period_at(&periods, wanted).end <= sought)
            wanted++;
        ck_assert_uint_eq(periods_after(&periods, sought, test_random(&random) % 2100), wanted);
    }
    periods_clear(&periods);
}
END_TEST

enum { REQUESTS = 40000, GAP_NS = 100000, SLOW_NS = 50000, WORST = 300 };

/* The slowest 1% all come at the start, and the history is overwritten many times after them. */
static struct input *open_long_trace(void)
{
    g_autoptr(GString) script = g_string_new("procs 1\n");
    for (int64_t n = 1, at = GAP_NS; n <= REQUESTS; n++, at += GAP_NS) {
        int64_t end = at + 100 + (n > REQUESTS / 100 ? 1000 : n == WORST ? 90000 : SLOW_NS);
        g_string_append_printf(script,
                               "%ld 0 GO_CREATE %ld main.handle main.main\n%ld 0 GO_START %ld +\n"
                               "%ld 0 GO_SYSCALL_BEGIN + main.handle\n%ld 0 GO_SYSCALL_END\n"
                               "%ld 0 GO_DESTROY\n",
                               at, n, at + 10, n, at + 100, end, end + 10);
    }
    return input_open(trace_build_file(script->str), (struct input_options){0}, NULL);
}

START_TEST(outliers_outlive_the_history)
{
    g_autoptr(Input) input = open_long_trace();
    struct work *work = work_new(input_trace(input), (struct work_request){.history_steps = 1024});
    g_autoptr(GPtrArray) closeups = closeups_new(work);
    ck_assert(trace_run(input_trace(input), NULL));
    struct explanation *explanation = explanation_new(work, work_choose(work));
    closeups_conclude(closeups, work);

    ck_assert_int_gt(work->history->kept_from, (int64_t)REQUESTS / 2 * GAP_NS);
    ck_assert_uint_gt(explanation->slow_cases, 150);
    ck_assert_int_eq(explanation->causes[0].cause, CAUSE_SYSCALL);
    ck_assert_double_eq_tol(explanation->parts[PART_SYSCALL].slow_ns, SLOW_NS, SLOW_NS / 20.0);
    ck_assert_double_eq(explanation->parts[PART_UNKNOWN].slow_ns, 0);

    const struct work_case *worst = explanation->worst->pdata[0];
    const struct closeup *closeup = closeups->pdata[0];
    ck_assert_uint_eq(worst->g, WORST);
    struct periods own =
        periods_within(closeup->tenures, (struct period){worst->begin, worst->end});
    ck_assert_uint_eq(own.limit - own.first, 3);
    ck_assert_uint_eq(((struct tenure *)periods_at(&own, own.first))->g, WORST);
    explanation_free(explanation);
    work_free(work);
}
END_TEST

TEST_MAIN(periods_are_found_from_any_hint_as_the_ring_turns, outliers_outlive_the_history)
