#include "analyzer/report/explain.h"

#include <string.h>

#include "analyzer/base/output.h"
#include "analyzer/cli/command.h"

static char *unit, *trace_id;

static const GOptionEntry options[] = {
    {"unit", 0, 0, G_OPTION_ARG_FILENAME, &unit, "The unit of work: TYPE, NAME or TYPE:NAME",
     "UNIT"},
    {"trace-id", 0, 0, G_OPTION_ARG_FILENAME, &trace_id,
     "Explain the tasks with this W3C trace id, or traceparent", "ID"},
    {0},
};

static bool parse_trace_id(const char *text, uint64_t id[2], GError **error)
{
    g_autoptr(GRegex) form = g_regex_new("^\\s*(?:[[:xdigit:]]{2}-)?([[:xdigit:]]{16})([[:xdigit:]]"
                                         "{16})(?:-[[:xdigit:]]{16}-[[:xdigit:]]{2})?\\s*$",
                                         G_REGEX_RAW, 0, NULL);
    g_autoptr(GMatchInfo) match = NULL;
    if (!g_regex_match(form, text, 0, &match))
        return fail(error, "'%s' is not a trace id; give its 32 hex digits, or a whole traceparent",
                    text);
    for (int i = 0; i < 2; i++) {
        g_autofree char *half = g_match_info_fetch(match, i + 1);
        id[i] = g_ascii_strtoull(half, NULL, 16);
    }
    return true;
}

static bool refuse_request(const struct trace *trace, GError **error)
{
    if (trace_id && !trace->is_weft)
        return fail(error, "a Go trace holds no trace ids; find the task by --from and --to");
    if (trace_id)
        return fail(error,
                    "no %s with the trace id %s begins and ends in %s; check that the recording "
                    "covers its time",
                    unit ? unit : "task", trace_id, trace->name);
    return fail(error,
                "no unit of work in %s matches '%s'; leave out --unit to see those there are",
                trace->name, unit);
}

static bool run(struct invocation *call, GError **error)
{
    struct work_request request = {unit, trace_id != NULL, .history_steps = LONG_HISTORY};
    if (trace_id && !parse_trace_id(trace_id, request.trace_id, error))
        return false;
    g_autoptr(Input) input = input_open(call->operands[0], call->input, error);
    if (!input)
        return false;
    g_autoptr(Findings) findings = findings_new(input_trace(input), request);
    if (!trace_run(input_trace(input), error))
        return false;
    findings_conclude(findings);
    if ((unit || trace_id) && !findings->explanation->unit)
        return refuse_request(input_trace(input), error);

    g_autofree char *operands = findings_operands(input, call->input.window);
    json_auto_t *answer = explain_json(findings, operands);
    if (call->json)
        output_json(json_incref(answer));
    else
        explain_print(&(struct page){.out = stdout}, input_name(input), answer);
    return true;
}

const struct command explain_command = {
    .name = "explain",
    .purpose = "Say why the slowest requests were slow",
    .operands = "FILE",
    .details = "Compares the slowest 1% of a unit of work with the typical ones, and follows each\n"
               "wait to the goroutine that it depended on. The unit is the first that the trace\n"
               "has of these types: task, region, goroutine (short-lived) and loop (a long-lived\n"
               "goroutine between its idle waits). wait:sched, wait:lock, wait:send and\n"
               "wait:overrun explain those waits themselves. Part of a name is enough.",
    .examples = "  weft explain app.trace\n"
                "  weft explain --unit task:checkout app.trace\n"
                "  weft explain --trace-id 4bf92f3577b34da6a3ce929d0e0e4736 app.trace",
    .min_operands = 1,
    .max_operands = 1,
    .flags = TAKES_JSON | TAKES_WINDOW,
    .options = options,
    .run = run,
};
