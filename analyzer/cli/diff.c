#include "analyzer/report/diff.h"

#include "analyzer/base/output.h"
#include "analyzer/cli/command.h"
#include "analyzer/report/overview.h"

static char *unit;
static gboolean per_second;

static const GOptionEntry options[] = {
    {"unit", 0, 0, G_OPTION_ARG_FILENAME, &unit, "The unit of work, as for explain", "UNIT"},
    {"per-second", 0, 0, G_OPTION_ARG_NONE, &per_second, "Scale by length, not by work done", NULL},
    {0},
};

static struct recording *read_recording(const char *path, struct input_options how, GError **error)
{
    g_autoptr(Input) input = input_open(path, how, error);
    if (input && input_kind(input) == INPUT_TRACE)
        return recording_of_trace(input_trace(input), unit, error);
    json_t *figures = input ? overview_read(input, how.window, false, error) : NULL;
    return figures ? recording_of_figures(figures) : NULL;
}

static bool read_side(GPtrArray *side, char **paths, struct input_options how, GError **error)
{
    for (; *paths; paths++) {
        struct recording *recording = read_recording(*paths, how, error);
        if (!recording)
            return false;
        g_ptr_array_add(side, recording);
    }
    return true;
}

static bool compare(struct invocation *call, char **before_paths, char **after_paths,
                    GError **error)
{
    g_autoptr(GPtrArray) before = g_ptr_array_new_with_free_func(recording_free);
    g_autoptr(GPtrArray) after = g_ptr_array_new_with_free_func(recording_free);
    if (!read_side(before, before_paths, call->input, error) ||
        !read_side(after, after_paths, call->input, error))
        return false;
    g_autoptr(Diff) diff = diff_new(before, after, per_second);
    if (unit && !diff->unit)
        return fail(error,
                    "not every recording has %d of the unit '%s'; 'weft explain FILE' lists "
                    "the units of one",
                    FEWEST_CASES, unit);
    if (call->json)
        output_json(diff_json(diff, call->input.symbols));
    else
        diff_print(&(struct page){.out = stdout}, diff, call->input.symbols);
    return true;
}

static bool run(struct invocation *call, GError **error)
{
    if (call->program ? !*call->program : call->operand_count != 2)
        return fail(error, "diff needs two sides; write A B, or A1 A2 -- B1 B2");
    char *first[] = {call->operands[0], NULL};
    call->input.symbols = symbols_new();
    bool done = call->program ? compare(call, call->operands, call->program, error)
                              : compare(call, first, call->operands + 1, error);
    symbols_unref(call->input.symbols);
    return done;
}

const struct command diff_command = {
    .name = "diff",
    .purpose = "Show what got better or worse between recordings",
    .operands = "A B | A1 A2... -- B1 B2...",
    .details = "Totals are scaled by the work done if every recording has the same unit of work,\n"
               "and otherwise by length. It takes three or more recordings a side to tell a\n"
               "modest change from noise. Options go before the --.",
    .examples = "  weft diff old.trace new.trace\n"
                "  weft diff old-*.trace -- new-*.trace",
    .min_operands = 1,
    .max_operands = ANY_NUMBER,
    .flags = TAKES_JSON | TAKES_WINDOW | TAKES_PROGRAM,
    .options = options,
    .run = run,
};
