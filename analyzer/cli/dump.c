#include "analyzer/report/dump.h"
#include "analyzer/cli/command.h"

static gboolean stacks;

static const GOptionEntry options[] = {
    {"stacks", 0, 0, G_OPTION_ARG_NONE, &stacks, "Print whole stacks, not one frame of each", NULL},
    {0},
};

static bool run(struct invocation *call, GError **error)
{
    g_autoptr(Input) input = input_open(call->operands[0], call->input, error);
    struct dump_style style = {.json = call->json, .full_stacks = stacks};
    return input && dump_trace(input_trace(input), style, stdout, error);
}

const struct command dump_command = {
    .name = "dump",
    .purpose = "Print every event, in order",
    .operands = "FILE",
    .details =
        "A line holds the time in seconds, the thread, P and goroutine that it happened on,\n"
        "the event and its arguments. With --json each line is one object.",
    .examples = "  weft dump --from 1.20s --to 1.21s app.trace\n"
                "  weft dump --json app.trace | jq 'select(.event == \"STW_BEGIN\")'",
    .min_operands = 1,
    .max_operands = 1,
    .flags = TAKES_JSON | TAKES_WINDOW,
    .options = options,
    .run = run,
};
