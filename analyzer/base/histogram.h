/* Counts of non-negative values in log-linear buckets, 128 to each power of two. Values below 256
 * are exact, and any quantile is within 0.4%. All zero is an empty histogram; it takes 1 KiB for
 * each power of two that it has seen. */
#pragma once

#include <jansson.h>
#include <stddef.h>
#include <stdint.h>

enum {
    HISTOGRAM_STEP_BITS = 7,
    HISTOGRAM_STEPS = 1 << HISTOGRAM_STEP_BITS,
    HISTOGRAM_ROWS = 64 - HISTOGRAM_STEP_BITS,
    HISTOGRAM_BUCKETS = HISTOGRAM_ROWS * HISTOGRAM_STEPS,
};

struct histogram {
    uint64_t count;
    int64_t total, min, max; /* exact, and 0 while it is empty */
    uint64_t *due; /* the latest value's counter, which is raised only once it has been fetched */
    uint64_t *rows[HISTOGRAM_ROWS];
};

void histogram_add(struct histogram *histogram, int64_t value);
void histogram_merge(struct histogram *into, const struct histogram *from);

/* The value of rank ceil(q * count), or 0 if it is empty. */
int64_t histogram_quantile(const struct histogram *histogram, double q);

/* To walk the distribution: bucket i holds values from histogram_floor(i) up to the next floor. */
static inline size_t histogram_bucket(int64_t value)
{
    int shift = 63 - HISTOGRAM_STEP_BITS - __builtin_clzll(value | HISTOGRAM_STEPS);
    return ((size_t)shift << HISTOGRAM_STEP_BITS) + (value >> shift);
}

int64_t histogram_floor(size_t bucket);
uint64_t histogram_count_in(const struct histogram *histogram, size_t bucket);

/* {"count", "total", "mean", "p50", "p90", "p99", "p999", "max"} */
json_t *histogram_json(const struct histogram *histogram);

/* Frees the buckets and leaves it empty. */
void histogram_clear(struct histogram *histogram);
