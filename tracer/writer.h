/* Writes events into a recording's buffers. One thread at a time uses a writer; it takes no lock,
 * never allocates and never waits. A buffer is the store's as soon as it is sealed, or once its
 * generation is over, so a writer has nothing to flush or hand back. */
#pragma once

#include "tracer/batch.h"
#include "tracer/recording.h"

struct lane {
    uint8_t *at, *limit; /* equal while it has no buffer */
    uint64_t time, committed;
    struct buffer *buffer;
};

struct writer {
    struct recording *recording;
    struct generation *generation;
    uint64_t thread;
    uint64_t time; /* of the events to come; it must not go back */
    bool dropping; /* the generation was broken when the present group of events began */
    struct lane lanes[LANE_COUNT];
};

/* Starts afresh in a generation, at the time that it began. */
static inline void writer_join(struct writer *writer, struct recording *recording,
                               struct generation *generation, uint64_t thread)
{
    *writer =
        (struct writer){recording, generation, thread, generation->opening.time, false, {{0}}};
}

/* Gives up its buffers. */
void writer_seal(struct writer *writer);

/* Breaks the generation, and drops this writer's events from here on. */
void writer_break(struct writer *writer);

/* Call before each group of events that others may come to depend on. */
static inline void writer_check(struct writer *writer)
{
    /* Relaxed: whoever passed us a goroutine after dropping its event has released this too. */
    if (__builtin_expect(atomic_load_explicit(&writer->generation->broken, memory_order_relaxed),
                         0))
        writer_break(writer);
}

/* Takes a new buffer. Returns false, having counted an event as dropped, if there is none. */
bool writer_refill(struct writer *writer, enum lane_kind kind);

static inline bool writer_reserve(struct writer *writer, enum lane_kind kind, size_t bytes)
{
    const struct lane *lane = &writer->lanes[kind];
    return __builtin_expect((uintptr_t)lane->limit - (uintptr_t)lane->at >= bytes, 1) ||
           writer_refill(writer, kind);
}

static inline void lane_commit(struct lane *lane, uint8_t *end, uint64_t events)
{
    lane->committed += (events << 32) + (end - lane->at);
    lane->at = end;
    /* Release: the bytes come first, for whoever reads them after this thread is killed. */
    atomic_store_explicit(&lane->buffer->committed, lane->committed, memory_order_release);
}

static inline __attribute__((always_inline)) bool
writer_event(struct writer *writer, enum event_type type, const uint64_t *args, size_t count)
{
    enum lane_kind kind = (int)type >= EV_FIRST_WEFT ? LANE_WEFT : LANE_GO;
    if (!writer_reserve(writer, kind, MAX_EVENT_BYTES))
        return false;
    struct lane *lane = &writer->lanes[kind];
    uint8_t *end = put_event(lane->at, type, writer->time - lane->time, args, count);
    lane->time = writer->time;
    atomic_store_explicit(&lane->buffer->last_time, lane->time, memory_order_relaxed);
    lane_commit(lane, end, 1);
    return true;
}

/* WRITE(writer, GO_START, id, sequence) says whether the event was kept. */
#define WRITE(writer, ...) WRITE_(writer, __VA_ARGS__, 0)
#define WRITE_(writer, name, ...) writer_event(writer, EV_##name, EVENT_ARGS(__VA_ARGS__))

/* The id of a string that is unlikely to recur, and so should not fill the table. */
uint32_t writer_unique_string(struct writer *writer, const char *text);

/* `p` is UINT64_MAX, and `g` 0, for none. */
void writer_sample(struct writer *writer, uint64_t thread, uint64_t p, uint64_t g, uint32_t stack);
