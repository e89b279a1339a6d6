/* The thread that stores the buffers of tracer.recording and ends its generations. */
#pragma once

#include "runtime/base/compiler.h"

#include <weft/base.h>

/* A place in the ring, from which on records are kept for a reader if there is room. */
struct ring_reader {
    _Atomic uint64_t cursor;
    struct ring_reader *next;
};

/* Where the generations after one begin. */
struct boundary {
    uint64_t generation, events;
};

/* Turns tracing on, in a brief pause. Call it outside the runtime, one thread at a time, with
 * tracer.recording mapped. */
weft_status flusher_start(void);

/* These three may be called by any thread outside the runtime, and wait for the flusher. */

/* Ends the present generation. */
struct boundary flusher_cut(void);

/* Ends the last generation and turns tracing off. Returns false if that has not happened by
 * `deadline`; it is safe in a signal handler. */
bool flusher_stop(int64_t deadline);

/* Waits until a generation after `generation` is in the ring, or tracing is off. */
void flusher_await(uint64_t generation);

/* The newest generation in the ring; before the first, the one before that. */
uint64_t flusher_closed(void);
bool flusher_is_stopped(void);

/* Keeps the newest `bytes` of records for snapshots. With 0, only what readers have yet to read. */
void flusher_keep(uint64_t bytes);

/* A reader is added at the ring's head. */
void flusher_add_reader(struct ring_reader *reader);
void flusher_remove_reader(struct ring_reader *reader);

/* os_wait, such that a goroutine's P is handed on meanwhile. */
void blocking_wait(_Atomic uint32_t *word, uint32_t value, int64_t deadline);
