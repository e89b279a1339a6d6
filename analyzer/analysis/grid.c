#include "analyzer/analysis/grid.h"

#include <math.h>

void grid_init(struct grid *grid)
{
    *grid = (struct grid){.rows = g_ptr_array_new_with_free_func(g_free)};
}

void grid_clear(struct grid *grid)
{
    g_ptr_array_unref(grid->rows);
}

static double empty_value(enum row_kind kind)
{
    return kind == ROW_SUM ? 0 : NAN;
}

struct row *grid_add_row(struct grid *grid, enum row_kind kind)
{
    struct row *row = g_new0(struct row, 1);
    row->kind = kind;
    for (unsigned i = 0; i < GRID_SLICES; i++)
        row->values[i] = empty_value(kind);
    g_ptr_array_add(grid->rows, row);
    return row;
}

double row_merge(const struct row *row, unsigned first, unsigned count)
{
    double value = empty_value(row->kind);
    for (unsigned i = first; i < MIN(first + count, GRID_SLICES); i++)
        value = row_combine(row->kind, value, row->values[i]);
    return value;
}

static void add_cover(struct row *row, unsigned shift)
{
    double level = 0;
    for (unsigned i = 0; row->kind == ROW_SUM && i < GRID_SLICES; i++) {
        level += row->cover[i];
        row->values[i] += ldexp(level, (int)shift);
        row->cover[i] = 0;
    }
}

static void widen(struct grid *grid)
{
    for (unsigned r = 0; r < grid->rows->len; r++) {
        struct row *row = grid->rows->pdata[r];
        add_cover(row, grid->shift);
        for (unsigned i = 0; i < GRID_SLICES; i++)
            row->values[i] = row_merge(row, 2 * i, 2);
    }
    grid->shift++;
}

void grid_reach(struct grid *grid, int64_t offset)
{
    while (offset >> grid->shift >= GRID_SLICES)
        widen(grid);
}

void grid_spread_over(struct grid *grid, struct row *row, int64_t from, int64_t to, double weight)
{
    unsigned first = (unsigned)(from >> grid->shift), last = (unsigned)(to >> grid->shift);
    row->values[first] += (double)(((int64_t)(first + 1) << grid->shift) - from) * weight;
    row->values[last] += (double)(to - ((int64_t)last << grid->shift)) * weight;
    row->cover[first + 1] += weight;
    row->cover[last] -= weight;
}

unsigned grid_settle(struct grid *grid, int64_t end)
{
    unsigned last = grid_slice(grid, end - 1);
    for (unsigned r = 0; r < grid->rows->len; r++)
        add_cover(grid->rows->pdata[r], grid->shift);
    return last + 1;
}
