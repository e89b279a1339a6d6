#include "analyzer/report/leaks.h"
#include "analyzer/base/output.h"
#include "analyzer/cli/command.h"

static bool run(struct invocation *call, GError **error)
{
    g_autoptr(Input) input = input_open(call->operands[0], call->input, error);
    if (!input)
        return false;
    g_autoptr(Leaks) leaks = leaks_new(input_trace(input));
    if (!trace_run(input_trace(input), error))
        return false;
    json_auto_t *answer = leaks_json(leaks);
    if (call->json)
        output_json(json_incref(answer));
    else
        leaks_print(&(struct page){.out = stdout}, input_name(input), answer);
    return true;
}

const struct command leaks_command = {
    .name = "leaks",
    .purpose = "Name the goroutines that pile up and never finish",
    .operands = "FILE",
    .details = "A pool of idle workers, a burst that drains and a warm-up are not leaks. Exits 0\n"
               "whether or not it finds one.",
    .examples = "  weft leaks app.trace\n"
                "  weft leaks --json --from 10s app.trace",
    .min_operands = 1,
    .max_operands = 1,
    .flags = TAKES_JSON | TAKES_WINDOW,
    .run = run,
};
