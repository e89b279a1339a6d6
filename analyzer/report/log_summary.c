#include "analyzer/report/log_summary.h"

#include "analyzer/analysis/summary.h"
#include "analyzer/analysis/tune/tuning.h"
#include "analyzer/base/output.h"
#include "analyzer/base/units.h"
#include "analyzer/report/page.h"

enum { RUNS_PRINTED = 10, RUNS_IN_JSON = 1000 };

static void set_all_null(json_t *object)
{
    const char *key;
    json_t *value;
    json_object_foreach(object, key, value)
    {
        if (json_is_object(value))
            set_all_null(value);
        else
            json_object_set_new(object, key, json_null());
    }
}

static uint64_t live_max(const struct gc_run *run)
{
    uint64_t most = 0;
    for (size_t i = 0; i < run->count; i++)
        most = MAX(most, run->cycles[i].line.live_bytes);
    return most;
}

static json_t *runs_json(const GArray *runs)
{
    json_t *list = json_array();
    for (unsigned i = 0; i < MIN(runs->len, RUNS_IN_JSON); i++) {
        const struct gc_run *run = &g_array_index(runs, struct gc_run, i);
        json_array_append_new(list, json_pack("{s:s?, s:I, s:I, s:I, s:I, s:I, s:I}", "source",
                                              *run->source ? run->source : NULL, "cycles",
                                              (json_int_t)run->count, "first_cycle",
                                              (json_int_t)run->cycles[0].line.number, "last_cycle",
                                              (json_int_t)run->cycles[run->count - 1].line.number,
                                              "from_ns", (json_int_t)run->begin_ns, "duration_ns",
                                              (json_int_t)(run->end_ns - run->begin_ns),
                                              "live_max_bytes", (json_int_t)live_max(run)));
    }
    return list;
}

static void set_gc(json_t *gc, const struct gc_history *history)
{
    const struct gc_totals *totals = &history->totals;
    const struct {
        const char *key;
        int64_t value;
    } figures[] = {
        {"cycles", (int64_t)totals->cycles},
        {"forced", (int64_t)totals->forced},
        {"stw_total_ns", totals->pauses.total},
        {"stw_max_ns", totals->pauses.max},
        {"assist_total_ns", totals->assist_cpu_ns},
        {"mark_ns", totals->mark_ns},
        {"background_ns", totals->background_cpu_ns},
        {"idle_mark_ns", totals->idle_cpu_ns},
        {"cpu_ns", gc_totals_cpu_ns(totals)},
        {"live_max_bytes", (int64_t)totals->live_max_bytes},
        {"heap_max_bytes", (int64_t)totals->heap_max_bytes},
        {"goal_max_bytes", totals->goal_max_bytes ? (int64_t)totals->goal_max_bytes : NOT_RECORDED},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(figures); i++)
        json_object_set_new(gc, figures[i].key, json_known(figures[i].value));
    json_object_set_new(gc, "stw_ns", histogram_json(&totals->pauses));
}

json_t *log_summary_json(const struct gc_history *history)
{
    json_t *json = summary_json(&(struct summary){.trace = &(struct trace){0}});
    set_all_null(json);
    set_gc(json_object_get(json, "gc"), history);
    json_object_update_new(
        json,
        json_pack("{s:s, s:b, s:I, s:I, s:I, s:I, s:I, s:o}", "source", "gctrace", "complete",
                  history->complete, "duration_ns", (json_int_t)history->log.duration_ns, "procs",
                  (json_int_t)history->totals.procs, "runs", (json_int_t)history->log.runs,
                  "damaged_lines", (json_int_t)history->log.damaged_lines, "repeated_lines",
                  (json_int_t)history->log.repeated_lines, "each_run", runs_json(history->runs)));
    return json;
}

static void print_collector(struct page *page, const struct tuning *tuning)
{
    const struct gc_totals *totals = &tuning->history->totals;
    const struct workload *workload = &tuning->predictor.workload;
    page_heading(page, "Garbage collector");
    page_row(page, "\t");
    page_row(page, "Cycles\t%s (%s forced); marking %s of the time", COUNT(totals->cycles),
             COUNT(totals->forced), PERCENT(tuning->current.mark_share));
    page_row(page, "Pauses\t%s, %s in all; p50 %s, p99 %s, max %s", COUNT(totals->pauses.count),
             DURATION(totals->pauses.total), DURATION(histogram_quantile(&totals->pauses, 0.5)),
             DURATION(histogram_quantile(&totals->pauses, 0.99)), DURATION(totals->pauses.max));
    page_row(page, "CPU\t%s, %s of the Ps' time; %s of it in assists",
             DURATION(gc_totals_cpu_ns(totals)), PERCENT(tuning->current.cpu_share),
             DURATION(totals->assist_cpu_ns));
    page_row(page, "Heap\tup to %s", BYTES(totals->heap_max_bytes));
    page_row(page, "Live heap\tup to %s", BYTES(totals->live_max_bytes));
    if (workload->measured_ns > 0)
        page_row(page, "Allocation\t%s/s",
                 BYTES(workload->allocated_bytes * 1e9 / workload->measured_ns));
    page_table(page, "ll");
}

static void print_runs(struct page *page, const struct gc_history *history)
{
    page_heading(page, history->log.runs > RUNS_PRINTED ? "The first runs" : "Runs");
    page_row(page, "Cycles\tNumbered\tLasting\tLive heap\tSource");
    for (unsigned i = 0; i < MIN(history->runs->len, RUNS_PRINTED); i++) {
        const struct gc_run *run = &g_array_index(history->runs, struct gc_run, i);
        page_row(page, "%s\t%u-%u\t%s\t%s\t%s", COUNT(run->count), run->cycles[0].line.number,
                 run->cycles[run->count - 1].line.number, DURATION(run->end_ns - run->begin_ns),
                 BYTES(live_max(run)), run->source);
    }
    page_table(page, "rrrrl");
}

void log_summary_print(const struct gc_history *history, FILE *out)
{
    struct page page = {.out = out};
    g_autoptr(Tuning) tuning = tuning_new(history, &(struct tuning_request){0});
    g_autofree char *title =
        g_strdup_printf("%s: gctrace log of %s run%s, %s", history->name, COUNT(history->log.runs),
                        history->log.runs == 1 ? "" : "s", DURATION(history->log.duration_ns));
    page_headline(&page, title);
    if (!history->complete)
        fprintf(out, "Incomplete: the file is cut or damaged; gc lines left out: %s.\n",
                COUNT(history->log.damaged_lines));
    print_collector(&page, tuning);
    if (history->log.runs > 1)
        print_runs(&page, history);
    page_heading(&page, "Findings");
    for (unsigned i = 0; i < tuning->diagnoses->len; i++) {
        const struct diagnosis *found = &g_array_index(tuning->diagnoses, struct diagnosis, i);
        page_item(&page, found->title, found->evidence);
    }
    g_autofree char *advice = g_strconcat(tuning->verdict, " 'weft tune' says more.", NULL);
    page_item(&page, NULL, advice);
}
