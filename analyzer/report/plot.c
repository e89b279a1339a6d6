#include "analyzer/report/plot_draw.h"

#include <math.h>

#include "analyzer/base/units.h"

static const struct {
    const char *name, *title, *caption;
    void (*draw)(GString *script, const struct timeline *timeline);
} plots[PLOT_KINDS] = {
    [PLOT_LATENCY] = {"latency", "Scheduling latency",
                      "How long runnable goroutines waited for a P, out to the longest wait.",
                      draw_latency},
    [PLOT_HEATMAP] = {"heatmap", "Scheduling latency over time",
                      "When the long waits happened; the colour bar gives how many.", draw_heatmap},
    [PLOT_PROCS] = {"procs", "Activity of each P",
                    "How busy each P was, and when it stole work from another.", draw_procs},
    [PLOT_GOROUTINES] = {"goroutines", "Goroutines by state",
                         "A band that only grows is a pile-up, and its state says of what kind.",
                         draw_goroutines},
    [PLOT_HEAP] = {"heap", "Heap against its goal",
                   "Each tooth is a GC cycle; a rising floor is a growing live heap.", draw_heap},
    [PLOT_PAUSES] = {"pauses", "Stop-the-world pauses", "The longest pause in each slice of time.",
                     draw_pauses},
    [PLOT_ASSISTS] = {"assists", "Mark assists",
                      "Time that goroutines spent marking to pay for their allocations.",
                      draw_assists},
    [PLOT_GC_CPU] = {"gc-cpu", "CPU taken by the collector",
                     "Idle marking costs the program nothing; the other three do.", draw_gc_cpu},
    [PLOT_MMU] = {"mmu", "Minimum mutator utilisation",
                  "The least CPU that the program had in any window of each length.", draw_mmu},
};

const char *plot_name(enum plot_kind kind)
{
    return plots[kind].name;
}

const char *plot_title(enum plot_kind kind)
{
    return plots[kind].title;
}

const char *plot_caption(enum plot_kind kind)
{
    return plots[kind].caption;
}

bool plot_available(const struct timeline *timeline, enum plot_kind kind)
{
    return timeline->trace || kind >= PLOT_HEAP;
}

GBytes *plot_render(const struct timeline *timeline, enum plot_kind kind, enum plot_format format,
                    GError **error)
{
    GString *script = gnuplot_begin(format, plots[kind].name, plots[kind].title);
    plots[kind].draw(script, timeline);
    return gnuplot_run(script, error);
}

static int64_t column_ns(const struct columns *columns, unsigned column)
{
    const struct timeline *timeline = columns->timeline;
    if (column >= columns->count)
        return timeline->end;
    return timeline->grid.origin +
           ((int64_t)(column * columns->slices_each) << timeline->grid.shift);
}

double column_x(const struct columns *columns, unsigned column)
{
    return (double)column_ns(columns, column) / columns->unit.size;
}

double column_value(const struct columns *columns, const struct row *row, unsigned column)
{
    /* The last takes in the slices left over, which alone would make a sliver of noise. */
    unsigned slices = column + 1 < columns->count ? columns->slices_each : GRID_SLICES;
    return row ? row_merge(row, column * columns->slices_each, slices) : 0;
}

double column_share(const struct columns *columns, const struct row *row, unsigned column)
{
    return share_of(column_value(columns, row, column),
                    (double)(column_ns(columns, column + 1) - column_ns(columns, column)));
}

/* Returns how many it drew. Past a few dozen they would hide the plot. */
static unsigned draw_run_starts(GString *script, const struct columns *columns)
{
    enum { MOST_LINES = 40 };
    unsigned drawn = 0;
    for (unsigned i = 0; i < columns->count && drawn < MOST_LINES; i++) {
        if (isnan(column_value(columns, columns->timeline->run_starts, i)))
            continue;
        g_string_append_printf(script,
                               "set arrow from %1$.12g, graph 0 to %1$.12g, graph 1 nohead front "
                               "dashtype 2 linecolor " BLACK "\n",
                               column_x(columns, i));
        drawn++;
    }
    return drawn;
}

struct columns plot_time_axis(GString *script, const struct timeline *timeline, unsigned most)
{
    unsigned each = (timeline->slices + most - 1) / most;
    struct columns columns = {timeline, MAX(timeline->slices / each, 1), each,
                              time_unit((double)(timeline->end - timeline->grid.origin))};
    const char *since = timeline->trace ? "since the trace began" : "since the process began";
    if (draw_run_starts(script, &columns))
        since = "with the runs laid end to end";
    g_string_append_printf(script,
                           "set xlabel 'Time %s (%s)'\nset xrange [%.15g:%.15g]\n"
                           "set format x '%%.12g'\n",
                           since, columns.unit.name, column_x(&columns, 0),
                           column_x(&columns, columns.count));
    return columns;
}

void plot_stack(GString *script, const struct columns *columns, const struct layer *layers,
                unsigned count, double scale)
{
    double highest = 0;
    g_string_append(script, "$stack << end\n");
    for (unsigned edge = 0; edge < 2 * columns->count; edge++) {
        g_string_append_printf(script, "%.12g", column_x(columns, (edge + 1) / 2));
        double top = 0;
        for (unsigned i = 0; i < count; i++) {
            top += scale * column_share(columns, layers[i].row, edge / 2);
            g_string_append_printf(script, " %.5g", top);
        }
        g_string_append_c(script, '\n');
        highest = MAX(highest, top);
    }
    g_string_append_printf(script, "end\nset yrange [0:%g]\nplot ",
                           highest > 0 ? highest * 1.05 : 1);
    for (unsigned i = count; i-- > 0;) {
        g_string_append_printf(script,
                               "$stack using 1:%u with filledcurves y1=0 linecolor %s title '%s'%s",
                               i + 2, layers[i].colour, layers[i].title, i ? ", " : "\n");
    }
}

void plot_nothing(GString *script, const char *message)
{
    g_string_append_printf(script,
                           "unset tics; unset key; unset grid; unset border; unset xlabel\n"
                           "set label '%s' at graph 0.5, 0.5 center\nplot [0:1] [0:1] 2\n",
                           message);
}
