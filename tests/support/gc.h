/* Tests whose body is the first goroutine, for the collector and interface values. */
#pragma once

#include "tests/support/run.h"

static _Atomic int first_failed_line;

/* An assertion for a goroutine. The test goes on, and fails once weft_run has returned. */
#define EXPECT(condition) expect_on_line(condition, __LINE__)

static inline void expect_on_line(bool holds, int line)
{
    if (!holds)
        atomic_compare_exchange_strong(&first_failed_line, &(int){0}, line);
}

/* Followed by the body, which runs on 2 Ps with GODEBUG set to `debug`. */
#define GOROUTINE_TEST(name, debug)                                                         \
    static void name##_main(void *);                                                        \
    START_TEST(name)                                                                        \
    {                                                                                       \
        setenv("GODEBUG", debug, 1);                                                        \
        run_on(2, name##_main, NULL);                                                       \
        ck_assert_msg(!first_failed_line, "not as expected on line %d", first_failed_line); \
    }                                                                                       \
    END_TEST                                                                                \
    static void name##_main(__attribute__((unused)) void *unused)

#define CHECKED_TEST(name) GOROUTINE_TEST(name, "clobberfree=1,gccheckmark=1")

static inline weft_mem_stats read_stats(void)
{
    weft_mem_stats stats;
    weft_read_mem_stats(&stats);
    return stats;
}
