#include "analyzer/base/histogram.h"

#include <glib.h>
#include <math.h>

int64_t histogram_floor(size_t bucket)
{
    size_t row = bucket / HISTOGRAM_STEPS, step = bucket % HISTOGRAM_STEPS;
    if (row >= HISTOGRAM_ROWS)
        return INT64_MAX;
    return (int64_t)(row == 0 ? step : (HISTOGRAM_STEPS + step) << (row - 1));
}

uint64_t histogram_count_in(const struct histogram *histogram, size_t bucket)
{
    const uint64_t *row = histogram->rows[bucket / HISTOGRAM_STEPS];
    const uint64_t *count = row ? &row[bucket % HISTOGRAM_STEPS] : NULL;
    return count ? *count + (count == histogram->due) : 0;
}

static inline uint64_t *counter(struct histogram *histogram, size_t bucket)
{
    uint64_t **row = &histogram->rows[bucket / HISTOGRAM_STEPS];
    if (G_UNLIKELY(!*row))
        *row = g_new0(uint64_t, HISTOGRAM_STEPS);
    return &(*row)[bucket % HISTOGRAM_STEPS];
}

static void widen(struct histogram *histogram, uint64_t count, int64_t total, int64_t min,
                  int64_t max)
{
    histogram->min = histogram->count ? MIN(histogram->min, min) : min;
    histogram->max = MAX(histogram->max, max);
    histogram->count += count;
    if (__builtin_add_overflow(histogram->total, total, &histogram->total))
        histogram->total = INT64_MAX;
}

void histogram_add(struct histogram *histogram, int64_t value)
{
    value = MAX(value, 0);
    if (histogram->due)
        ++*histogram->due;
    histogram->due = counter(histogram, histogram_bucket(value));
    __builtin_prefetch(histogram->due, 1);
    widen(histogram, 1, value, value, value);
}

void histogram_merge(struct histogram *into, const struct histogram *from)
{
    if (from->count == 0)
        return;
    for (size_t i = histogram_bucket(from->min); i <= histogram_bucket(from->max); i++)
        if (histogram_count_in(from, i))
            *counter(into, i) += histogram_count_in(from, i);
    widen(into, from->count, from->total, from->min, from->max);
}

int64_t histogram_quantile(const struct histogram *histogram, double q)
{
    uint64_t rank = (uint64_t)ceil(q * (double)histogram->count), seen = 0;
    if (rank >= histogram->count)
        return histogram->max;
    if (rank <= 1)
        return histogram->min;
    size_t bucket = histogram_bucket(histogram->min);
    while ((seen += histogram_count_in(histogram, bucket)) < rank)
        bucket++;
    int64_t low = histogram_floor(bucket);
    int64_t middle = low + (histogram_floor(bucket + 1) - low) / 2;
    return CLAMP(middle, histogram->min, histogram->max);
}

json_t *histogram_json(const struct histogram *histogram)
{
    json_int_t count = (json_int_t)histogram->count;
    return json_pack(
        "{sI sI sI sI sI sI sI sI}", "count", count, "total", (json_int_t)histogram->total, "mean",
        count ? histogram->total / count : 0, "p50", (json_int_t)histogram_quantile(histogram, 0.5),
        "p90", (json_int_t)histogram_quantile(histogram, 0.9), "p99",
        (json_int_t)histogram_quantile(histogram, 0.99), "p999",
        (json_int_t)histogram_quantile(histogram, 0.999), "max", (json_int_t)histogram->max);
}

void histogram_clear(struct histogram *histogram)
{
    for (size_t i = 0; i < HISTOGRAM_ROWS; i++)
        g_free(histogram->rows[i]);
    *histogram = (struct histogram){0};
}
