#include "analyzer/analysis/profile.h"
#include "analyzer/base/output.h"
#include "analyzer/base/units.h"
#include "analyzer/cli/command.h"
#include "analyzer/report/profile_pprof.h"

static char *kind_name, *at;

static const GOptionEntry options[] = {
    {"kind", 'k', 0, G_OPTION_ARG_FILENAME, &kind_name, "What to profile (default: sched)", "KIND"},
    {"at", 0, 0, G_OPTION_ARG_FILENAME, &at, "The moment for --kind goroutine (default: the end)",
     "TIME"},
    {0},
};

static bool end_window_at(enum profile_kind kind, struct window *window, GError **error)
{
    int64_t moment;
    if (kind != PROFILE_GOROUTINE)
        return fail(error, "--at goes with --kind goroutine; for other kinds use --from and --to");
    if (!parse_duration(at, SECOND, &moment, error))
        return false;
    *window = (struct window){moment, moment + 1};
    return true;
}

static bool add_file(struct profile *profile, const char *path, struct input_options how,
                     GError **error)
{
    how.symbols = profile->symbols;
    g_autoptr(Input) input = input_open(path, how, error);
    if (!input)
        return false;
    struct trace *trace = input_trace(input);
    profile_subscribe(profile, trace);
    if (!trace_run(trace, error))
        return false;
    if (profile->kind == PROFILE_STEAL && !trace->is_weft)
        warning("%s is a Go trace, and Go does not record steals", trace->name);
    return true;
}

static bool run(struct invocation *call, GError **error)
{
    int kind = kind_name ? command_choose("kind", kind_name, profile_kind_names, error) : 0;
    if (kind < 0 || (at && !end_window_at(kind, &call->input.window, error)))
        return false;
    g_autoptr(Output) output = output_open(call->output ? call->output : "-", OUTPUT_BINARY, error);
    if (!output)
        return false;

    struct symbols *symbols = symbols_new();
    g_autoptr(Profile) profile = profile_new(kind, symbols);
    symbols_unref(symbols);
    for (char **path = call->operands; *path; path++)
        if (!add_file(profile, *path, call->input, error))
            return false;
    if (kind == PROFILE_CPU && profile->samples->len == 0)
        warning("there are no CPU samples; run the CPU profiler while tracing, or try --kind wall");
    return profile_write_pprof(profile, output_stream(output), error) &&
           output_commit(output, error);
}

const struct command pprof_command = {
    .name = "pprof",
    .purpose = "Write a profile for 'go tool pprof', from one trace or several",
    .operands = "FILE...",
    .details = "Kinds:\n"
               "  sched       waiting for a P, by the stack that made the goroutine runnable\n"
               "  sync        every wait on a channel, select, lock, wait group or condition\n"
               "  contention  waits for a lock or for room in a channel; no idle workers\n"
               "  net         waiting for the network\n"
               "  syscall     time in system calls\n"
               "  assist      time in mark assists, by the allocation that paid\n"
               "  stw         pauses, by the stack that stopped the world\n"
               "  preempt     preemptions, and the wait to run again\n"
               "  steal       goroutines stolen from run queues (weft traces only)\n"
               "  cpu         the CPU samples in the trace\n"
               "  wall        running and waiting together\n"
               "  goroutine   the goroutines alive at one moment\n\n"
               "Samples carry the labels group, reason, task and gc (on or off).",
    .examples = "  weft pprof --kind sched -o sched.pb.gz app.trace\n"
                "  go tool pprof -top -tagfocus gc=on sched.pb.gz\n"
                "  weft pprof --kind contention -o fleet.pb.gz replica-*.trace",
    .min_operands = 1,
    .max_operands = ANY_NUMBER,
    .flags = TAKES_OUTPUT | TAKES_WINDOW,
    .options = options,
    .run = run,
};
