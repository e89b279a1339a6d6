#include "analyzer/cli/command.h"
#include "analyzer/record/program.h"
#include "analyzer/record/service.h"

static struct record_options given;
static struct service_options for_service;

static const GOptionEntry options[] = {
    {"ring", 0, 0, G_OPTION_ARG_FILENAME, &given.ring,
     "Keep only the newest history, within this size", "SIZE"},
    {"ring-file", 0, 0, G_OPTION_ARG_FILENAME, &given.ring_file,
     "Where the ring lives (default: beside the output)", "PATH"},
    {"triggers", 0, 0, G_OPTION_ARG_FILENAME, &given.triggers,
     "When to save a snapshot: task=100ms,pause=5ms,...", "LIST"},
    {"snapshots", 0, 0, G_OPTION_ARG_FILENAME, &given.snapshots,
     "Where snapshots go (default: beside the output)", "FOLDER"},
    {"seconds", 0, 0, G_OPTION_ARG_FILENAME, &for_service.seconds,
     "How long to record a URL for (default: 5)", "N"},
    {"header", 'H', 0, G_OPTION_ARG_FILENAME_ARRAY, &for_service.headers,
     "Send 'Name: value' to the URL, or each line of @FILE", "HEADER"},
    {"cacert", 0, 0, G_OPTION_ARG_FILENAME, &for_service.authorities,
     "Trust these certificates for an https URL", "FILE"},
    {0},
};

static bool run(struct invocation *call, GError **error)
{
    if (call->operand_count == 1 && !call->program) {
        if (given.ring || given.ring_file || given.triggers || given.snapshots)
            return fail(error, "the ring's options go with a program after '--'; for the ring of a "
                               "service, record HOST:PORT/debug/pprof/ring");
        return record_service(call->operands[0], &for_service, call->output, error);
    }
    if (call->operand_count || !call->program || !*call->program)
        return fail(error,
                    "record needs a program after '--', or one URL; write 'weft record -o FILE -- "
                    "PROGRAM ARGS' or 'weft record -o FILE HOST:PORT'");
    if (for_service.seconds || for_service.headers || for_service.authorities)
        return fail(
            error,
            "--seconds, --header and --cacert go with a URL; a program is recorded until it ends");
    given.output = call->output;
    return record_program(call->program, &given, &call->status, error);
}

const struct command record_command = {
    .name = "record",
    .purpose = "Record a trace of a weft program, or of a running Go or weft service",
    .operands = "URL | -- PROGRAM [ARGS]",
    .details = "The program needs no change, and may be started through a wrapper such as sh -c.\n"
               "The trace is finished however the program ends, even by SIGKILL, and the exit\n"
               "status is the program's. With --ring, SIGUSR2 saves a snapshot.\n\n"
               "URL is HOST:PORT or a full address of a service that serves /debug/pprof/.",
    .examples = "  weft record -o app.trace -- ./app --port 8080\n"
                "  weft record -o last.trace --ring 64MiB --triggers task=100ms -- ./app\n"
                "  weft record -o live.trace --seconds 10 localhost:6060",
    .max_operands = ANY_NUMBER,
    .flags = NEEDS_OUTPUT | TAKES_PROGRAM,
    .options = options,
    .run = run,
};
