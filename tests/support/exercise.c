#include "tests/support/exercise.h"

#include "analyzer/analysis/groups.h"
#include "analyzer/analysis/summary.h"
#include "analyzer/model/excerpt.h"
#include "analyzer/report/dump.h"
#include "analyzer/report/export_perfetto.h"
#include "analyzer/report/groups_text.h"
#include "analyzer/report/profile_pprof.h"
#include "analyzer/report/summary_text.h"

struct checker {
    struct subscriber subscriber;
    const struct trace *trace;
    int64_t now, open_goroutines, open_spans;
};

static int64_t *covered_until(struct checker *checker, const struct goroutine *g)
{
    g_assert(checker->trace->now >= checker->now);
    checker->now = checker->trace->now;
    return goroutine_data(&checker->subscriber, g);
}

static void check_begin(void *self, const struct goroutine *g)
{
    struct checker *checker = self;
    g_assert(g->born >= checker->trace->begin && trace_goroutine(checker->trace, g->id) == g);
    *covered_until(checker, g) = g->born;
    checker->open_goroutines++;
}

static void check_interval(void *self, const struct interval *interval)
{
    int64_t *covered = covered_until(self, interval->g);
    g_assert(interval->begin == *covered);
    g_assert(interval->begin <= interval->since && interval->since <= interval->end);
    g_assert(interval->mark_ns >= 0 && interval->mark_ns <= interval->end - interval->begin);
    *covered = interval->end;
}

static void check_end(void *self, const struct goroutine *g)
{
    struct checker *checker = self;
    g_assert(*covered_until(checker, g) == checker->trace->now);
    checker->open_goroutines--;
}

static void check_span_begin(void *self, const struct span *span)
{
    struct checker *checker = self;
    g_assert(span->begin >= checker->trace->begin && span->begin <= checker->trace->now);
    checker->open_spans++;
}

static void check_span_end(void *self, const struct span *span)
{
    struct checker *checker = self;
    g_assert(span->begin <= span->end && span->end <= checker->trace->now);
    g_assert(checker->open_spans-- > 0);
}

static void write_everything(struct trace *trace, FILE *out)
{
    g_autoptr(Summary) summary = summary_new(trace);
    g_autoptr(Groups) groups = groups_new(trace);
    struct profile *profiles[PROFILE_GOROUTINE + 1];
    for (size_t kind = 0; kind < G_N_ELEMENTS(profiles); kind++)
        profile_subscribe(profiles[kind] = profile_new(kind, trace->symbols), trace);
    g_assert(dump_trace(
        trace, (struct dump_style){.json = trace->events & 1, .full_stacks = trace->events & 2},
        out, NULL));
    summary_print(summary, out);
    groups_print(groups, 4, out);
    json_decref(summary_json(summary));
    json_decref(groups_json(groups));
    g_assert(profile_write_pprof(profiles[PROFILE_WALL], out, NULL));
    for (size_t kind = 0; kind < G_N_ELEMENTS(profiles); kind++)
        profile_free(profiles[kind]);
    g_assert(export_perfetto(trace, out, NULL));
    trace_write_excerpt(trace, out, NULL);
}

struct exercised exercise_trace(const char *path, struct window window)
{
    g_autoptr(Input) input = input_open(path, (struct input_options){.window = window}, NULL);
    if (!input)
        return (struct exercised){0};
    struct trace *trace = input_trace(input);
    struct checker checker = {
        .trace = trace,
        .subscriber = {.self = &checker,
                       .goroutine_bytes = sizeof(int64_t),
                       .goroutine_begin = check_begin,
                       .goroutine_end = check_end,
                       .states = ALL_BITS,
                       .interval = check_interval,
                       .spans = ALL_BITS,
                       .span_begin = check_span_begin,
                       .span_end = check_span_end},
    };
    trace_subscribe(trace, &checker.subscriber);
    struct exercised result = {.readable = trace_run(trace, NULL)};
    g_assert(checker.open_goroutines == 0 && checker.open_spans == 0);
    result.complete = trace->complete;
    result.events = trace->events;
    result.dropped_bytes = trace->dropped_bytes;
    if (result.readable) {
        FILE *out = fopen("/dev/null", "we");
        write_everything(trace, out);
        fclose(out);
        /* Alone, so that it may skip ahead. */
        struct summary *summary = summary_new(trace);
        trace_run(trace, NULL);
        summary_free(summary);
    }
    return result;
}
