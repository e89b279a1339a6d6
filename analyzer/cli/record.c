#include "analyzer/cli/command.h"
#include "analyzer/record/program.h"

static struct record_options given;

static const GOptionEntry options[] = {
    {"ring", 0, 0, G_OPTION_ARG_FILENAME, &given.ring,
     "keep only the newest history, within this size", "SIZE"},
    {"ring-file", 0, 0, G_OPTION_ARG_FILENAME, &given.ring_file,
     "where the ring lives (default: beside the output)", "PATH"},
    {"triggers", 0, 0, G_OPTION_ARG_FILENAME, &given.triggers,
     "when to save a snapshot: task=100ms,pause=5ms,...", "LIST"},
    {"snapshots", 0, 0, G_OPTION_ARG_FILENAME, &given.snapshots,
     "where snapshots go (default: beside the output)", "FOLDER"},
    {0},
};

static bool run(struct invocation *call, GError **error)
{
    if (call->operand_count || !call->program || !*call->program)
        return fail(error, "record needs a program after '--'; write 'weft record -o FILE -- "
                           "PROGRAM ARGS'");
    given.output = call->output;
    return record_program(call->program, &given, &call->status, error);
}

const struct command record_command = {
    .name = "record",
    .purpose = "Record a trace of a program",
    .operands = "-- PROGRAM [ARGS]",
    .details = "The program needs no change, and may be started through a wrapper such as sh -c.\n"
               "The trace is finished however the program ends, even by SIGKILL, and the exit\n"
               "status is the program's. With --ring, SIGUSR2 saves a snapshot.",
    .examples = "  weft record -o app.trace -- ./app --port 8080\n"
                "  weft record -o last.trace --ring 64MiB --triggers task=100ms -- ./app",
    .max_operands = ANY_NUMBER,
    .flags = NEEDS_OUTPUT | TAKES_PROGRAM,
    .options = options,
    .run = run,
};
