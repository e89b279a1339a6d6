/* A queue of things that each take a stretch of time and do not overlap, in order. It is a ring
 * and not a GArray because one is added for most events of a trace, and old ones leave in front. */
#pragma once

#include <stddef.h>
#include <stdint.h>

struct period {
    int64_t begin, end; /* INT64_MAX while it lasts */
};

/* Set `size`, that of an element, and leave the rest zero. An element starts with a struct period.
 * Those kept have the indexes from `first` up to `limit`, and an index never changes. */
struct periods {
    size_t size;
    size_t first, limit, capacity;
    char *elements;
};

void periods_grow(struct periods *periods);
void periods_clear(struct periods *periods);

static inline void *periods_at(const struct periods *periods, size_t index)
{
    return periods->elements + (index & (periods->capacity - 1)) * periods->size;
}

static inline struct period period_at(const struct periods *periods, size_t index)
{
    return *(const struct period *)periods_at(periods, index);
}

/* Room for one more at the end, to be filled in. */
static inline void *periods_add(struct periods *periods)
{
    if (periods->limit - periods->first == periods->capacity)
        periods_grow(periods);
    __builtin_prefetch(periods_at(periods, periods->limit + 8), 1);
    return periods_at(periods, periods->limit++);
}

/* The last one if it has not ended, or else null. */
static inline void *periods_open(const struct periods *periods)
{
    struct period *last =
        periods->limit > periods->first ? periods_at(periods, periods->limit - 1) : NULL;
    return last && last->end == INT64_MAX ? last : NULL;
}

/* The index of the first to end after `time`, or `limit`. It is found sooner the closer it is to
 * `hint`, which may be anything. */
size_t periods_after(const struct periods *periods, int64_t time, size_t hint);

/* How much of `time` they cover. Leaves in `*hint` one for the next call. */
int64_t periods_overlap(const struct periods *periods, struct period time, size_t *hint);

/* Those that reach into `time`, sharing their memory with `periods`; and a copy of its own. */
struct periods periods_within(const struct periods *periods, struct period time);
struct periods periods_copy(struct periods periods);
