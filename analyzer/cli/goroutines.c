#include "analyzer/base/output.h"
#include "analyzer/cli/command.h"
#include "analyzer/report/groups_text.h"

static int top = 20;

static const GOptionEntry options[] = {
    {"top", 0, 0, G_OPTION_ARG_INT, &top, "Rows in each table; 0 for all (default: 20)", "N"},
    {0},
};

static bool run(struct invocation *call, GError **error)
{
    g_autoptr(Input) input = input_open(call->operands[0], call->input, error);
    if (!input)
        return false;
    g_autoptr(Groups) groups = groups_new(input_trace(input));
    if (!trace_run(input_trace(input), error))
        return false;
    if (call->json)
        output_json(groups_json(groups));
    else
        groups_print(groups, top > 0 ? (unsigned)top : G_MAXUINT, stdout);
    return true;
}

const struct command goroutines_command = {
    .name = "goroutines",
    .purpose = "Show where each group of goroutines spent its time, and tasks and regions",
    .operands = "FILE",
    .details =
        "Groups are by start function, most running time first; those with the most alive at\n"
        "the end are always shown. A group's four states add up to its lifetime.",
    .examples = "  weft goroutines app.trace\n"
                "  weft goroutines --json app.trace | jq '.groups[0].waiting_ns'",
    .min_operands = 1,
    .max_operands = 1,
    .flags = TAKES_JSON | TAKES_WINDOW,
    .options = options,
    .run = run,
};
