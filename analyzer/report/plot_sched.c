/* The scheduler's plots. */
#include "analyzer/report/plot_draw.h"

#include <math.h>

#include "analyzer/base/units.h"

enum { CELL_COLUMNS = 160, MOST_PROC_ROWS = 32 };

/* x is 1 / (1 - quantile) on a logarithmic axis, so each further nine gets the same width. */
static void write_tail(GString *script, const char *name, const struct histogram *latency)
{
    const double step = 1.07;
    g_string_append_printf(script, "$%s << end\n", name);
    for (int i = 0; pow(step, i) < (double)latency->count; i++) {
        int64_t ns = histogram_quantile(latency, 1 - 1 / pow(step, i));
        g_string_append_printf(script, "%g %g\n", pow(step, i), (double)MAX(ns, 1));
    }
    g_string_append_printf(script, "%g %g\nend\n", (double)latency->count,
                           (double)MAX(latency->max, 1));
}

static void set_percentile_axis(GString *script, uint64_t count)
{
    g_string_append_printf(script,
                           "set logscale x\nset xrange [1:%g]\n"
                           "set xlabel 'Percentile of %s waits'\nset xtics ('0' 1, '50' 2",
                           (double)MAX(count, 10) * 1.3, COUNT(count));
    for (int nines = 1; pow(10, nines) <= (double)MAX(count, 10); nines++)
        g_string_append_printf(script, ", '%.12g' 1e%d", 100 - 100 / pow(10, nines), nines);
    g_string_append(script, ")\n");
}

void draw_latency(GString *script, const struct timeline *timeline)
{
    static const char *const causes[DELAY_CAUSES][2] = {
        {"woken", BLUE}, {"created", GREEN}, {"preempted", RED}, {"other", PURPLE}};
    struct histogram all = {0};
    for (int cause = 0; cause < DELAY_CAUSES; cause++)
        histogram_merge(&all, &timeline->latency[cause]);
    if (!all.count) {
        plot_nothing(script, "No goroutine waited for a P");
        return;
    }
    write_tail(script, "all", &all);
    for (int cause = 0; cause < DELAY_CAUSES; cause++)
        write_tail(script, causes[cause][0], &timeline->latency[cause]);
    set_percentile_axis(script, all.count);
    gnuplot_duration_axis(script, "y", (double)histogram_quantile(&all, 0.05), (double)all.max);
    g_string_append_printf(script,
                           "set ylabel 'Wait for a P'\n"
                           "set label 'p50 %s    p99 %s    longest %s' at graph 0.02, 0.95\nplot ",
                           DURATION(histogram_quantile(&all, 0.5)),
                           DURATION(histogram_quantile(&all, 0.99)), DURATION(all.max));
    for (int cause = 0; cause < DELAY_CAUSES; cause++) {
        if (timeline->latency[cause].count) {
            g_string_append_printf(script, "$%1$s with lines linecolor %2$s title '%1$s', ",
                                   causes[cause][0], causes[cause][1]);
        }
    }
    g_string_append(script, "$all with lines linewidth 2.5 linecolor " BLACK " title 'all'\n");
    histogram_clear(&all);
}

static double band_floor(int band)
{
    return HEAT_FLOOR_NS * pow(10, (double)band / HEAT_BANDS_PER_DECADE);
}

/* Writes one row of cells, each run of equal levels as one box: that keeps an SVG small. */
static void write_cells(GString *script, const struct columns *columns, const double *levels,
                        double bottom, double top)
{
    for (unsigned first = 0, after = 0; first < columns->count; first = after) {
        while (after < columns->count && levels[after] == levels[first])
            after++;
        if (levels[first] > 0) {
            g_string_append_printf(script, "%.12g %.12g %g %g %g\n", column_x(columns, first),
                                   column_x(columns, after), bottom, top, levels[first]);
        }
    }
}

#define CELLS "$cells using 1:3:1:2:3:4:5 with boxxyerror fillcolor palette notitle"

void draw_heatmap(GString *script, const struct timeline *timeline)
{
    struct columns columns = plot_time_axis(script, timeline, CELL_COLUMNS);
    int lowest = -1, highest = -1;
    double most = 10;
    g_string_append(script, "$cells << end\n");
    for (int band = 0; band < HEAT_BANDS; band++) {
        double levels[CELL_COLUMNS];
        for (unsigned i = 0; i < columns.count; i++) {
            double count = column_value(&columns, timeline->heat[band], i);
            levels[i] = count > 0 ? exp2(round(log2(count))) : 0;
            most = MAX(most, levels[i]);
            highest = count > 0 ? band : highest;
        }
        lowest = lowest < 0 ? highest : lowest;
        write_cells(script, &columns, levels, band_floor(band), band_floor(band + 1));
    }
    g_string_append(script, "end\n");
    if (highest < 0) {
        plot_nothing(script, "No goroutine waited for a P");
        return;
    }
    gnuplot_duration_axis(script, "y", band_floor(lowest) * 1.01, band_floor(highest + 1) * 0.9);
    g_string_append_printf(script,
                           "set ylabel 'Wait for a P'\nset cblabel 'Waits in the cell'\n"
                           "set logscale cb\nset cbrange [1:%g]\nset format cb '%%.0f'\n"
                           "set palette maxcolors 32 defined "
                           "(0 '#f3c969', 1 '#e8743b', 2 '#a42c60', 3 '#240b4a')\n"
                           "plot " CELLS "\n",
                           most);
}

/* A row of the plot stands for `each` Ps from `first`. */
static void write_busy_row(GString *script, const struct columns *columns, int first, int each)
{
    const double step = 10;
    int after = MIN(first + each, columns->timeline->procs);
    double levels[CELL_COLUMNS];
    for (unsigned i = 0; i < columns->count; i++) {
        double busy = 0;
        for (int p = first; p < after; p++)
            busy += column_share(columns, columns->timeline->per_proc[p].busy_ns, i);
        double percent = 100 * busy / (after - first);
        levels[i] = percent > 0 ? MAX(round(percent / step) * step, 1) : 0;
    }
    write_cells(script, columns, levels, first - 0.5 + 0.04 * each, after - 0.5 - 0.04 * each);
}

/* Returns how many steals it wrote. */
static double write_steals(GString *script, const struct columns *columns, int first, int each)
{
    double total = 0;
    for (unsigned i = 0; i < columns->count; i++) {
        double steals = 0;
        for (int p = first; p < MIN(first + each, columns->timeline->procs); p++)
            steals += column_value(columns, columns->timeline->per_proc[p].steals, i);
        if (steals > 0) {
            g_string_append_printf(script, "%.12g %g %.2f\n",
                                   (column_x(columns, i) + column_x(columns, i + 1)) / 2,
                                   first + (each - 1) / 2.0, MIN(0.6 + 0.25 * log10(steals), 1.3));
        }
        total += steals;
    }
    return total;
}

void draw_procs(GString *script, const struct timeline *timeline)
{
    int procs = timeline->procs, each = (procs + MOST_PROC_ROWS - 1) / MOST_PROC_ROWS;
    struct columns columns = plot_time_axis(script, timeline, procs > 16 ? 80 : CELL_COLUMNS);
    /* A box of no size, since gnuplot will not plot an empty table. */
    g_string_append_printf(script, "$cells << end\n%1$.12g %1$.12g 0 0 0\n", column_x(&columns, 0));
    for (int first = 0; first < procs; first += each)
        write_busy_row(script, &columns, first, each);
    g_string_append(script, "end\n$steals << end\n");
    double steals = 0;
    for (int first = 0; first < procs; first += each)
        steals += write_steals(script, &columns, first, each);
    g_string_append_printf(script,
                           "end\nunset grid\nset ylabel 'P'\nset yrange [%g:-0.5]\nset ytics %d\n"
                           "set cblabel 'Time running goroutines (%%)'\nset cbrange [0:100]\n"
                           "set palette maxcolors 32 defined (0 '#eef4fa', 1 '#08519c')\n"
                           "plot " CELLS,
                           procs - 0.5, (procs + 15) / 16);
    if (steals > 0) {
        g_string_append_printf(script,
                               ", $steals with points pointtype 7 pointsize variable "
                               "linecolor " ORANGE " title '%s steals, marked at the thief'\n",
                               COUNT((uint64_t)steals));
    } else {
        g_string_append_printf(script, ", NaN with dots linecolor '#ffffff' title '%s'\n",
                               timeline->trace->is_weft ? "No steals"
                                                        : "A Go trace does not record steals");
    }
}

void draw_goroutines(GString *script, const struct timeline *timeline)
{
    struct row *const *crowds = timeline->crowd_ns;
    const struct layer layers[] = {
        {crowds[CROWD_RUNNING], "running", GREEN},     {crowds[CROWD_RUNNABLE], "runnable", RED},
        {crowds[CROWD_SYSCALL], "syscall", PURPLE},    {crowds[CROWD_GC], "waiting for GC", ORANGE},
        {crowds[CROWD_SYNC], "channel or lock", BLUE}, {crowds[CROWD_NETWORK], "network", SKY},
        {crowds[CROWD_OTHER], "asleep, other", GREY},
    };
    struct columns columns = plot_time_axis(script, timeline, 256);
    g_string_append(script, "set ylabel 'Goroutines (mean count)'\nset format y '%.10g'\n");
    plot_stack(script, &columns, layers, G_N_ELEMENTS(layers), 1);
}
