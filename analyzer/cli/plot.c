#include "analyzer/cli/command.h"

#include <errno.h>
#include <glib/gstdio.h>
#include <sys/stat.h>

#include "analyzer/base/output.h"
#include "analyzer/base/text.h"
#include "analyzer/report/drawing.h"

static const char *const formats[] = {[PLOT_SVG] = "svg", [PLOT_PNG] = "png", NULL};
static char *format_name, **kind_names;
static gboolean png;

static const GOptionEntry options[] = {
    {"format", 0, 0, G_OPTION_ARG_FILENAME, &format_name, "svg (the default) or png", "FORMAT"},
    {"png", 0, 0, G_OPTION_ARG_NONE, &png, "The same as --format png", NULL},
    {"kind", 0, 0, G_OPTION_ARG_FILENAME_ARRAY, &kind_names, "Draw only these plots", "NAME,..."},
    {0},
};

/* Sets a bit for each plot that --kind names. */
static bool choose_kinds(unsigned *kinds, GError **error)
{
    const char *names[PLOT_KINDS + 1] = {NULL};
    for (int kind = 0; kind < PLOT_KINDS; kind++)
        names[kind] = plot_name(kind);
    for (char **list = kind_names; list && *list; list++) {
        g_auto(GStrv) words = g_strsplit(*list, ",", 0);
        for (char **word = words; *word; word++) {
            int kind = command_choose("plot", *word, names, error);
            if (kind < 0)
                return false;
            *kinds |= BIT(kind);
        }
    }
    return true;
}

static struct timeline *read_timeline(struct input *input, struct window window, GError **error)
{
    if (input_kind(input) == INPUT_TEXT) {
        g_autoptr(GcHistory) history = gc_history_of_log(input, window, error);
        if (history && history->cycles->len < history->totals.cycles)
            warning("plotting the last %u cycles; --to selects earlier ones", history->cycles->len);
        return history ? timeline_of_log(history) : NULL;
    }
    g_autoptr(Timeline) timeline = timeline_new(input_trace(input));
    return trace_run(input_trace(input), error) ? g_steal_pointer(&timeline) : NULL;
}

/* Every plot is drawn and written before any takes its name, so a failure leaves none. */
static bool write_plots(const struct timeline *timeline, unsigned kinds, enum plot_format format,
                        const char *folder, GError **error)
{
    for (int kind = 0; kind < PLOT_KINDS; kind++)
        if (kinds & BIT(kind) && !plot_available(timeline, kind))
            return fail(error, "a gctrace log does not hold what the %s plot shows; record a trace",
                        plot_name(kind));
    g_auto(Drawing) drawing;
    drawing_start(&drawing, timeline, kinds ? kinds : ALL_BITS, format);
    if (!drawing_finish(&drawing, error))
        return false;

    g_autoptr(GPtrArray) outputs = g_ptr_array_new_with_free_func((GDestroyNotify)output_free);
    g_autoptr(GString) listing = g_string_new(NULL);
    for (int kind = 0; kind < PLOT_KINDS; kind++) {
        GBytes *image = drawing.images[kind];
        if (!image)
            continue;
        g_autofree char *name = g_strjoin(".", plot_name(kind), formats[format], NULL);
        g_autofree char *path = g_build_filename(folder, name, NULL);
        struct output *output = output_open(path, OUTPUT_BINARY, error);
        if (!output)
            return false;
        g_ptr_array_add(outputs, output);
        FILE *stream = output_stream(output);
        if (!fwrite(g_bytes_get_data(image, NULL), g_bytes_get_size(image), 1, stream) ||
            fflush(stream) != 0)
            return fail_errno(error, errno, "write", path);
        text_append_safe(listing, path);
        g_string_append_printf(listing, "%*s%s\n", (int)(16 - strlen(name)), "", plot_title(kind));
    }
    for (unsigned i = 0; i < outputs->len; i++) {
        if (!output_commit(outputs->pdata[i], error))
            return false;
    }
    fputs(listing->str, stdout);
    return true;
}

static bool run(struct invocation *call, GError **error)
{
    unsigned kinds = 0;
    int format = format_name ? command_choose("format", format_name, formats, error)
                             : (png ? PLOT_PNG : PLOT_SVG);
    if (format < 0 || !choose_kinds(&kinds, error) || !gnuplot_require(error))
        return false;
    const char *folder = call->output;
    bool existed = g_file_test(folder, G_FILE_TEST_EXISTS);
    if (strcmp(folder, "-") == 0 || (existed && !g_file_test(folder, G_FILE_TEST_IS_DIR)))
        return fail(error, "%s is not a folder; plot writes several files, so give -o one", folder);

    g_autoptr(Input) input = input_open(call->operands[0], call->input, error);
    g_autoptr(Timeline) timeline = input ? read_timeline(input, call->input.window, error) : NULL;
    if (!timeline)
        return false;
    if (g_mkdir_with_parents(folder, 0777) != 0)
        return fail_errno(error, errno, "create", folder);
    if (write_plots(timeline, kinds, format, folder, error))
        return true;
    if (!existed)
        g_rmdir(folder);
    return false;
}

const struct command plot_command = {
    .name = "plot",
    .purpose = "Draw latency, goroutines, Ps, the heap and the collector's work",
    .operands = "-o DIR FILE",
    .details = "Writes each plot to DIR/NAME.svg or DIR/NAME.png, through gnuplot.\n\n"
               "From a trace:          latency, heatmap, procs, goroutines\n"
               "From a trace or a log: heap, pauses, assists, gc-cpu, mmu",
    .examples = "  weft plot -o plots app.trace\n"
                "  weft plot -o plots --format png --kind heap,pauses gc.log",
    .min_operands = 1,
    .max_operands = 1,
    .flags = NEEDS_OUTPUT | TAKES_WINDOW,
    .options = options,
    .run = run,
};
