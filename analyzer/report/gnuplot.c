#include "analyzer/report/gnuplot.h"

#include <errno.h>
#include <math.h>
#include <signal.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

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

static bool refuse(GError **error, const char *cause, const char *remedy)
{
    fail(error, "gnuplot %s; %s", cause, remedy);
    if (error)
        (*error)->code = ERROR_NO_GNUPLOT;
    return false;
}

bool gnuplot_require(GError **error)
{
    g_autofree char *path = g_find_program_in_path("gnuplot");
    return path ||
           refuse(error, "is not on PATH", "install it, on Debian with 'apt install gnuplot-nox'");
}

/* gnuplot quotes the offending line first, and gives its reason last. */
static void refuse_failure(GBytes *complaint, GError **error)
{
    size_t size = 0;
    const char *bytes = complaint ? g_bytes_get_data(complaint, &size) : NULL;
    g_autofree char *text = g_strstrip(g_strndup(size ? bytes : "", size));
    const char *last = strrchr(text, '\n');
    const char *reason = last ? last + 1 : text;
    g_autofree char *cause = g_strconcat("failed: ", *reason ? reason : "it drew nothing", NULL);
    refuse(error, cause, "it must be version 5.2 or later, with its svg and pngcairo terminals");
}

static GBytes *contents_of(int file, GError **error)
{
    g_autoptr(GMappedFile) mapped = g_mapped_file_new_from_fd(file, false, NULL);
    if (!mapped)
        fail_errno(error, ENOMEM, "read", "gnuplot's output");
    return mapped ? g_mapped_file_get_bytes(mapped) : NULL;
}

/* Files in memory stand for gnuplot's three streams: unlike pipes they need no tending. */
static GBytes *run_on_files(const GString *script, const int files[3], GError **error)
{
    for (ssize_t done = 0, more; done < (ssize_t)script->len; done += more) {
        if ((more = pwrite(files[0], script->str + done, script->len - done, done)) < 0) {
            fail_errno(error, errno, "write", "gnuplot's script");
            return NULL;
        }
    }
    GPid child;
    int status = 0;
    /* Unless it is named as a file, gnuplot reads its input with a system call for each byte. */
    char *command[] = {"gnuplot", "--default-settings", "/dev/stdin", NULL};
    if (!g_spawn_async_with_fds(NULL, command, NULL,
                                G_SPAWN_SEARCH_PATH | G_SPAWN_DO_NOT_REAP_CHILD |
                                    G_SPAWN_LEAVE_DESCRIPTORS_OPEN,
                                NULL, NULL, &child, files[0], files[1], files[2], error))
        return NULL;
    while (waitpid(child, &status, 0) < 0 && errno == EINTR)
        continue;
    if (WIFSIGNALED(status) && WTERMSIG(status) == SIGXFSZ) {
        fail_errno(error, EFBIG, "write", "the plot");
        return NULL;
    }
    if (WIFSIGNALED(status)) {
        fail(error, "gnuplot was killed (%s); check the limits that ulimit shows",
             g_strsignal(WTERMSIG(status)));
        return NULL;
    }
    if (status == 0 && lseek(files[1], 0, SEEK_END) > 0)
        return contents_of(files[1], error);
    g_autoptr(GBytes) complaint = contents_of(files[2], NULL);
    refuse_failure(complaint, error);
    return NULL;
}

GBytes *gnuplot_run(GString *script, GError **error)
{
    int files[3], made = 0;
    while (made < 3 && (files[made] = memfd_create("gnuplot", MFD_CLOEXEC)) >= 0)
        made++;
    GBytes *image = NULL;
    if (made < 3)
        fail_errno(error, errno, "run", "gnuplot");
    else if (gnuplot_require(error))
        image = run_on_files(script, files, error);
    while (made--)
        close(files[made]);
    g_string_free(script, true);
    return image;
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
