#include "analyzer/report/gnuplot.h"

#include <gio/gio.h>
#include <math.h>
#include <signal.h>
#include <string.h>

#include "analyzer/base/error.h"

GString *gnuplot_begin(enum plot_format format, const char *name, const char *title)
{
    GString *script = g_string_new("set encoding utf8\n");
    g_autofree char *id = g_strdelimit(g_strdup(name), "-", '_');
    if (format == PLOT_SVG) {
        g_string_append_printf(script,
                               "set terminal svg size 1000,440 dynamic noenhanced name '%s' "
                               "font 'sans-serif,13' background '#ffffff'\n",
                               id);
    } else {
        g_string_append(script, "set terminal pngcairo size 1500,660 noenhanced font 'sans,14' "
                                "linewidth 1.5\n");
    }
    g_string_append_printf(script,
                           "set title '%s'\n"
                           "set border 3 linecolor '#555555'\n"
                           "set tics nomirror out scale 0.6\n"
                           "set grid back linetype 1 linecolor '#e6e6e6'\n"
                           "set key below horizontal Left reverse samplen 2 width 1 height 1\n"
                           "set style fill solid noborder\n",
                           title);
    return script;
}

bool gnuplot_require(GError **error)
{
    g_autofree char *path = g_find_program_in_path("gnuplot");
    return path || fail(error, "gnuplot is not on PATH; install it, on Debian with "
                               "'apt install gnuplot-nox'");
}

/* gnuplot quotes the offending line first, and gives its reason last. */
static void refuse_failure(GBytes *complaint, GError **error)
{
    size_t size = 0;
    const char *bytes = complaint ? g_bytes_get_data(complaint, &size) : NULL;
    g_autofree char *text = g_strstrip(g_strndup(size ? bytes : "", size));
    const char *last = strrchr(text, '\n');
    fail(error,
         "gnuplot failed: %s; it must be version 5.2 or later, with its svg and pngcairo "
         "terminals",
         last    ? last + 1
         : *text ? text
                 : "it drew nothing");
}

GBytes *gnuplot_run(GString *script, GError **error)
{
    g_autoptr(GBytes) input = g_string_free_to_bytes(script);
    if (!gnuplot_require(error))
        return NULL;
    g_autoptr(GSubprocess) child =
        g_subprocess_new(G_SUBPROCESS_FLAGS_STDIN_PIPE | G_SUBPROCESS_FLAGS_STDOUT_PIPE |
                             G_SUBPROCESS_FLAGS_STDERR_PIPE,
                         error, "gnuplot", "--default-settings", NULL);
    if (!child)
        return NULL;
    g_autoptr(GBytes) image = NULL;
    g_autoptr(GBytes) complaint = NULL;
    /* A gnuplot that gives up early must not take us with it. */
    sighandler_t on_broken_pipe = signal(SIGPIPE, SIG_IGN);
    bool talked = g_subprocess_communicate(child, input, NULL, &image, &complaint, NULL);
    signal(SIGPIPE, on_broken_pipe);
    if (talked && g_subprocess_get_successful(child) && g_bytes_get_size(image))
        return g_steal_pointer(&image);
    refuse_failure(complaint, error);
    return NULL;
}

static struct unit choose_unit(const struct unit *units, double most)
{
    while (units[1].name && most >= 2 * units[1].size)
        units++;
    return *units;
}

struct unit time_unit(double most_ns)
{
    static const struct unit units[] = {{1, "ns"},     {1e3, "µs"},   {1e6, "ms"}, {1e9, "s"},
                                        {60e9, "min"}, {3600e9, "h"}, {0, NULL}};
    return choose_unit(units, most_ns);
}

struct unit size_unit(double most_bytes)
{
    static const struct unit units[] = {
        {1 << 10, "KiB"}, {1 << 20, "MiB"}, {1 << 30, "GiB"}, {0, NULL}};
    return choose_unit(units, most_bytes);
}

void gnuplot_duration_axis(GString *script, const char *axis, double least, double most)
{
    static const char *const names[] = {"ns", "µs", "ms", "s"};
    int first = (int)floor(log10(MAX(least, 1)));
    int last = MAX((int)ceil(log10(MAX(most, 1) * 1.05)), first + 1);
    g_string_append_printf(script, "set logscale %s\nset %srange [0.999e%d:1.001e%d]\nset %stics (",
                           axis, axis, first, last, axis);
    for (int power = first; power <= last; power++) {
        int unit = MIN(power / 3, 3);
        g_string_append_printf(script, "'%g %s' 1e%d%s", pow(10, power - 3 * unit), names[unit],
                               power, power < last ? ", " : ")\n");
    }
}
