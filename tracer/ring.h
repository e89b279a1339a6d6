/* The ring: records of compressed events, the newest overwriting the oldest.
 *
 * One thread appends and never waits for a reader. It moves the tail past a record before writing
 * over it, so a reader, in any process, copies first and then checks that the tail has not passed
 * what it copied. */
#pragma once

#include "tracer/bytes.h"
#include "tracer/recording.h"

enum record_kind {
    RECORD_GO = 1, /* a zstd frame of Go's batches */
    RECORD_WEFT,   /* a zstd frame of batches of WEFT_EVENTS */
    RECORD_END,    /* a struct closing, then a zstd frame of the table's entries */
};

/* Followed by `bytes` of payload, padded to a multiple of 8. */
struct record {
    uint32_t kind, bytes;
    uint64_t generation;
    uint64_t index;         /* within its generation */
    uint64_t events_before; /* in all earlier generations, kept or dropped */
    uint64_t events;        /* in this one so far; RECORD_END adds those dropped */
};

struct closing {
    struct opening opening;
    uint64_t last_time; /* of its last event */
    uint64_t gc_state, dropped;
    uint32_t strings; /* the highest id in use */
    uint8_t broken, recovered, has_regions, unused;
};

static inline uint64_t record_span(const struct record *record)
{
    return sizeof *record + ((record->bytes + UINT64_C(7)) & ~UINT64_C(7));
}

void ring_append(struct recording *recording, const struct record *record, const void *payload);

/* The position of the oldest record among the newest `bytes`. */
uint64_t ring_newest(const struct recording *recording, uint64_t bytes);

/* Drops the records before `position`, and gives their memory back. Only the appender calls it. */
void ring_release(struct recording *recording, uint64_t position);

/* Whether its records lead from the tail to the head. Nobody may be appending. */
bool ring_is_whole(const struct recording *recording);

/* Finds the newest record, all zeros if there is none, and cuts the ring short at any damage. */
struct record ring_last(struct recording *recording);

/* Adds to `out` the records of the first whole generation at or after `*cursor`, and moves that
 * past them. Returns false if no such generation has been closed yet. */
bool ring_read_generation(const struct recording *recording, uint64_t *cursor, struct bytes *out);

/* Steps through what ring_read_generation copied. The payload follows the record. */
const struct record *record_next(const struct bytes *records, size_t *offset);
