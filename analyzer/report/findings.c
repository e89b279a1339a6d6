#include "analyzer/report/findings.h"

#include <inttypes.h>

#include "analyzer/base/text.h"
#include "analyzer/base/units.h"
#include "analyzer/report/leaks.h"
#include "analyzer/report/wording.h"

char *findings_mark_sentence(const struct explanation *explanation)
{
    const struct split *mark = &explanation->in_mark, *total = &explanation->total;
    if (!explanation->tied_to_mark)
        return g_strdup("");
    return g_strdup_printf(" They spend %s of their time inside the GC's mark phase, and typical "
                           "ones %s.",
                           PERCENT(share_of(mark->slow_ns, total->slow_ns)),
                           PERCENT(share_of(mark->typical_ns, total->typical_ns)));
}

char *findings_times_clause(const struct explanation *explanation)
{
    g_autofree char *unit = word_unit(explanation->work->trace->symbols, explanation->unit);
    return g_strdup_printf("the %s %s take %s against a typical %s",
                           explanation->work->request.by_trace_id ? "matching" : "slowest", unit,
                           DURATION(explanation->total.slow_ns),
                           DURATION(explanation->total.typical_ns));
}

static char *tail_sentence(const struct explanation *explanation, const struct weighed_cause *cause)
{
    const struct symbols *symbols = explanation->work->trace->symbols;
    g_autofree char *times = findings_times_clause(explanation);
    g_autofree char *mark = findings_mark_sentence(explanation);
    double own_share = share_of(extra_ns(cause->time), extra_ns(explanation->total));
    GString *out = g_string_new(NULL);
    g_string_printf(out, "T%s, and %s of the extra time goes to ", times + 1,
                    PERCENT(explanation_share(explanation, cause->cause)));
    if (explanation_share(explanation, cause->cause) > own_share + 0.005)
        g_string_append_printf(out, "%s, above all to ",
                               cause_is_collector(cause->cause) ? "the GC" : "waiting for a P");
    g_string_append_printf(out, "%s.%s", word_cause(cause->cause), mark);
    if (cause->evidence_count) {
        g_autofree char *blame = word_blame(symbols, &cause->evidence->example);
        g_string_append_printf(out, " The largest piece: %s.", blame);
    }
    return g_string_free(out, false);
}

/* The cause outside the collector that takes most of the slow cases' time, mark phases and all. */
static void append_bystander(GString *out, const struct explanation *explanation)
{
    const struct weighed_cause *most = explanation->causes;
    for (const struct weighed_cause *at = most; at < explanation->causes + CAUSE_COUNT; at++)
        if (!cause_is_collector(at->cause) && at->whole.slow_ns > most->whole.slow_ns)
            most = at;
    double slow = share_of(most->whole.slow_ns, explanation->total.slow_ns);
    double typical = share_of(most->whole.typical_ns, explanation->total.typical_ns);
    if (slow >= 0.2 && slow <= 1.25 * typical)
        g_string_append_printf(out,
                               " What does not set them apart is %s, which takes %s of their "
                               "time and %s of a typical one's.",
                               word_cause(most->cause), PERCENT(slow), PERCENT(typical));
}

static char *mark_phase_sentence(const struct explanation *explanation,
                                 const struct weighed_cause *cause)
{
    g_autofree char *times = findings_times_clause(explanation);
    g_autofree char *mark = findings_mark_sentence(explanation);
    double drawn_out = share_of(extra_ns(cause->time), extra_ns(explanation->total));
    GString *out = g_string_new(NULL);
    g_string_printf(out,
                    "The tail is tied to the GC's mark phase: %s.%s Mark workers, assists and "
                    "pauses take %s of the extra time, and other waits within those phases %s.",
                    times, mark, PERCENT(explanation_share(explanation, cause->cause) - drawn_out),
                    PERCENT(drawn_out));
    append_bystander(out, explanation);
    return g_string_free(out, false);
}

static char *steady_sentence(const struct explanation *explanation,
                             const struct weighed_cause *cause)
{
    const struct symbols *symbols = explanation->work->trace->symbols;
    g_autofree char *unit = word_unit(symbols, explanation->unit);
    g_autofree char *blame = word_blame(symbols, &cause->usual.example);
    return g_strdup_printf("Even typical %s take %s, and %s of that goes to %s. The largest "
                           "piece: %s.",
                           unit, DURATION(explanation->total.typical_ns),
                           PERCENT(share_of(cause->time.typical_ns, explanation->total.typical_ns)),
                           word_cause(cause->cause), blame);
}

static char *waits_sentence(const struct explanation *explanation,
                            const struct weighed_cause *cause)
{
    const struct trace *trace = explanation->work->trace;
    const struct evidence *piece = cause->evidence_count ? cause->evidence : &cause->usual;
    g_autofree char *times = findings_times_clause(explanation);
    g_autofree char *blame = word_blame(trace->symbols, &piece->example);
    double waiting =
        share_of((double)explanation->unit->latency.total, (double)(trace->end - trace->begin));
    return g_strdup_printf("On average %.1f goroutines are held back by %s, and %s. The largest "
                           "piece: %s.",
                           waiting, word_cause(cause->cause), times, blame);
}

static char *slowness_sentence(const struct finding *finding)
{
    if (finding->explanation->unit->type == UNIT_WAIT)
        return waits_sentence(finding->explanation, finding->cause);
    if (finding->kind == FINDING_STEADY)
        return steady_sentence(finding->explanation, finding->cause);
    if (finding->cause->cause == CAUSE_MARK_PHASE)
        return mark_phase_sentence(finding->explanation, finding->cause);
    return tail_sentence(finding->explanation, finding->cause);
}

static char *holdup_sentence(const struct symbols *symbols, const struct holdup *holdup)
{
    const struct pause *longest = &holdup->longest;
    g_autofree char *at = word_at(symbols, longest->holder_stack);
    return g_strdup_printf(
        "%s was slow to stop for %u stop-the-world pause%s, and kept all else "
        "waiting for %s in all. The longest took %s, until goroutine %" PRIu64 " stopped%s.",
        word_group(symbols, longest->holder_group), holdup->count, holdup->count == 1 ? "" : "s",
        DURATION(holdup->total_ns), DURATION(pause_ns(longest)), longest->holder, at);
}

struct wording {
    const char *title, *advice;
    char *text, *command;
};

static struct wording word_slowness(const struct findings *findings, const struct finding *finding)
{
    const struct explanation *explanation = finding->explanation;
    g_autofree char *unit = unit_option(explanation->unit), *word = text_shell_word(unit);
    const struct weighed_cause *cause = finding->cause;
    bool is_phase = cause->cause == CAUSE_MARK_PHASE;
    return (struct wording){is_phase ? "the GC's mark phase" : word_cause(cause->cause),
                            word_advice(cause->cause), slowness_sentence(finding),
                            explanation == findings->explanation
                                ? g_strdup("explain")
                                : g_strconcat("explain --unit ", word, NULL)};
}

static struct wording word_finding(const struct findings *findings, const struct finding *finding)
{
    const struct symbols *symbols = findings->trace->symbols;
    switch (finding->kind) {
    case FINDING_THRASHING:
        return (struct wording){
            "thrashing at the memory limit",
            "Raise GOMEMLIMIT or shrink the live heap. Raising GOGC changes nothing.",
            g_strconcat("The GC is thrashing at the memory limit: ", finding->evidence, NULL),
            g_strdup("tune")};
    case FINDING_ASSISTS:
        return (struct wording){word_cause(CAUSE_ASSIST), word_advice(CAUSE_ASSIST),
                                g_strdup(finding->evidence), g_strdup("tune")};
    case FINDING_PILE:
        return (struct wording){finding->pile->is_leak ? "a goroutine leak" : "a growing backlog",
                                pile_advice(finding->pile), pile_sentence(symbols, finding->pile),
                                g_strdup("leaks")};
    case FINDING_HOLDUP:
        return (struct wording){"pauses held up by one goroutine", word_advice(CAUSE_PAUSE),
                                holdup_sentence(symbols, &finding->holdup), g_strdup("explain")};
    default:
        return word_slowness(findings, finding);
    }
}

char *findings_operands(const struct input *input, struct window window)
{
    const char *path = input_name(input);
    GString *out = g_string_new(NULL);
    if (window.from)
        g_string_append_printf(out, "--from %s ", MOMENT(window.from));
    if (window.to != INT64_MAX)
        g_string_append_printf(out, "--to %s ", MOMENT(window.to));
    g_autofree char *word = text_shell_word(g_str_equal(path, "standard input") ? "FILE" : path);
    g_string_append(out, word);
    return g_string_free(out, false);
}

json_t *findings_json(const struct findings *findings, const char *operands)
{
    json_t *list = json_array();
    for (guint i = 0; i < findings->list->len; i++) {
        const struct finding *finding = &g_array_index(findings->list, struct finding, i);
        struct wording wording = word_finding(findings, finding);
        g_autofree char *command = wording.command;
        json_array_append_new(
            list,
            json_pack("{ss so so ss so}", "name", finding_name(finding), "title",
                      json_sprintf("%c%s", g_ascii_toupper(*wording.title), wording.title + 1),
                      "text", json_taking(wording.text), "advice", wording.advice, "command",
                      json_taking(g_strdup_printf("weft %s %s", command, operands))));
    }
    return list;
}

const char *findings_none(const struct findings *findings)
{
    return findings->enough ? "Nothing stands out: no leak, and no clear cause of slowness."
                            : "Not enough to tell: the recording is too short or too idle.";
}

void findings_print(struct page *page, const json_t *list, size_t most)
{
    for (size_t i = 0; i < MIN(most, json_array_size(list)); i++) {
        const json_t *finding = json_array_get(list, i);
        g_autofree char *command = text_safe(text_in(finding, "command"));
        page_item(page, text_in(finding, "title"), text_in(finding, "text"));
        fprintf(page->out, "      %s\n", command);
    }
}
