/* The collector's plots. */
#include "analyzer/report/plot_draw.h"

#include <math.h>

#include "analyzer/base/units.h"

static double whole_row(const struct row *row)
{
    return row_merge(row, 0, GRID_SLICES);
}

/* A blank line, which breaks a curve, wherever a log does not go on from the cycle before. */
static void write_break(GString *script, const struct columns *columns, unsigned column)
{
    const struct timeline *timeline = columns->timeline;
    if (!isnan(column_value(columns, timeline->run_starts, column)) ||
        !isnan(column_value(columns, timeline->gap_ends, column)))
        g_string_append_c(script, '\n');
}

/* Writes the columns that have a value, in units of `size`. Returns the least of the values. */
static double write_row(GString *script, const char *name, const struct columns *columns,
                        const struct row *row, double size)
{
    double least = NAN;
    g_string_append_printf(script, "$%s << end\n", name);
    for (unsigned i = 0; i < columns->count; i++) {
        double value = column_value(columns, row, i) / size;
        write_break(script, columns, i);
        if (isinf(value))
            g_string_append_c(script, '\n');
        else if (!isnan(value))
            g_string_append_printf(script, "%.12g %g\n", column_x(columns, i), value);
        least = fmin(least, value);
    }
    /* A point outside the plot, since gnuplot will not plot an empty table. */
    g_string_append(script, "\n-1 1\nend\n");
    return least;
}

static void write_sawtooth(GString *script, const struct columns *columns, double size)
{
    const struct timeline *timeline = columns->timeline;
    g_string_append(script, "$heap << end\n");
    for (unsigned i = 0; i < columns->count; i++) {
        double least = column_value(columns, timeline->heap_least, i) / size;
        double most = column_value(columns, timeline->heap_most, i) / size;
        bool falls = !isnan(column_value(columns, timeline->live_bytes, i));
        write_break(script, columns, i);
        if (!isnan(most)) {
            g_string_append_printf(script, "%1$.12g %2$g\n%1$.12g %3$g\n", column_x(columns, i),
                                   falls ? most : least, falls ? least : most);
        }
    }
    g_string_append(script, "end\n");
}

void draw_heap(GString *script, const struct timeline *timeline)
{
    double heap = whole_row(timeline->heap_most);
    if (isnan(heap)) {
        plot_nothing(script, "The collected heap did not change");
        return;
    }
    /* A goal that is far off, as under a roomy limit, should not flatten the heap. */
    double top = heap;
    for (unsigned i = 0; i < timeline->slices; i++) {
        if (timeline->goal_bytes->values[i] < 8 * heap)
            top = fmax(top, timeline->goal_bytes->values[i]);
    }
    struct unit unit = size_unit(top);
    struct columns columns = plot_time_axis(script, timeline, GRID_SLICES);
    write_sawtooth(script, &columns, unit.size);
    write_row(script, "goal", &columns, timeline->goal_bytes, unit.size);
    write_row(script, "live", &columns, timeline->live_bytes, unit.size);
    g_string_append_printf(script,
                           "set ylabel 'Heap (%s)'\nset yrange [0:%g]\n"
                           "plot $heap with lines linecolor " BLUE " title 'in use', "
                           "$goal with fsteps linewidth 1.5 linecolor " RED " title 'goal', "
                           "$live with points pointtype 7 pointsize 0.7 linecolor " GREEN
                           " title 'live after a cycle'\n",
                           unit.name, MAX(top / unit.size, 1) * 1.05);
}

void draw_pauses(GString *script, const struct timeline *timeline)
{
    double longest = fmax(whole_row(timeline->gc_pause_ns), whole_row(timeline->other_pause_ns));
    if (isnan(longest)) {
        plot_nothing(script, "The world was never stopped");
        return;
    }
    struct columns columns = plot_time_axis(script, timeline, GRID_SLICES / 2);
    double least = write_row(script, "gc", &columns, timeline->gc_pause_ns, 1);
    double least_other = write_row(script, "other", &columns, timeline->other_pause_ns, 1);
    gnuplot_duration_axis(script, "y", MAX(fmin(least, least_other) * 0.95, 100), longest);
    g_string_append_printf(script,
                           "set ylabel 'Length of the pause'\n"
                           "set label 'longest %s' at graph 0.02, 0.95\n"
                           "plot $gc with impulses linecolor '#f0c9ab' notitle, "
                           "$gc with points pointtype 7 pointsize 0.8 linecolor " RED
                           " title 'for the collector'%s\n",
                           DURATION(longest),
                           isnan(least_other) ? ""
                                              : ", $other with points pointtype 5 pointsize 0.8 "
                                                "linecolor " BLUE " title 'for another reason'");
}

void draw_assists(GString *script, const struct timeline *timeline)
{
    const struct row *assists = timeline->gc_share_ns[GC_WORK_ASSIST];
    if (whole_row(assists) <= 0) {
        plot_nothing(script, "No goroutine had to assist the collector");
        return;
    }
    struct columns columns = plot_time_axis(script, timeline, GRID_SLICES / 2);
    g_string_append(script, "set ylabel 'Assist time (ms per second)'\nunset key\n");
    plot_stack(script, &columns, &(struct layer){assists, "assists", ORANGE}, 1,
               1000.0 * timeline->procs);
}

void draw_gc_cpu(GString *script, const struct timeline *timeline)
{
    struct row *const *work = timeline->gc_share_ns;
    const struct layer layers[] = {{work[GC_WORK_PAUSE], "pauses", RED},
                                   {work[GC_WORK_ASSIST], "assists", ORANGE},
                                   {work[GC_WORK_BACKGROUND], "background marking", BLUE},
                                   {work[GC_WORK_IDLE], "idle marking", GREY}};
    struct columns columns = plot_time_axis(script, timeline, 256);
    g_string_append(script, "set ylabel 'Share of all Ps (%)'\n");
    plot_stack(script, &columns, layers, G_N_ELEMENTS(layers), 100);
}

void draw_mmu(GString *script, const struct timeline *timeline)
{
    double length = (double)(timeline->end - timeline->grid.origin);
    unsigned windows = 2;
    while (windows < MMU_WINDOWS && (double)mmu_window_ns(windows) <= length)
        windows++;
    g_string_append(script, "$mmu << end\n");
    for (unsigned i = 0; i < windows; i++) {
        g_string_append_printf(script, "%g %.2f %.2f\n", (double)mmu_window_ns(i),
                               100 * mmu_utilisation(&timeline->mmu, i),
                               100 * mmu_utilisation(&timeline->pause_mmu, i));
    }
    g_string_append(script, "end\n");
    gnuplot_duration_axis(script, "x", (double)mmu_window_ns(0),
                          (double)mmu_window_ns(windows - 1) * 0.9);
    g_string_append_printf(script,
                           "set xlabel 'Length of the window'\nset yrange [-1:101]\nset rmargin 5\n"
                           "set ylabel 'Share of all Ps left to the program (%%)'\n"
                           "plot $mmu using 1:3 with lines linewidth 2 linecolor " RED
                           " title 'after pauses', $mmu using 1:2 with lines linewidth 2 "
                           "linecolor " BLUE " title 'after pauses, assists and marking%s'\n",
                           timeline->trace ? "" : " (estimated)");
}
