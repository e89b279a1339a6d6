#include "analyzer/base/output.h"
#include "analyzer/cli/command.h"
#include "analyzer/model/excerpt.h"
#include "analyzer/report/export_perfetto.h"

static const char *const format_names[] = {"go", "perfetto", NULL};
static bool (*const writers[])(struct trace *, FILE *, GError **) = {trace_write_excerpt,
                                                                     export_perfetto};
static char *format_name;

static const GOptionEntry options[] = {
    {"format", 'f', 0, G_OPTION_ARG_FILENAME, &format_name, "go or perfetto", "FORMAT"},
    {0},
};

static bool run(struct invocation *call, GError **error)
{
    if (!format_name)
        return fail(error, "export needs a format; add --format go or --format perfetto");
    int format = command_choose("format", format_name, format_names, error);
    if (format < 0)
        return false;
    g_autoptr(Output) output = output_open(call->output ? call->output : "-", OUTPUT_BINARY, error);
    if (!output)
        return false;
    call->input.rereadable = true;
    g_autoptr(Input) input = input_open(call->operands[0], call->input, error);
    return input && writers[format](input_trace(input), output_stream(output), error) &&
           output_commit(output, error);
}

const struct command export_command = {
    .name = "export",
    .purpose = "Convert a trace for Perfetto, or for 'go tool trace' and gotraceui",
    .operands = "FILE",
    .details = "A Perfetto file is many times the size of the trace: cut a large one down with\n"
               "--from and --to. For Go's format they pick whole generations, of about a second.",
    .examples = "  weft export --format perfetto --from 2s --to 3s -o app.pftrace app.trace\n"
                "  weft export --format go -o plain.trace app.trace && go tool trace plain.trace",
    .min_operands = 1,
    .max_operands = 1,
    .flags = TAKES_OUTPUT | TAKES_WINDOW,
    .options = options,
    .run = run,
};
