#include <inttypes.h>
#include <math.h>

#include "analyzer/base/units.h"
#include "analyzer/report/explain.h"
#include "analyzer/report/wording.h"

enum { MOST_OTHER_UNITS = 6 };

static json_t *with_split(json_t *object, struct split split)
{
    json_int_t slow = llround(split.slow_ns), typical = llround(split.typical_ns);
    json_object_update_new(object, json_pack("{sI sI sI}", "slow_ns", slow, "typical_ns", typical,
                                             "extra_ns", slow - typical));
    return object;
}

static json_t *unit_json(const struct symbols *symbols, const struct work_unit *unit)
{
    return json_pack("{ss ss so so so}", "type", unit_type_name(unit->type), "name", unit->name,
                     "option", json_taking(unit_option(unit)), "text",
                     json_taking(word_unit(symbols, unit)), "latency_ns",
                     histogram_json(&unit->latency));
}

static json_t *other_units_json(const struct explanation *explanation)
{
    const struct work *work = explanation->work;
    json_t *list = json_array();
    for (guint i = 0; i < work->units->len && json_array_size(list) < MOST_OTHER_UNITS; i++) {
        const struct work_unit *unit = work->units->pdata[i];
        if (unit != explanation->unit && unit->latency.count >= FEWEST_CASES)
            json_array_append_new(list, unit_json(work->trace->symbols, unit));
    }
    return list;
}

static json_t *parts_json(const struct explanation *explanation)
{
#define AS_NAMES(name, key, title) {key, title},
    static const char *const names[][2] = {PARTS(AS_NAMES)};
#undef AS_NAMES
    json_t *list = json_array();
    for (int i = 0; i < PART_COUNT && explanation->slow_cases; i++)
        json_array_append_new(
            list, with_split(json_pack("{ss ss}", "name", names[i][0], "title", names[i][1]),
                             explanation->parts[i]));
    return list;
}

static json_t *evidence_json(const struct symbols *symbols, const struct evidence *evidence)
{
    const struct actor *culprit = blame_culprit(&evidence->example);
    return with_split(
        json_pack("{so sI ss so}", "text", json_taking(word_blame(symbols, &evidence->example)),
                  "goroutine", (json_int_t)culprit->g, "group", group_name(symbols, culprit->group),
                  "stack", stack_json(symbols, culprit->stack)),
        evidence->time);
}

static json_t *causes_json(const struct explanation *explanation)
{
    json_t *list = json_array();
    for (int i = 0; i < CAUSE_COUNT; i++) {
        const struct weighed_cause *cause = &explanation->causes[i];
        if (cause->time.slow_ns == 0 && cause->time.typical_ns == 0)
            continue;
        json_t *evidence = json_array();
        for (int j = 0; j < cause->evidence_count; j++)
            json_array_append_new(
                evidence, evidence_json(explanation->work->trace->symbols, &cause->evidence[j]));
        json_t *entry = json_pack("{ss ss}", "name", cause_name(cause->cause), "title",
                                  word_cause(cause->cause));
        json_object_set_new(with_split(entry, cause->time), "evidence", evidence);
        json_array_append_new(list, entry);
    }
    return list;
}

static json_t *stretch_json(int64_t begin, int64_t end)
{
    return json_pack("{sI sI sI so}", "duration_ns", (json_int_t)(end - begin), "from_ns",
                     (json_int_t)begin, "to_ns", (json_int_t)end, "window",
                     json_taking(word_window(begin, end)));
}

static json_t *case_json(const struct symbols *symbols, const struct work_case *one)
{
    int64_t cause_ns;
    const struct blame *blame = case_main_blame(one, &cause_ns);
    json_t *json = stretch_json(one->begin, one->end);
    json_object_set_new(json, "mark_share",
                        json_real(share_of((double)one->mark_ns, (double)case_ns(one))));
    json_object_update_new(
        json,
        json_pack("{sI so? so? so? ss sI so}", "goroutine", (json_int_t)one->g, "task",
                  one->task ? json_integer((json_int_t)one->task) : NULL, "trace_id",
                  one->has_trace_id ? json_sprintf("%016" PRIx64 "%016" PRIx64, one->trace_id[0],
                                                   one->trace_id[1])
                                    : NULL,
                  "span_id", one->has_trace_id ? json_sprintf("%016" PRIx64, one->span_id) : NULL,
                  "cause", cause_name(blame ? blame->cause : CAUSE_UNKNOWN), "cause_ns",
                  (json_int_t)cause_ns, "text",
                  blame ? json_taking(word_blame(symbols, blame)) : json_string("")));
    return json;
}

static json_t *worst_json(const struct explanation *explanation)
{
    json_t *list = json_array();
    for (guint i = 0; i < explanation->worst->len; i++)
        json_array_append_new(
            list, case_json(explanation->work->trace->symbols, explanation->worst->pdata[i]));
    return list;
}

static json_t *pause_json(const struct symbols *symbols, const struct pause *pause)
{
    g_autofree char *at = word_at(symbols, pause->holder_stack);
    json_t *json = stretch_json(pause->time.begin, pause->time.end);
    json_t *holder = !pause->holder
                         ? NULL
                         : json_pack("{sI ss sI so}", "goroutine", (json_int_t)pause->holder,
                                     "group", group_name(symbols, pause->holder_group), "held_ns",
                                     (json_int_t)pause->held_ns, "stack",
                                     stack_json(symbols, pause->holder_stack));
    char *text =
        pause->holder
            ? g_strdup_printf("held up for %s by goroutine %" PRIu64 ", %s%s",
                              DURATION(pause->held_ns), pause->holder,
                              word_group(symbols, pause->holder_group), at)
            : g_strdup("no goroutine held it up: the thread that stopped the world was slow");
    json_object_update_new(json, json_pack("{ss so? so}", "reason",
                                           symbols_string(symbols, pause->reason), "holder", holder,
                                           "text", json_taking(text)));
    return json;
}

static json_t *pauses_json(const struct history *history)
{
    json_t *list = json_array();
    for (guint i = 0; i < MIN(history->long_pauses->len, WORST_PAUSES); i++)
        json_array_append_new(list,
                              pause_json(history->trace->symbols,
                                         &g_array_index(history->long_pauses, struct pause, i)));
    return list;
}

/* What else may bear on a tail that has no clear cause. */
static char *clues_of(const struct explanation *explanation)
{
    g_autofree char *mark = findings_mark_sentence(explanation);
    if (explanation->noise_ns < 2 * MILLISECOND)
        return g_steal_pointer(&mark);
    return g_strdup_printf("%s The host is busy: it often kept threads waiting for %s.", mark,
                           DURATION(explanation->noise_ns));
}

static char *even_verdict(const struct explanation *explanation, const char *times)
{
    const struct evidence *usual = &explanation_usual(explanation)->usual;
    g_autofree char *blame = word_blame(explanation->work->trace->symbols, &usual->example);
    return g_strdup_printf("No spike to explain: %s. A typical one spends %s %s.", times,
                           DURATION(usual->time.typical_ns), blame);
}

static char *doubtful_verdict(const struct explanation *explanation)
{
    if (!explanation->unit)
        return g_strdup("Not enough to tell: the recording holds no tasks, regions, short-lived "
                        "goroutines or busy loops to time. Record for longer, under load.");
    g_autofree char *unit = word_unit(explanation->work->trace->symbols, explanation->unit);
    g_autofree char *clues = clues_of(explanation);
    g_autofree char *times = findings_times_clause(explanation);
    enum cause lead = explanation->causes->cause;
    switch (explanation->judgement) {
    case JUDGED_TOO_LITTLE:
        return g_strdup_printf("Not enough to tell: only %s of the %s ran from start to end, and "
                               "it takes %d to compare.",
                               COUNT(explanation->unit->latency.count), unit, FEWEST_CASES);
    case JUDGED_EVEN:
        return even_verdict(explanation, times);
    case JUDGED_MIXED:
        return g_strdup_printf("The evidence is weak: %s, but no one cause stands out.%s", times,
                               clues);
    default:
        return g_strdup_printf("No clear cause: %s. The largest part goes to %s, but %s.%s", times,
                               word_cause(lead),
                               lead == CAUSE_HOST ? "that lies outside the program"
                                                  : "it is too small to call a cause",
                               clues);
    }
}

/* The first finding that is about latency, or null. */
static const json_t *leading_finding(const struct findings *findings, const json_t *list)
{
    for (guint i = 0; i < findings->list->len; i++) {
        const struct finding *finding = &g_array_index(findings->list, struct finding, i);
        bool asked = findings->work->request.unit || findings->work->request.by_trace_id;
        if (asked ? finding->explanation == findings->explanation : finding->kind != FINDING_PILE)
            return json_array_get(list, i);
    }
    return NULL;
}

static json_t *advice_json(const struct explanation *explanation, const json_t *list)
{
    json_t *advice = json_array();
    for (size_t i = 0; i < json_array_size(list); i++) {
        json_t *text = json_object_get(json_array_get(list, i), "advice");
        if (!json_equal(text, json_array_get(advice, json_array_size(advice) - 1)))
            json_array_append(advice, text);
    }
    if (json_array_size(list) || explanation->judgement == JUDGED_EVEN)
        return advice;
    if (explanation->causes->cause == CAUSE_HOST || explanation->noise_ns >= 2 * MILLISECOND)
        json_array_append_new(advice, json_string(word_advice(CAUSE_HOST)));
    json_array_append_new(advice,
                          json_string("Record while the trouble shows. If this is the wrong "
                                      "unit of work, pick another with --unit, or mark "
                                      "each request as a task."));
    return advice;
}

json_t *explain_json(const struct findings *findings, const char *operands)
{
    static const char *const judgements[] = {"too_little", "even", "mixed", "noise", "clear"};
    const struct explanation *self = findings->explanation;
    json_t *list = findings_json(findings, operands);
    const json_t *lead = leading_finding(findings, list);
    json_t *json =
        json_pack("{so ss? ss sb so?}", "verdict",
                  lead ? json_string(text_in(lead, "text")) : json_taking(doubtful_verdict(self)),
                  "cause", lead ? text_in(lead, "name") : NULL, "tail", judgements[self->judgement],
                  "complete", findings->trace->complete, "unit",
                  self->unit ? unit_json(findings->trace->symbols, self->unit) : NULL);
    json_object_update_new(
        with_split(json, self->total),
        json_pack("{si si si sf sf sb sI so so so so so so so}", "slow_cases", self->slow_cases,
                  "typical_cases", self->typical_cases, "episodes", self->episodes,
                  "slow_mark_share", share_of(self->in_mark.slow_ns, self->total.slow_ns),
                  "typical_mark_share", share_of(self->in_mark.typical_ns, self->total.typical_ns),
                  "tied_to_mark", self->tied_to_mark, "host_jitter_ns", (json_int_t)self->noise_ns,
                  "parts", parts_json(self), "causes", causes_json(self), "long_pauses",
                  pauses_json(findings->work->history), "worst", worst_json(self), "other_units",
                  other_units_json(self), "findings", list, "advice", advice_json(self, list)));
    return json;
}
