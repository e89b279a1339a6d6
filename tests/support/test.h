/* What every Check program shares: its main function, and seeded random numbers. */
#pragma once

#include <check.h>
#include <stddef.h>
#include <stdint.h>

/* Defines main to run the listed tests, each in a process of its own. */
#define TEST_MAIN(...)                                                     \
    int main(void)                                                         \
    {                                                                      \
        const TTest *tests[] = {__VA_ARGS__};                              \
        return test_main(__FILE__, tests, sizeof tests / sizeof tests[0]); \
    }

int test_main(const char *name, const TTest *const *tests, size_t count);

/* The value of WEFT_TEST_SEED, or 1. A failing program prints it. */
uint64_t test_seed(void);

/* Steps the generator in `state`, which may start at any value. */
uint64_t test_random(uint64_t *state);
