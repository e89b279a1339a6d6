/* What the files that draw plots share. Each draw_ function ends a script with its plot command. */
#pragma once

#include "analyzer/report/plot.h"

/* The timeline's slices, merged into the columns of one plot. */
struct columns {
    const struct timeline *timeline;
    unsigned count, slices_each;
    struct unit unit;
};

/* Sets up the x axis as time, for at most `most` columns. */
struct columns plot_time_axis(GString *script, const struct timeline *timeline, unsigned most);

/* Where a column begins, in the axis's unit. Column `count` is the end of the recording. */
double column_x(const struct columns *columns, unsigned column);

double column_value(const struct columns *columns, const struct row *row, unsigned column);

/* A row of time, over the time that the column covers. */
double column_share(const struct columns *columns, const struct row *row, unsigned column);

struct layer {
    const struct row *row;
    const char *title, *colour;
};

/* Stacks each layer's column_share, times `scale`, with the first at the bottom. */
void plot_stack(GString *script, const struct columns *columns, const struct layer *layers,
                unsigned count, double scale);

/* In place of a plot, for a recording in which there is none of what it shows. */
void plot_nothing(GString *script, const char *message);

void draw_latency(GString *script, const struct timeline *timeline);
void draw_heatmap(GString *script, const struct timeline *timeline);
void draw_procs(GString *script, const struct timeline *timeline);
void draw_goroutines(GString *script, const struct timeline *timeline);
void draw_heap(GString *script, const struct timeline *timeline);
void draw_pauses(GString *script, const struct timeline *timeline);
void draw_assists(GString *script, const struct timeline *timeline);
void draw_gc_cpu(GString *script, const struct timeline *timeline);
void draw_mmu(GString *script, const struct timeline *timeline);
