#include <math.h>
#include <stdlib.h>

#include "analyzer/base/histogram.h"
#include "analyzer/base/idmap.h"
#include "analyzer/base/text.h"
#include "analyzer/base/units.h"
#include "formats/decode.h"
#include "tests/support/test.h"

static int64_t duration(const char *text)
{
    int64_t ns;
    return parse_duration(text, SECOND, &ns, NULL) ? ns : -1;
}

static int64_t size(const char *text)
{
    uint64_t bytes;
    return parse_size(text, &bytes, NULL) ? (int64_t)bytes : -1;
}

START_TEST(quantities_are_read_as_people_type_them)
{
    ck_assert_int_eq(duration("2ms"), 2000000);
    ck_assert_int_eq(duration(" 1.5 s "), 1500000000);
    ck_assert_int_eq(duration("250µs"), 250000);
    ck_assert_int_eq(duration("1m30s"), 90 * SECOND);
    ck_assert_int_eq(duration("2 Min"), 120 * SECOND);
    ck_assert_int_eq(duration(".5"), SECOND / 2);
    ck_assert_int_eq(size("64M"), 64 << 20);
    ck_assert_int_eq(size("1.5GiB"), 3 << 29);
    ck_assert_int_eq(size("2Gi"), INT64_C(2) << 30);
    ck_assert_int_eq(size("2 mb"), 2000000);
    ck_assert_int_eq(size("512"), 512);
}
END_TEST

START_TEST(malformed_quantities_are_refused)
{
    static const char *const bad[] = {"",    "s",   "-1",   "1,5",  "1 2", "1x",
                                      "nan", "inf", "0x10", "1e99", "1m30"};
    for (size_t i = 0; i < G_N_ELEMENTS(bad); i++)
        ck_assert_msg(duration(bad[i]) == -1 && size(bad[i]) == -1, "'%s' was accepted", bad[i]);
}
END_TEST

START_TEST(quantities_are_shown_to_three_digits)
{
    ck_assert_str_eq(DURATION(999), "999 ns");
    ck_assert_str_eq(DURATION(999700), "1.00 ms");
    ck_assert_str_eq(DURATION(12345678), "12.3 ms");
    ck_assert_str_eq(BYTES(3 << 19), "1.50 MiB");
    ck_assert_str_eq(COUNT(1234567), "1,234,567");
    ck_assert_str_eq(PERCENT(0.1234), "12.3%");
}
END_TEST

START_TEST(escapes_and_broken_bytes_are_spelled_out)
{
    g_autofree char *safe = text_safe("é\033[2J\n\xff\xc2\x9b\xc3");
    ck_assert_str_eq(safe, "é\\x1b[2J\\x0a\\xff\\u009b\\xc3");
}
END_TEST

START_TEST(a_suggestion_needs_a_near_miss)
{
    const char *choices[] = {"summary", "sched", "sync", "syscall", NULL};
    ck_assert_str_eq(text_nearest("sumamry", choices), "summary");
    ck_assert_str_eq(text_nearest("scheduler", choices), "sched");
    ck_assert_ptr_null(text_nearest("heap", choices));
}
END_TEST

static int compare(const void *a, const void *b)
{
    return (*(const int64_t *)a > *(const int64_t *)b) -
           (*(const int64_t *)a < *(const int64_t *)b);
}

START_TEST(quantiles_of_merged_histograms_are_within_half_a_percent)
{
    enum { VALUES = 5000 };
    uint64_t random = test_seed();
    int64_t values[VALUES];
    struct histogram halves[2] = {0};
    for (size_t i = 0; i < VALUES; i++) {
        int shift = 1 + (int)(test_random(&random) % 63);
        values[i] = (int64_t)(test_random(&random) >> shift);
        histogram_add(&halves[i % 2], values[i]);
    }
    histogram_merge(&halves[0], &halves[1]);
    qsort(values, VALUES, sizeof *values, compare);
    for (int percent = 1; percent <= 100; percent++) {
        int64_t exact = values[(size_t)ceil(percent / 100.0 * VALUES) - 1];
        ck_assert_int_le(llabs(histogram_quantile(&halves[0], percent / 100.0) - exact),
                         exact / 200);
    }
    histogram_clear(&halves[0]);
    histogram_clear(&halves[1]);
}
END_TEST

START_TEST(an_idmap_agrees_with_an_array)
{
    enum { KEYS = 3000 };
    uint64_t random = test_seed(), values[KEYS] = {0}, wrong = 0;
    struct idmap map = {0};
    for (uint64_t step = 1; step < 200000; step++) {
        uint64_t i = test_random(&random) % KEYS, key = i << (i % 3 * 20);
        wrong += idmap_get(&map, key) != values[i];
        if (test_random(&random) % 3) {
            idmap_put(&map, key, values[i] = step);
        } else {
            wrong += idmap_take(&map, key) != values[i];
            values[i] = 0;
        }
    }
    ck_assert_uint_eq(wrong, 0);
    idmap_clear(&map);
}
END_TEST

START_TEST(numbers_of_every_length_decode)
{
    uint64_t random = test_seed();
    for (int shift = 0; shift < 64; shift++) {
        uint64_t value = test_random(&random) >> shift, rest = value;
        uint8_t bytes[DECODE_PADDING], *end = memset(bytes, 0xff, sizeof bytes);
        for (; rest >= 0x80; rest >>= 7)
            *end++ = rest | 0x80;
        *end++ = rest;
        const uint8_t *at = bytes;
        ck_assert(decode_number(&at) == value && at == end);
    }
}
END_TEST

TEST_MAIN(quantities_are_read_as_people_type_them, malformed_quantities_are_refused,
          quantities_are_shown_to_three_digits, escapes_and_broken_bytes_are_spelled_out,
          a_suggestion_needs_a_near_miss, quantiles_of_merged_histograms_are_within_half_a_percent,
          an_idmap_agrees_with_an_array, numbers_of_every_length_decode)
