#include "analyzer/analysis/summary.h"
#include "analyzer/base/output.h"
#include "analyzer/cli/command.h"
#include "analyzer/report/log_summary.h"
#include "analyzer/report/overview.h"
#include "analyzer/report/summary_text.h"

static bool summarise_log(struct input *input, const struct invocation *call, GError **error)
{
    g_autoptr(GcHistory) history = gc_history_of_log(input, call->input.window, error);
    if (history && call->json)
        output_json(log_summary_json(history));
    else if (history)
        log_summary_print(history, stdout);
    return history;
}

static void print_findings(const struct findings *findings, const char *operands)
{
    enum { TOP_FINDINGS = 3 };
    struct page page = {.out = stdout};
    json_auto_t *list = findings_json(findings, operands);
    page_heading(&page, "Findings");
    findings_print(&page, list, TOP_FINDINGS);
    if (!json_array_size(list))
        printf("  %s\n", findings_none(findings));
    else if (json_array_size(list) > TOP_FINDINGS)
        printf("  'weft explain' lists %zu more.\n", json_array_size(list) - TOP_FINDINGS);
}

static bool run(struct invocation *call, GError **error)
{
    g_autoptr(Input) input = input_open(call->operands[0], call->input, error);
    if (!input)
        return false;
    if (input_kind(input) == INPUT_TEXT)
        return summarise_log(input, call, error);
    g_autoptr(Summary) summary = summary_new(trace_twin(input_trace(input)));
    g_autoptr(Findings) findings =
        findings_new(input_trace(input), (struct work_request){.history_steps = BRIEF_HISTORY});
    if (!trace_run(input_trace(input), error))
        return false;
    findings_conclude(findings);
    g_autofree char *operands = findings_operands(input, call->input.window);
    if (call->json) {
        output_json(overview_json(summary, findings, operands));
    } else {
        summary_print(summary, stdout);
        print_findings(findings, operands);
    }
    return true;
}

const struct command summary_command = {
    .name = "summary",
    .purpose = "Show the scheduler, the collector and the goroutines on one screen",
    .operands = "FILE",
    .examples = "  weft summary app.trace\n"
                "  weft summary --json --from 2s --to 2.5s app.trace",
    .min_operands = 1,
    .max_operands = 1,
    .flags = TAKES_JSON | TAKES_WINDOW,
    .run = run,
};
