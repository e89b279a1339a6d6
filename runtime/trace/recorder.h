/* One recording at a time serves everybody: `weft record`, the ring, and any number of streams.
 * Call these outside the runtime, from any thread. */
#pragma once

#include "tracer/ring_file.h"
#include "tracer/sink.h"

#include <weft/base.h>

/* Shares the recording that is under way, or starts one: for streams if `cap` is 0, else a ring in
 * a new file at or beside `path`, or in memory if that is null. A ring that needs a file of its own
 * cannot share, and gets WEFT_WRONG_STATE. `*began`, if not null, says whether this call started
 * it.
 */
weft_status recorder_acquire(uint64_t cap, const char *path, bool *began);

/* Shares the recording, if one is under way. */
bool recorder_share(void);

/* The last release ends the recording and removes its file. */
void recorder_release(void);

/* Ends the present generation, and with it the recording if the caller alone uses it. */
void recorder_cut_last(void);

/* Takes the recording that `weft record` has made for this program, unless another process has. */
bool recorder_attach(const char *path);

/* Ends the recording for all who use it, as the program ends. Its file is kept if `failed`. */
void recorder_shut_down(bool failed);

/* A trace that is written as it is recorded, by a thread of its own. */
struct stream;

/* Calls the sink on that thread. `finish`, which may be null, is called there after the sink's last
 * call, with its state and the outcome so far, and returns the final outcome. */
weft_status stream_start(struct sink sink, weft_status (*finish)(void *state, weft_status status),
                         struct stream **result);

/* Waits until all that was recorded before this call is written, and frees the stream. Returns the
 * sink's error if there was one. */
weft_status stream_stop(struct stream *stream);

/* Waits until the stream has ended by itself, because the recording has or the sink has failed.
 * Returns false at the deadline. Safe in a signal handler. */
bool stream_await_end(struct stream *stream, int64_t deadline);

/* Writes the ring's history up to now, calling the sink on another thread. `cause` goes into the
 * trace. Snapshots take turns. WEFT_WRONG_STATE if no ring is on; ENOBUFS if not even one
 * generation fits in it. */
weft_status snapshot_take(struct sink sink, const char *cause);

/* The same into a file that appears only when it is whole. */
weft_status snapshot_save(const char *path, const char *cause);

/* How much of the ring a snapshot may take; 0 while no ring is on. */
void snapshot_set_history(uint64_t bytes);
