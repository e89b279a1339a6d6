/* Carries ordered events from the thread that decodes them to the thread that analyses them, in
 * blocks of records, so that the two meet once in a few thousand events. */
#pragma once

#include <glib.h>
#include <stdbool.h>
#include <stdint.h>

#include "formats/events.h"

/* Types of record that are no event. They use codes that the wire keeps for its structure. */
enum {
    RECORD_GENERATION = WIRE_BATCH, /* args[0] is a struct generation_news, which changes hands */
    RECORD_GAP,                     /* events are missing after the time in args[0] */
    RECORD_VANISHED,                /* `target` ended somewhere in a gap */
};

enum record_flags {
    RECORD_FIRST_SIGHT = 1, /* a status, of a goroutine that was not known */
    RECORD_IMPLIED = 2,     /* not on the wire: a consequence of the event beside it */
};

/* Goroutines are named by slot, and slot 0 is none. Stack and string ids are the generation's. */
struct record {
    int64_t time;
    uint32_t g;      /* that the thread was running */
    uint32_t target; /* that the event names */
    uint32_t thread; /* an index into the generation's `threads` */
    int16_t p;       /* that the thread held, or NO_P */
    uint8_t type;
    uint8_t flags : 4, count : 4;
    uint64_t args[]; /* `count` of them */
};

static inline struct record *record_after(const struct record *record)
{
    return (struct record *)&record->args[record->count];
}

struct generation_news {
    GByteArray *strings, *stacks;
    GArray *threads; /* of uint64_t */
    bool follows_gap;
    bool follows_skip;
    int64_t wall_clock_ns; /* of time 0, or 0 */
    uint64_t lost_events, flags;
    uint64_t file_bytes; /* read so far */
};

/* The most that one event and those that it implies can take. */
enum { RELAY_SLACK = 4 * (sizeof(struct record) + EV_MAX_ARGS * sizeof(uint64_t)) };

struct relay {
    /* The producer writes at `next`, and calls relay_flush once that has passed `full`. */
    struct record *next, *full;

    struct block *block;
    GAsyncQueue *filled, *emptied; /* null if there is no second thread */
    void (*produce)(void *context);
    void (*consume)(void *context, const struct record *first, const struct record *end);
    /* If set, it sees each block first, on the producer's thread. */
    void (*preview)(void *context, const struct record *first, const struct record *end);
    void *context;
    bool is_brief; /* too little work to pay for a thread */
};

/* Runs `produce` on another thread, if one can be had, and `consume` on this one, until both end.
 */
void relay_run(struct relay *relay);

void relay_flush(struct relay *relay);
