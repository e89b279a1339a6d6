#include "analyzer/analysis/grid.h"
#include "tests/support/test.h"

#include <math.h>

enum { ORIGIN = 5000, LENGTH = 100000 };

START_TEST(merging_slices_loses_and_moves_nothing)
{
    static double expected[LENGTH];
    uint64_t random = test_seed();
    struct grid grid;
    grid_init(&grid);
    grid.origin = ORIGIN;
    struct row *sum = grid_add_row(&grid, ROW_SUM);
    for (int end = 1; end < LENGTH; end += 1 + (int)(test_random(&random) % 400)) {
        int begin = (int)(test_random(&random) % (unsigned)end);
        grid_spread(&grid, sum, ORIGIN + begin, ORIGIN + end, 0.5);
        for (int ns = begin; ns < end; ns++)
            expected[ns] += 0.5;
    }
    unsigned slices = grid_settle(&grid, ORIGIN + LENGTH);
    ck_assert(slices > GRID_SLICES / 2 && slices <= GRID_SLICES);
    for (int ns = 0; ns < LENGTH; ns++)
        sum->values[ns >> grid.shift] -= expected[ns];
    for (unsigned i = 0; i < GRID_SLICES; i++)
        ck_assert_double_eq_tol(sum->values[i], 0, 1e-6);
    grid_clear(&grid);
}
END_TEST

START_TEST(extremes_survive_merging_and_empty_slices_stay_empty)
{
    struct grid grid;
    grid_init(&grid);
    struct row *most = grid_add_row(&grid, ROW_MOST), *least = grid_add_row(&grid, ROW_LEAST);
    for (int ns = 0; ns < 100; ns++) {
        grid_put(&grid, most, ns, ns == 40 ? 9 : 5);
        grid_put(&grid, least, ns, ns == 60 ? 1 : 5);
    }
    grid_settle(&grid, INT64_C(1) << 40);
    ck_assert(most->values[0] == 9 && least->values[0] == 1);
    ck_assert(isnan(row_merge(most, 1, GRID_SLICES)));
    grid_clear(&grid);
}
END_TEST

TEST_MAIN(merging_slices_loses_and_moves_nothing,
          extremes_survive_merging_and_empty_slices_stay_empty)
