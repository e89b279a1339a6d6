/* A recording: everything that a trace is made from, in one mapping that a file can back.
 *
 *   header | buffer heads | 2 tables | buffers | ring
 *
 * Writers fill buffers and intern stacks in their generation's table. The store compresses both
 * into the ring, and a finisher turns the ring's records into a trace. The mapping holds no
 * pointer, and each change to it is published by one last store, so another process can carry on
 * from wherever the program died. That process must not trust what it finds there. */
#pragma once

#include <stdalign.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#define RECORDING_MAGIC "weft ring 1\n\0\0\0"

/* The thread of a batch that belongs to none. */
#define NO_THREAD UINT64_MAX

/* Times count these. A whole number, because Go's parser rounds each difference to nanoseconds. */
enum { TICK_NS = 16 };

#define RING_MIN_BYTES (UINT64_C(1) << 20)
#define RING_MAX_BYTES (UINT64_C(16) << 30)

/* What a buffer holds. */
enum lane_kind { LANE_GO, LANE_WEFT, LANE_STRINGS, LANE_SAMPLES, LANE_COUNT };

struct buffer {
    alignas(64) _Atomic uint64_t generation; /* 0 while it is free */
    _Atomic uint64_t committed;              /* events << 32 | bytes */
    _Atomic uint64_t serial;                 /* the order in which buffers were taken */
    uint64_t thread, time;
    _Atomic uint64_t last_time;
    uint64_t stored_at; /* if not 0, it is in the ring once the head has come this far */
    _Atomic uint32_t next_free;
    _Atomic uint8_t sealed; /* its writer has moved on */
    uint8_t lane;
};

/* A `gc_state` is the sequence number of the collector's last event, doubled, plus this. */
enum { GC_STATE_MARKING = 1 };

/* How a generation began. */
struct opening {
    uint64_t time, monotonic_ns, wall_ns;
    uint64_t gc_state;
};

/* One of the two generations that can be open at once: number N uses slot N % 2. */
struct generation {
    alignas(64) _Atomic uint64_t number; /* 0 while the slot is being cleared */
    /* An event found no room. Every later one is dropped too, on all threads, so what was kept
     * holds the cause of each of its events. */
    _Atomic uint8_t broken;
    struct opening opening;

    alignas(64) _Atomic uint64_t dropped;
    _Atomic uint64_t gc_state, gc_state_kept; /* after its last GC event; 0 if it has none */
    _Atomic uint32_t stacks, strings, table_used;
};

/* The sizes of the parts. They follow from `cap` alone. */
struct geometry {
    uint64_t cap; /* 0 for a recording that only streams */
    uint64_t total_bytes, ring_bytes;
    uint32_t buffer_bytes, buffer_count, table_bytes;
};

struct recording_header {
    char magic[16];
    uint64_t cap;
    _Atomic int32_t pid;         /* of the program; 0 until one attaches */
    _Atomic uint8_t stopped;     /* the program closed its last generation */
    _Atomic uint8_t has_regions; /* it has written a region at some time */
    int32_t follower_pid;        /* of a `weft record` that reads the ring as it is written */
    uint64_t landmark;           /* see symbols_open */
    char program[256];

    struct generation generations[2];

    alignas(64) _Atomic uint64_t free_list; /* changes << 32 | index + 1 */
    _Atomic uint64_t serial;
    _Atomic uint32_t buffers_used; /* no buffer from this index on has ever been taken */

    /* Positions in the ring count bytes from the start of the recording. */
    alignas(64) _Atomic uint64_t head, tail;
    _Atomic uint64_t follower;
};

/* One process's handle. */
struct recording {
    struct recording_header *header;
    struct geometry geometry;
    struct buffer *buffers;
    uint8_t *tables, *buffer_data, *ring;
    void (*alert)(void); /* tells the store that it has work; signal-safe, and may be null */
};

/* A `cap` that is not 0 must lie between RING_MIN_BYTES and RING_MAX_BYTES. */
struct geometry recording_geometry(uint64_t cap);

/* These return 0 or an errno value. */

/* Makes a recording in the empty file `fd`, or in private memory if that is -1. With a cap, the
 * file's blocks are allocated now, so that a full disk cannot fault a writer later. */
int recording_create(struct recording *recording, uint64_t cap, int fd);

/* Maps the recording in `fd`: shared, or as a copy whose changes leave the file alone. EPROTO if
 * the file is not a recording, ENODATA if it is cut short. */
int recording_open(struct recording *recording, int fd, bool shared);

/* Makes this process the recording's program. EBUSY if it already has, or had, one. It holds a
 * lock on the file for as long as it maps it. Close `fd` next, or a child would hold it too. */
int recording_claim(struct recording *recording, int fd);

/* Whether a program is still writing to the file. */
bool recording_is_held(int fd);

void recording_close(struct recording *recording);

static inline struct generation *recording_slot(const struct recording *recording, uint64_t number)
{
    return &recording->header->generations[number % 2];
}

static inline uint8_t *buffer_data(const struct recording *recording, const struct buffer *buffer)
{
    size_t index = buffer - recording->buffers;
    return recording->buffer_data + index * recording->geometry.buffer_bytes;
}

/* Readies the slot of generation `number`, whose last tenant must be closed. */
struct generation *recording_prepare(struct recording *recording, uint64_t number,
                                     struct opening opening);

/* Null if none is free. Lock-free and signal-safe. */
struct buffer *buffer_take(struct recording *recording, uint64_t generation, enum lane_kind lane,
                           uint64_t thread, uint64_t time);

/* Only the store calls this. */
void buffer_release(struct recording *recording, struct buffer *buffer);
