#include "analyzer/report/overview.h"

#include "analyzer/report/log_summary.h"

json_t *overview_json(const struct summary *summary, const struct findings *findings,
                      const char *operands)
{
    json_t *json = summary_json(summary);
    json_object_set_new(json, "findings",
                        findings && findings->enough ? findings_json(findings, operands)
                                                     : json_null());
    return json;
}

json_t *overview_read(struct input *input, struct window window, bool with_findings, GError **error)
{
    if (input_kind(input) == INPUT_TEXT) {
        g_autoptr(GcHistory) history = gc_history_of_log(input, window, error);
        return history ? log_summary_json(history) : NULL;
    }
    struct trace *trace = input_trace(input);
    g_autoptr(Summary) summary = summary_new(with_findings ? trace_twin(trace) : trace);
    g_autoptr(Findings) findings =
        with_findings ? findings_new(trace, (struct work_request){.history_steps = BRIEF_HISTORY})
                      : NULL;
    if (!trace_run(trace, error))
        return NULL;
    if (findings)
        findings_conclude(findings);
    g_autofree char *operands = findings_operands(input, window);
    return overview_json(summary, findings, operands);
}
