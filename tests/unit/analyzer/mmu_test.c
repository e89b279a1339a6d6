#include "analyzer/analysis/mmu.h"
#include "tests/support/test.h"

enum { TICKS = 3000, TICK_NS = 1000 };

START_TEST(it_agrees_with_trying_every_window)
{
    uint64_t random = test_seed();
    double taken[TICKS] = {0};
    struct mmu mmu;
    mmu_init(&mmu);
    for (int end = 60; end < TICKS; end += 1 + (int)(test_random(&random) % 50)) {
        int begin = end - 1 - (int)(test_random(&random) % 50);
        double share = test_random(&random) % 8 ? 0.25 : 1;
        mmu_add(&mmu, begin * TICK_NS, end * TICK_NS, share);
        for (int tick = begin; tick < end; tick++)
            taken[tick] = MIN(taken[tick] + share, 1);
    }
    mmu_finish(&mmu);
    for (unsigned window = 0; window <= 12; window += 4) {
        int length = (int)(mmu_window_ns(window) / TICK_NS);
        double most = 0;
        for (int first = 0; first + length <= TICKS; first++) {
            double sum = 0;
            for (int tick = first; tick < first + length; tick++)
                sum += taken[tick];
            most = MAX(most, sum);
        }
        ck_assert_double_eq_tol(mmu_utilisation(&mmu, window), 1 - most / length, 1e-9);
    }
    mmu_clear(&mmu);
}
END_TEST

START_TEST(an_early_worst_case_outlives_its_batch)
{
    const int64_t millisecond = 1000000;
    struct mmu mmu;
    mmu_init(&mmu);
    mmu_add(&mmu, 0, 5 * millisecond, 1);
    for (int64_t at = 100 * millisecond; at < 1500000 * millisecond; at += 10 * millisecond)
        mmu_add(&mmu, at, at + millisecond, 1);
    ck_assert_uint_lt(mmu.stretches->len, 100000);
    mmu_finish(&mmu);
    ck_assert_int_eq(mmu_window_ns(16), 10 * millisecond);
    ck_assert_double_eq_tol(mmu_utilisation(&mmu, 16), 0.5, 1e-9);
    mmu_clear(&mmu);
}
END_TEST

TEST_MAIN(it_agrees_with_trying_every_window, an_early_worst_case_outlives_its_batch)
