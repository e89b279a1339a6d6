#include "analyzer/report/tuning.h"

#include <math.h>

#include "analyzer/base/output.h"
#include "analyzer/base/units.h"

enum { MOST_PAYERS = 20 };

static const char *const figure_keys[] = {
    [FIGURE_CYCLES] = "cycles",       [FIGURE_PEAK_HEAP] = "peak_heap_bytes",
    [FIGURE_GC_CPU] = "gc_cpu_ns",    [FIGURE_ASSIST_CPU] = "assist_cpu_ns",
    [FIGURE_PAUSE_NS] = "pause_ns",   [FIGURE_MARK_NS] = "mark_ns",
    [FIGURE_MEMORY] = "memory_bytes",
};

static const char *const verdict_keys[] = {
    [VERDICT_CHANGE] = "change",
    [VERDICT_GUARD] = "guard",
    [VERDICT_FINE] = "fine",
    [VERDICT_NO_SETTING] = "no_setting_helps",
    [VERDICT_MORE_MEMORY] = "more_memory",
    [VERDICT_TOO_LITTLE] = "too_little_data",
};

static json_t *whole(double value)
{
    return json_integer(llround(MIN(value, 0x1p62)));
}

static json_t *settings_json(struct pacer_settings settings)
{
    g_autofree char *text = settings_text(settings);
    return json_pack("{s:s, s:o, s:o}", "setting", text, "gogc",
                     settings.gogc == PACER_OFF ? json_string("off") : whole((double)settings.gogc),
                     "limit_bytes", json_known((int64_t)settings.limit_bytes));
}

static json_t *prediction_json(const struct prediction *prediction, bool with_ranges)
{
    json_t *object = settings_json(prediction->settings), *ranges = json_object();
    for (size_t i = 0; i < G_N_ELEMENTS(figure_keys); i++) {
        struct estimate figure = prediction->figures[i];
        json_object_set_new(object, figure_keys[i], whole(figure.value));
        json_object_set_new(ranges, figure_keys[i],
                            json_pack("[o, o]", whole(figure.low), whole(figure.high)));
    }
    json_object_update_new(object,
                           json_pack("{s:f, s:f, s:b, s:b}", "gc_cpu_share", prediction->cpu_share,
                                     "mark_share", prediction->mark_share, "limit_bound",
                                     prediction->limit_bound, "thrashes", prediction->thrashes));
    if (with_ranges)
        json_object_set(object, "range", ranges);
    json_decref(ranges);
    return object;
}

static json_t *predictions_json(const GArray *predictions)
{
    json_t *array = json_array();
    for (unsigned i = 0; i < predictions->len; i++)
        json_array_append_new(
            array, prediction_json(&g_array_index(predictions, struct prediction, i), true));
    return array;
}

static json_t *recorded_json(const struct tuning *tuning)
{
    const struct gc_totals *totals = &tuning->history->totals;
    const struct workload *workload = &tuning->predictor.workload;
    json_t *object = prediction_json(&tuning->current, false);
    const struct {
        const char *key;
        double value;
    } figures[] = {
        {"runs", tuning->history->runs->len},
        {"procs", totals->procs},
        {"duration_ns", workload->duration_ns},
        {"forced", (double)totals->forced},
        {"allocated_bytes", workload->allocated_bytes},
        {"allocated_bytes_per_second",
         share_of(workload->allocated_bytes * 1e9, workload->measured_ns)},
        {"live_mean_bytes", tuning->predictor.live_bytes},
        {"live_max_bytes", (double)totals->live_max_bytes},
        {"pause_cpu_ns", (double)totals->pause_cpu_ns},
        {"background_cpu_ns", (double)totals->background_cpu_ns},
        {"idle_cpu_ns", (double)totals->idle_cpu_ns},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(figures); i++)
        json_object_set_new(object, figures[i].key, whole(figures[i].value));
    json_object_set_new(object, "inferred", json_boolean(tuning->recorded->inferred));
    return object;
}

static json_t *payers_json(const struct gc_history *history)
{
    if (!history->trace)
        return json_null();
    const struct symbols *symbols = history->trace->symbols;
    json_t *array = json_array();
    for (unsigned i = 0; i < MIN(history->traced.payers->len, MOST_PAYERS); i++) {
        struct assist_payer payer = g_array_index(history->traced.payers, struct assist_payer, i);
        g_autofree char *site = symbols_describe_site(symbols, payer.stack);
        json_t *stack = json_array();
        for (size_t depth = 0; depth < symbols_stack(symbols, payer.stack).depth; depth++)
            json_array_append_new(stack, json_text(symbols_function(symbols, payer.stack, depth)));
        json_array_append_new(array, json_pack("{s:o, s:I, s:I, s:o}", "site", json_text(site),
                                               "delay_ns", (json_int_t)payer.ns, "count",
                                               (json_int_t)payer.count, "stack", stack));
    }
    return array;
}

static json_t *trial_json(const struct trial *trial)
{
    json_t *object = settings_json(trial->predicted.settings);
    json_t *measured = json_pack("{s:o, s:o}", "wall_ns", whole(trial->wall_ns), "peak_rss_bytes",
                                 whole(trial->resident_bytes));
    for (int i = 0; i < FIGURE_MEMORY; i++)
        json_object_set_new(measured, figure_keys[i], whole(trial->measured.figures[i]));
    if (!trial->measured.figures[FIGURE_CYCLES])
        json_object_set_new(measured, figure_keys[FIGURE_PEAK_HEAP], json_null());
    json_object_update_new(
        object, json_pack("{s:s, s:o?, s:o}", "role", trial->role, "predicted",
                          trial->was_predicted ? prediction_json(&trial->predicted, true) : NULL,
                          "measured", measured));
    return object;
}

json_t *tuning_json(const struct tuning *tuning, const GArray *trials)
{
    json_t *diagnoses = json_array(), *notes = json_array(),
           *verified = trials ? json_array() : NULL;
    for (unsigned i = 0; i < tuning->diagnoses->len; i++) {
        struct diagnosis found = g_array_index(tuning->diagnoses, struct diagnosis, i);
        json_array_append_new(diagnoses,
                              json_pack("{s:s, s:s, s:o}", "name", found.name, "title", found.title,
                                        "evidence", json_text(found.evidence)));
    }
    for (unsigned i = 0; i < tuning->notes->len; i++)
        json_array_append_new(notes, json_text(tuning->notes->pdata[i]));
    for (unsigned i = 0; trials && i < trials->len; i++)
        json_array_append_new(verified, trial_json(&g_array_index(trials, struct trial, i)));

    json_t *report = json_pack("{s:s, s:s, s:s, s:b, s:b}", "verdict", verdict_keys[tuning->kind],
                               "headline", tuning->verdict, "reason", tuning->reason, "complete",
                               tuning->history->complete, "limit_bound", tuning->limit_bound);
    json_object_set_new(report, "advice",
                        tuning->setting ? prediction_json(&tuning->advised, true) : json_null());
    json_object_set_new(report, "recorded", recorded_json(tuning));
    json_object_set_new(report, "diagnoses", diagnoses);
    json_object_set_new(report, "assist_stacks", payers_json(tuning->history));
    json_object_set_new(report, "options", predictions_json(tuning->options));
    json_object_set_new(report, "what_if", predictions_json(tuning->what_ifs));
    json_object_set_new(report, "notes", notes);
    json_object_set_new(report, "verify", verified ? verified : json_null());
    return report;
}
