#include "analyzer/analysis/summary.h"
#include "analyzer/base/output.h"
#include "analyzer/cli/command.h"
#include "analyzer/report/log_summary.h"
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

static bool run(struct invocation *call, GError **error)
{
    g_autoptr(Input) input = input_open(call->operands[0], call->input, error);
    if (!input)
        return false;
    if (input_kind(input) == INPUT_TEXT)
        return summarise_log(input, call, error);
    g_autoptr(Summary) summary = summary_new(input_trace(input));
    if (!trace_run(input_trace(input), error))
        return false;
    if (call->json)
        output_json(summary_json(summary));
    else
        summary_print(summary, stdout);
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
