#include "analyzer/base/output.h"
#include "analyzer/cli/command.h"
#include "analyzer/report/html/html.h"

static bool run(struct invocation *call, GError **error)
{
    g_autoptr(Output) output = output_open(call->output, OUTPUT_TEXT, error);
    g_autoptr(Input) input = output ? input_open(call->operands[0], call->input, error) : NULL;
    return input && html_write(output_stream(output), input, call->input.window, error) &&
           output_commit(output, error);
}

const struct command report_command = {
    .name = "report",
    .purpose = "Write all of it as one HTML page that works offline",
    .operands = "-o PAGE.html FILE",
    .details = "Findings, plots, a timeline that zooms, flame graphs, the goroutine table and the\n"
               "tuning advice. A long trace keeps full detail around its worst cases and longest\n"
               "pauses; --from and --to give it for any other stretch.",
    .examples = "  weft report -o report.html app.trace",
    .min_operands = 1,
    .max_operands = 1,
    .flags = NEEDS_OUTPUT | TAKES_WINDOW,
    .run = run,
};
