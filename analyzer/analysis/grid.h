/* Figures over time, in a fixed number of equal slices. When time runs past the last slice, pairs
 * of slices merge, so a trace of any length takes the same room and draws the same size of plot. */
#pragma once

#include <glib.h>
#include <stdint.h>

enum { GRID_SLICES = 1024 };

/* What a slice keeps of the values put in it. An empty one holds 0, or NAN for the last two. */
enum row_kind { ROW_SUM, ROW_MOST, ROW_LEAST };

struct row {
    enum row_kind kind;
    double values[GRID_SLICES];

    /* Whole slices that grid_spread has covered but not yet added, as differences. */
    double cover[GRID_SLICES];
};

struct grid {
    int64_t origin; /* when slice 0 begins; set it before the first value */
    unsigned shift; /* a slice is 2^shift ns */
    GPtrArray *rows;
};

void grid_init(struct grid *grid);
void grid_clear(struct grid *grid);

/* The grid owns it. */
struct row *grid_add_row(struct grid *grid, enum row_kind kind);

void grid_put(struct grid *grid, struct row *row, int64_t time, double value);

/* Adds to each slice of a ROW_SUM its overlap with [begin, end) in ns, times `weight`. */
void grid_spread(struct grid *grid, struct row *row, int64_t begin, int64_t end, double weight);

/* Makes the values final for a recording that ends at `end`, and returns how many slices it has. */
unsigned grid_settle(struct grid *grid, int64_t end);

/* The value of `count` slices from `first`, taken as one. */
double row_merge(const struct row *row, unsigned first, unsigned count);
