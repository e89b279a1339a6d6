#include "analyzer/report/tuning.h"

#include "analyzer/base/units.h"

struct chart {
    GString *script;
    struct unit unit;
    double right, top;
};

/* Memory and CPU, each with its range, and a label that is made of numbers and our own words. */
static void write_point(struct chart *chart, const struct prediction *prediction, bool whole_label)
{
    struct estimate memory = prediction->figures[FIGURE_MEMORY];
    struct estimate cpu = prediction->figures[FIGURE_GC_CPU];
    double size = chart->unit.size, percent = 100 * share_of(prediction->cpu_share, cpu.value);
    g_autofree char *label = whole_label ? settings_text(prediction->settings) : NULL;
    g_string_append_printf(chart->script, "%g %g %g %g %g %g \"%s\"\n", memory.value / size,
                           cpu.value * percent, memory.low / size, memory.high / size,
                           cpu.low * percent, MIN(cpu.high * percent, 100), label ? label : "");
    chart->right = MAX(chart->right, (whole_label ? memory.high : memory.value) / size);
    chart->top = MAX(chart->top, MIN(cpu.high * percent, 100));
}

static void write_options(struct chart *chart, const struct tuning *tuning)
{
    for (unsigned i = 0; i < tuning->options->len; i++) {
        const struct prediction *option = &g_array_index(tuning->options, struct prediction, i);
        if (tuning_shows_option(tuning, option) ||
            settings_equal(option->settings, tuning->current.settings) ||
            (tuning->setting && settings_equal(option->settings, tuning->advised.settings)))
            write_point(chart, option, false);
    }
}

static void draw_bounds(struct chart *chart, const struct tuning_request *request)
{
    double memory = (double)request->memory_bytes / chart->unit.size;
    double budget = 100 * request->cpu_budget;
    if (memory > 0 && memory < 3 * chart->right) {
        g_string_append_printf(chart->script,
                               "set arrow from %1$g, graph 0 to %1$g, graph 1 nohead dashtype 2\n"
                               "set label 'container ' at %1$g, graph 0.95 right\n",
                               memory);
        chart->right = MAX(chart->right, memory);
    }
    if (budget > 0) {
        g_string_append_printf(
            chart->script,
            "set arrow from graph 0, first %1$g to graph 1, first %1$g nohead dashtype 2\n"
            "set label 'budget' at graph 0.01, first %1$g offset 0, 0.6\n",
            budget);
        chart->top = MAX(chart->top, budget);
    }
}

static void plot_points(GString *script, const char *name, const char *colour, const char *title)
{
    g_string_append_printf(script,
                           ", $%1$s using 1:2:3:4:5:6 with xyerrorbars pointtype 7 pointsize 1.2 "
                           "linecolor %2$s title '%3$s', $%1$s using 1:2:7 with labels left "
                           "offset 1, 0.9 textcolor %2$s notitle",
                           name, colour, title);
}

GBytes *tuning_plot(const struct tuning *tuning, enum plot_format format, GError **error)
{
    GString *script = gnuplot_begin(format, "tune", "Memory against GC CPU");
    struct chart chart = {script, size_unit(tuning->current.figures[FIGURE_MEMORY].value), 1, 0.1};
    /* A point outside the plot, since gnuplot will not plot an empty table. */
    g_string_append(script, "$options << end\n-1 0 -1 -1 0 0\n\n");
    write_options(&chart, tuning);
    g_string_append(script, "end\n$current << end\n");
    write_point(&chart, &tuning->current, true);
    g_string_append(script, "end\n$advised << end\n");
    if (tuning->setting)
        write_point(&chart, &tuning->advised, true);
    g_string_append(script, "end\n$asked << end\n");
    for (unsigned i = 0; i < tuning->what_ifs->len; i++)
        write_point(&chart, &g_array_index(tuning->what_ifs, struct prediction, i), true);
    g_string_append(script, "end\n");
    draw_bounds(&chart, &tuning->request);

    g_string_append_printf(script,
                           "set xlabel 'Memory at its peak (%s)'\nset xrange [0:%g]\n"
                           "set ylabel 'GC CPU (%% of all Ps)'\nset yrange [0:%g]\n"
                           "plot $options using 1:5:6 with filledcurves linecolor '#dcebf5' "
                           "title 'range', $options using 1:2 with linespoints pointtype 7 "
                           "pointsize 0.5 linecolor " BLUE " title 'predicted'",
                           chart.unit.name, chart.right * 1.1, chart.top * 1.1);
    plot_points(script, "current", BLACK, "current");
    if (tuning->setting)
        plot_points(script, "advised", GREEN, "advised");
    if (tuning->what_ifs->len)
        plot_points(script, "asked", RED, "what if");
    g_string_append_c(script, '\n');
    return gnuplot_run(script, error);
}
