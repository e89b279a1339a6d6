/* Splits a trace into generations, and each of them into its threads' batches and its tables.
 * Only one generation is in memory at a time, or two while skipping ahead. */
#pragma once

#include <glib.h>
#include <stdbool.h>
#include <stdint.h>

#include "formats/unpack.h"

enum { MAX_GENERATION_BYTES = 1 << 30, MAX_THREADS = 1 << 16, MAX_BATCHES = 1 << 20 };

/* 52 days. Later times are damage, and the bound keeps sums of times from overflowing. */
#define MAX_TRACE_NS (INT64_C(1) << 52)

/* What went wrong, for the one warning or error at the end of the pass. */
struct faults {
    bool cut, damaged;
    bool read_to_end;        /* so a cut in the compressed data matters */
    bool guessed_clock;      /* the clock's rate was lost, and Go's usual one assumed */
    uint64_t dropped_bytes;  /* decompressed */
    const char *past_limit;  /* fatal: "more than ..." */
    uint64_t first_unsound;  /* the first generation that is incomplete or follows a hole, or 0 */
    uint64_t future_version; /* fatal: of the container */
};

struct batch {
    uint64_t thread, ticks;
    uint32_t offset, size; /* in the generation's `bytes`, or its `extras` */
    bool extra;            /* holds weft's own events */
};

struct cpu_sample {
    uint64_t ticks, thread, p, g, stack;
};

struct generation {
    uint64_t number;
    bool whole;      /* its end was seen */
    bool has_tables; /* which are written last: if it is cut, its events may still be whole */
    double tick_ns;
    uint64_t first_ticks;
    uint64_t clock_ticks, wall_clock_ns; /* one moment on both clocks, or 0 */
    uint64_t lost_events, flags;         /* from CONTAINER_INFO */

    uint8_t *bytes;
    size_t size, capacity;
    size_t own_size; /* the rest was read ahead */
    GByteArray *extras;
    GArray *batches;              /* of events, in the order of the file */
    GArray *samples;              /* sorted by time */
    GByteArray *strings, *stacks; /* the entries of those tables, and DECODE_PADDING */
};

struct loader {
    struct unpacker *unpacker;
    int version;
    struct faults *faults;
    bool is_weft;
    char *program;

    /* Its own. */
    GByteArray *carry; /* read past the end of the last generation */
    GQueue frames;     /* of the container, waiting for their generation */
    size_t frame_bytes;
    uint64_t last_number, last_ticks;
    double last_tick_ns;
    bool lost_place; /* it must search for the next generation */
};

void loader_start(struct loader *loader, struct unpacker *unpacker, int version,
                  struct faults *faults);
void loader_clear(struct loader *loader);

/* Fills `generation`, which is all zero or was filled before. False when there are no more. */
bool loader_next(struct loader *loader, struct generation *generation);

void generation_clear(struct generation *generation);

/* A reading of the generation's clock, in nanoseconds since that clock began. */
static inline int64_t generation_ns(const struct generation *generation, uint64_t ticks)
{
    double ns = (double)ticks * generation->tick_ns;
    return ns < 0x1p62 ? (int64_t)ns : INT64_C(1) << 62;
}
