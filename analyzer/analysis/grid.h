/* Figures over time, in a fixed number of equal slices. When time runs past the last slice, pairs
 * of slices merge, so a trace of any length takes the same room and draws the same size of plot. */
#pragma once

#include <glib.h>
#include <math.h>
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

/* The rare halves of the functions below, which run for each interval of a trace. */
void grid_reach(struct grid *grid, int64_t offset);
void grid_spread_over(struct grid *grid, struct row *row, int64_t from, int64_t to, double weight);

static inline double row_combine(enum row_kind kind, double a, double b)
{
    if (kind == ROW_SUM)
        return a + b;
    return kind == ROW_MOST ? fmax(a, b) : fmin(a, b);
}

static inline int64_t grid_offset(const struct grid *grid, int64_t time)
{
    return MAX(time - grid->origin, 0);
}

/* The slice that `time` falls in, after merging as many as it takes to have one. */
static inline unsigned grid_slice(struct grid *grid, int64_t time)
{
    int64_t offset = grid_offset(grid, time);
    if (G_UNLIKELY(offset >> grid->shift >= GRID_SLICES))
        grid_reach(grid, offset);
    return (unsigned)(offset >> grid->shift);
}

static inline void grid_put(struct grid *grid, struct row *row, int64_t time, double value)
{
    double *slot = &row->values[grid_slice(grid, time)];
    *slot = row_combine(row->kind, *slot, value);
}

/* Adds to each slice of a ROW_SUM its overlap with [begin, end) in ns, times `weight`. */
static inline void grid_spread(struct grid *grid, struct row *row, int64_t begin, int64_t end,
                               double weight)
{
    if (end <= begin)
        return;
    unsigned last = grid_slice(grid, end);
    int64_t from = grid_offset(grid, begin), to = grid_offset(grid, end);
    if (from >> grid->shift == last)
        row->values[last] += (double)(to - from) * weight;
    else
        grid_spread_over(grid, row, from, to, weight);
}

/* Makes the values final for a recording that ends at `end`, and returns how many slices it has. */
unsigned grid_settle(struct grid *grid, int64_t end);

/* The value of `count` slices from `first`, taken as one. */
double row_merge(const struct row *row, unsigned first, unsigned count);
