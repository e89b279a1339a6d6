#include "analyzer/cli/command.h"

#include <stdio.h>
#include <string.h>

#include "analyzer/base/output.h"
#include "analyzer/base/text.h"
#include "analyzer/base/units.h"

/* Static, like the commands' own options: they last until the process ends. */
static gboolean json, help;
static char *from, *to, *output;

static const struct {
    unsigned flag; /* 0 for every command */
    GOptionEntry entry;
} shared_options[] = {
    {TAKES_OUTPUT,
     {"output", 'o', 0, G_OPTION_ARG_FILENAME, &output, "Where to write the result", "PATH"}},
    {TAKES_JSON, {"json", 0, 0, G_OPTION_ARG_NONE, &json, "Print JSON", NULL}},
    {TAKES_WINDOW,
     {"from", 0, 0, G_OPTION_ARG_FILENAME, &from,
      "Start this long after the recording began: 1.5s, 200ms", "TIME"}},
    {TAKES_WINDOW,
     {"to", 0, 0, G_OPTION_ARG_FILENAME, &to, "Stop this long after the recording began", "TIME"}},
    {0, {"help", 'h', 0, G_OPTION_ARG_NONE, &help, "Show this help", NULL}},
};

int command_choose(const char *what, const char *typed, const char *const *choices, GError **error)
{
    for (int i = 0; choices[i]; i++)
        if (strcmp(typed, choices[i]) == 0)
            return i;
    const char *nearest = text_nearest(typed, choices);
    g_autofree char *all = g_strjoinv(", ", (char **)choices);
    if (nearest)
        fail(error, "unknown %s '%s'; did you mean '%s'?", what, typed, nearest);
    else
        fail(error, "unknown %s '%s'; choose one of %s", what, typed, all);
    return -1;
}

/* Ends with an entry of zeros. */
static GOptionEntry *all_options(const struct command *command)
{
    GArray *all = g_array_new(true, true, sizeof(GOptionEntry));
    for (const GOptionEntry *own = command->options; own && own->long_name; own++)
        g_array_append_vals(all, own, 1);
    for (size_t i = 0; i < G_N_ELEMENTS(shared_options); i++)
        if (!shared_options[i].flag || command->flags & shared_options[i].flag)
            g_array_append_vals(all, &shared_options[i].entry, 1);
    return (void *)g_array_free(all, false);
}

static void print_help(const struct command *command, const GOptionEntry *options)
{
    printf("Usage: weft %s [OPTIONS] %s\n\n%s.\n", command->name, command->operands,
           command->purpose);
    if (command->details)
        printf("\n%s\n", command->details);
    printf("\nOptions:\n");
    for (; options->long_name; options++) {
        char letter[] = {'-', options->short_name, ',', '\0'};
        g_autofree char *name = g_strjoin(" ", options->long_name, options->arg_description, NULL);
        printf("  %3s --%-18s %s\n", options->short_name ? letter : "", name, options->description);
    }
    printf("\nExamples:\n%s\n", command->examples);
}

static bool refuse_option(const struct command *command, const GOptionEntry *options,
                          const GError *cause, GError **error)
{
    const char *typed = strstr(cause->message, " --");
    if (typed && cause->code == G_OPTION_ERROR_UNKNOWN_OPTION) {
        g_autoptr(GPtrArray) names = g_ptr_array_new_null_terminated(0, NULL, true);
        for (; options->long_name; options++)
            g_ptr_array_add(names, (char *)options->long_name);
        g_autofree char *name = g_strndup(typed + 3, strcspn(typed + 3, "="));
        const char *nearest = text_nearest(name, (const char *const *)names->pdata);
        if (nearest)
            return fail(error, "unknown option --%s; did you mean --%s?", name, nearest);
    }
    return fail(error, "%c%s; see 'weft %s --help'", g_ascii_tolower(cause->message[0]),
                cause->message + 1, command->name);
}

static bool parse_window(struct window *window, GError **error)
{
    *window = WHOLE_TRACE;
    if ((from && !parse_duration(from, SECOND, &window->from, error)) ||
        (to && !parse_duration(to, SECOND, &window->to, error)))
        return false;
    if (window->from >= window->to)
        return fail(error, "--to %s is not after --from %s; both count from the recording's start",
                    to, from ? from : "0");
    return true;
}

static bool check_usage(const struct command *command, const struct invocation *call,
                        GError **error)
{
    const char *name = command->name;
    if (call->operand_count < command->min_operands)
        return fail(error, "%s needs %s; see 'weft %s --help'", name, command->operands, name);
    if (call->operand_count > command->max_operands)
        return fail(error, "'%s' is one argument too many for %s; see 'weft %s --help'",
                    call->operands[command->max_operands], name, name);
    if ((command->flags & NEEDS_OUTPUT) == NEEDS_OUTPUT && (!output || !*output))
        return fail(error, "%s needs somewhere to write; add -o PATH", name);
    return true;
}

bool command_run(const struct command *command, char **argv, int *status, GError **error)
{
    int argc = 0;
    while (argv[argc] && strcmp(argv[argc], "--") != 0)
        argc++;
    char **rest = argv[argc] ? argv + argc + 1 : NULL;

    g_autofree GOptionEntry *options = all_options(command);
    g_autoptr(GOptionContext) context = g_option_context_new(NULL);
    g_autoptr(GError) cause = NULL;
    g_option_context_set_help_enabled(context, false);
    g_option_context_add_main_entries(context, options, NULL);
    if (!g_option_context_parse(context, &argc, &argv, &cause))
        return refuse_option(command, options, cause, error);
    if (help) {
        print_help(command, options);
        return true;
    }

    struct invocation call = {.operands = argv + 1, .output = output, .json = json};
    if (command->flags & TAKES_PROGRAM)
        call.program = g_steal_pointer(&rest);
    while (rest && *rest)
        argv[argc++] = *rest++;
    argv[argc] = NULL;
    call.operand_count = argc - 1;
    for (int i = 0; i < call.operand_count; i++)
        output_protect(call.operands[i]);

    bool done = check_usage(command, &call, error) && parse_window(&call.input.window, error) &&
                command->run(&call, error);
    *status = call.status;
    return done;
}
