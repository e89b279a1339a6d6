#include "analyzer/analysis/latency/periods.h"

#include <glib.h>
#include <string.h>

#include "analyzer/base/large.h"

static struct periods copy_with_room(struct periods from, size_t room)
{
    struct periods to = from;
    to.capacity = (size_t)1 << g_bit_storage(MAX(room, 2) - 1);
    to.elements = large_new(to.capacity, to.size);
    for (size_t i = from.first; i < from.limit; i++)
        memcpy(periods_at(&to, i), periods_at(&from, i), to.size);
    return to;
}

struct periods periods_copy(struct periods periods)
{
    return copy_with_room(periods, periods.limit - periods.first);
}

void periods_grow(struct periods *periods)
{
    char *old = periods->elements;
    *periods = copy_with_room(*periods, MAX(2 * periods->capacity, 64));
    g_free(old);
}

void periods_clear(struct periods *periods)
{
    g_free(periods->elements);
}

size_t periods_after(const struct periods *periods, int64_t time, size_t hint)
{
    size_t low = CLAMP(hint, periods->first, periods->limit), high = low;
    for (size_t stride = 1; low > periods->first && period_at(periods, low - 1).end > time;
         stride *= 4) {
        high = low - 1;
        low -= MIN(stride, low - periods->first);
    }
    for (size_t stride = 1; high < periods->limit && period_at(periods, high).end <= time;
         stride *= 4) {
        low = high + 1;
        high += MIN(stride, periods->limit - high);
    }
    while (low < high) {
        size_t middle = low + (high - low) / 2;
        if (period_at(periods, middle).end > time)
            high = middle;
        else
            low = middle + 1;
    }
    return low;
}

int64_t periods_overlap(const struct periods *periods, struct period time, size_t *hint)
{
    int64_t overlap = 0;
    *hint = periods_after(periods, time.begin, *hint);
    for (size_t i = *hint; i < periods->limit && period_at(periods, i).begin < time.end; i++)
        overlap +=
            MIN(period_at(periods, i).end, time.end) - MAX(period_at(periods, i).begin, time.begin);
    return overlap;
}

struct periods periods_within(const struct periods *periods, struct period time)
{
    struct periods part = *periods;
    part.first = periods_after(periods, time.begin, 0);
    part.limit = periods_after(periods, time.end, part.first);
    part.limit += part.limit < periods->limit && period_at(periods, part.limit).begin < time.end;
    return part;
}
