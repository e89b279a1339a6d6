#include "tests/support/test.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>

/* Only there to end a hang: no test is judged by how long it takes. */
enum { HANG_SECONDS = 240 };

int test_main(const char *name, const TTest *const *tests, size_t count)
{
    TCase *all = tcase_create("all");
    tcase_set_timeout(all, HANG_SECONDS);
    for (size_t i = 0; i < count; i++)
        tcase_add_test(all, tests[i]);
    Suite *suite = suite_create(name);
    suite_add_tcase(suite, all);

    SRunner *runner = srunner_create(suite);
    srunner_run_all(runner, CK_ENV);
    int failed = srunner_ntests_failed(runner);
    srunner_free(runner);
    if (failed)
        printf("WEFT_TEST_SEED=%" PRIu64 "\n", test_seed());
    return failed ? EXIT_FAILURE : EXIT_SUCCESS;
}

uint64_t test_seed(void)
{
    const char *seed = getenv("WEFT_TEST_SEED");
    return seed ? strtoull(seed, NULL, 10) : 1;
}

/* SplitMix64 (Steele, Lea and Flood, 2014). */
uint64_t test_random(uint64_t *state)
{
    uint64_t x = *state += 0x9e3779b97f4a7c15;
    x = (x ^ x >> 30) * 0xbf58476d1ce4e5b9;
    x = (x ^ x >> 27) * 0x94d049bb133111eb;
    return x ^ x >> 31;
}
