#include "analyzer/cli/command.h"

#include "analyzer/base/output.h"
#include "analyzer/base/units.h"
#include "analyzer/report/tuning.h"

static char **what_ifs, *memory, *budget, *recorded, *plot_path;
static gboolean markdown, verify;

static bool parse_budget(const char *text, double *share, GError **error)
{
    char *rest;
    *share = g_ascii_strtod(text, &rest) / 100;
    /* A bare 0.05 could be meant as 5%. */
    bool clear = strcmp(rest, "%") == 0 || (!*rest && *share >= 0.01);
    return (clear && *share > 0 && *share <= 1) ||
           fail(error, "--cpu-budget %s is not a percentage; write it as 5%% or 0.5%%", text);
}

static bool parse_request(struct tuning_request *request, GError **error)
{
    *request = (struct tuning_request){.what_ifs = what_ifs};
    struct pacer_settings unused;
    for (char **text = what_ifs; text && *text; text++) {
        if (!settings_parse(*text, &unused, error))
            return false;
    }
    if (memory && !parse_size(memory, &request->memory_bytes, error))
        return false;
    if (memory && request->memory_bytes < MIB)
        return fail(error, "--memory %s is under 1 MiB; give a unit, as in 512MiB", memory);
    return !budget || parse_budget(budget, &request->cpu_budget, error);
}

static bool parse_recorded(struct stated_settings *stated, GError **error)
{
    const uint64_t unset = PACER_OFF - 1;
    struct pacer_settings settings = {unset, unset};
    if (!settings_parse(recorded, &settings, error))
        return false;
    *stated =
        (struct stated_settings){settings.gogc != unset, settings.limit_bytes != unset, settings};
    return true;
}

static bool check_usage(const struct invocation *call, GError **error)
{
    bool has_program = call->program && *call->program;
    if (verify && !has_program)
        return fail(error, "--verify needs a program to run; add -- PROGRAM ARGS");
    if (has_program && !verify)
        return fail(error, "tune runs a program only to verify its advice; add --verify");
    if (!verify && !call->operand_count)
        return fail(error, "tune needs a trace or a gctrace log; see 'weft tune --help'");
    if (markdown && call->json)
        return fail(error, "--markdown and --json are two formats; choose one");
    if (plot_path && !g_str_has_suffix(plot_path, ".svg") && !g_str_has_suffix(plot_path, ".png"))
        return fail(error, "--plot %s names no format; end it in .svg or .png", plot_path);
    return !plot_path || gnuplot_require(error);
}

/* The first trial, under the environment's settings. Returns its cycles, of which it needs some. */
static struct gc_history *try_current(char **program, const struct stated_settings *environment,
                                      GArray *trials, GError **error)
{
    struct trial trial = {.role = "current", .predicted.settings = environment->settings};
    struct gc_history *history;
    notice("running %s under its current settings", program[0]);
    if (!verify_run(program, NULL, &trial, &history, error))
        return NULL;
    if (!history) {
        fail(error,
             "%s printed no gc line; it must be a Go or weft program that collects at least "
             "once and keeps its standard error",
             program[0]);
        return NULL;
    }
    history->stated = *environment;
    g_array_append_val(trials, trial);
    return history;
}

static bool try_prediction(char **program, const char *role, const struct prediction *prediction,
                           GArray *trials, GError **error)
{
    struct trial trial = {.role = role, .predicted = *prediction, .was_predicted = true};
    g_autofree char *settings = settings_text(prediction->settings);
    g_autoptr(GcHistory) history = NULL;
    notice("running %s under %s", program[0], settings);
    if (!verify_run(program, &prediction->settings, &trial, &history, error))
        return false;
    g_array_append_val(trials, trial);
    return true;
}

static bool try_predictions(char **program, const struct tuning *tuning, GArray *trials,
                            GError **error)
{
    if (tuning->setting && !try_prediction(program, "advised", &tuning->advised, trials, error))
        return false;
    for (unsigned i = 0; i < tuning->what_ifs->len; i++) {
        if (!try_prediction(program, "what if",
                            &g_array_index(tuning->what_ifs, struct prediction, i), trials, error))
            return false;
    }
    return true;
}

static bool write_plot(struct output *output, const struct tuning *tuning, GError **error)
{
    enum plot_format format = g_str_has_suffix(plot_path, ".png") ? PLOT_PNG : PLOT_SVG;
    g_autoptr(GBytes) image = tuning_plot(tuning, format, error);
    if (!image)
        return false;
    fwrite(g_bytes_get_data(image, NULL), g_bytes_get_size(image), 1, output_stream(output));
    return output_commit(output, error);
}

static bool run(struct invocation *call, GError **error)
{
    struct tuning_request request;
    struct stated_settings stated, environment;
    g_autoptr(Output) plot = NULL;
    if (!check_usage(call, error) || !parse_request(&request, error) ||
        (recorded && !parse_recorded(&stated, error)) ||
        (verify && !verify_environment(&environment, error)) ||
        (plot_path && !(plot = output_open(plot_path, OUTPUT_BINARY, error))))
        return false;

    g_autoptr(Input) input = NULL;
    g_autoptr(GcHistory) history = NULL;
    if (call->operand_count && (!(input = input_open(call->operands[0], call->input, error)) ||
                                !(history = gc_history_read(input, call->input.window, error))))
        return false;
    g_autoptr(GArray) trials = verify ? g_array_new(false, false, sizeof(struct trial)) : NULL;
    g_autoptr(GcHistory) tried =
        verify ? try_current(call->program, &environment, trials, error) : NULL;
    if (verify && !tried)
        return false;
    if (!history)
        history = g_steal_pointer(&tried);
    if (recorded)
        history->stated = stated;

    g_autoptr(Tuning) tuning = tuning_new(history, &request);
    if ((verify && !try_predictions(call->program, tuning, trials, error)) ||
        (plot && !write_plot(plot, tuning, error)))
        return false;
    if (call->json)
        output_json(tuning_json(tuning, trials));
    else
        tuning_print(&(struct page){.out = stdout, .markdown = markdown}, tuning, trials);
    return true;
}

const struct command tune_command = {
    .name = "tune",
    .purpose = "Advise on GOGC and GOMEMLIMIT, and predict what other settings would cost",
    .operands = "[FILE] [--verify -- PROGRAM ARGS]",
    .details =
        "FILE is a trace or a gctrace log. Predictions are for the recorded amount of work, and\n"
        "what a --what-if does not name stays as it was recorded.\n\n"
        "--verify runs PROGRAM to its end under the current settings, then under the advised\n"
        "ones and each --what-if. With no FILE, the first of these runs is the recording.",
    .examples = "  weft tune app.trace\n"
                "  kubectl logs api-7d9f | weft tune - --memory 2GiB --cpu-budget 5%\n"
                "  weft tune gc.log --what-if GOGC=200 --what-if GOGC=off,GOMEMLIMIT=1GiB\n"
                "  weft tune --verify -- ./batch input.csv",
    .max_operands = 1,
    .flags = TAKES_JSON | TAKES_WINDOW | TAKES_PROGRAM,
    .options =
        (const GOptionEntry[]){
            {"what-if", 0, 0, G_OPTION_ARG_FILENAME_ARRAY, &what_ifs,
             "Predict for GOGC=N,GOMEMLIMIT=SIZE; may be repeated", "SETTINGS"},
            {"memory", 0, 0, G_OPTION_ARG_FILENAME, &memory, "The container's size: 2GiB", "SIZE"},
            {"cpu-budget", 0, 0, G_OPTION_ARG_FILENAME, &budget,
             "The share of all Ps that GC may take: 5%", "PERCENT"},
            {"recorded", 0, 0, G_OPTION_ARG_FILENAME, &recorded,
             "The recording's settings, in place of inferring them", "SETTINGS"},
            {"plot", 0, 0, G_OPTION_ARG_FILENAME, &plot_path,
             "Draw memory against CPU in this .svg or .png", "PATH"},
            {"markdown", 0, 0, G_OPTION_ARG_NONE, &markdown, "Print Markdown", NULL},
            {"verify", 0, 0, G_OPTION_ARG_NONE, &verify,
             "Run PROGRAM and show predicted beside measured", NULL},
            {0}},
    .run = run,
};
