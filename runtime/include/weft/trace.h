/* Execution traces and the flight recorder. docs/recording.md is the manual.
 *
 * No call here parks, but those that write wait for the disk, and their P is handed on meanwhile.
 * Files are private to their owner. A trace, the ring and `weft record` can all be on at once. */
#ifndef WEFT_TRACE_H
#define WEFT_TRACE_H

#include <weft/base.h>

/* Starts a trace, in a brief pause. It is written beside `path` and takes that name when it stops,
 * which it does by itself when the program ends. The program never waits for it: what the file
 * cannot take in time is counted as lost.
 *
 * Returns WEFT_WRONG_STATE if a trace is on already or weft_run has returned, or the errno value of
 * a file that cannot be made. */
WEFT_API weft_status weft_trace_start(const char *path);

/* The same to a file, pipe or socket, which must stay open until the trace stops. */
WEFT_API weft_status weft_trace_start_fd(int fd);

/* Finishes the trace. Returns WEFT_WRONG_STATE if none was started, or the errno value of a write
 * that failed: the file then holds a valid trace up to there. A pipe that takes nothing for five
 * seconds gives ETIMEDOUT. */
WEFT_API weft_status weft_trace_stop(void);

/* Whether anything is recording events. Use it to spare the cost of preparing a log message. */
WEFT_API bool weft_trace_enabled(void);

/* Zero, in any field, is its default. The texts are not kept after weft_ring_start returns. */
typedef struct weft_ring_options {
    /* The cap on the ring with its buffers and tables, from 1 MiB to 16 GiB; 64 MiB by default. */
    uint64_t bytes;
    /* A file to hold it, for `weft recover` to read after a crash; none by default. If it exists,
     * PATH.1 is tried, and so on up to PATH.9. It is removed when the ring stops, or when the
     * program ends well. */
    const char *path;

    /* Triggers, each off by default. A snapshot is saved when `signal` arrives; when a task, a
     * region, a pause or a goroutine's wait for a P takes longer than this; or when the number of
     * goroutines passes this. */
    int signal;
    int64_t task_ns, region_ns, pause_ns, delay_ns;
    uint64_t goroutines;

    /* Where they go; the current folder by default. */
    const char *snapshot_folder;
    /* After a snapshot, only the signal can cause another for this long; 30 s by default. */
    int64_t interval_ns;
    /* This program's oldest snapshots are removed to stay within this; 256 MiB by default. */
    uint64_t budget_bytes;
} weft_ring_options;

/* Starts the flight recorder, which keeps the newest history. `options` may be null.
 *
 * Returns WEFT_INVALID for an option out of range; WEFT_WRONG_STATE if the ring is on already, or
 * if it is to have a file and a trace was started first; or the errno value of a file or folder
 * that cannot be made. */
WEFT_API weft_status weft_ring_start(const weft_ring_options *options);

/* Discards the history. Returns WEFT_WRONG_STATE if the ring is off. */
WEFT_API weft_status weft_ring_stop(void);

/* Writes the history up to this call as a trace of its own. The program runs on meanwhile.
 *
 * Returns WEFT_WRONG_STATE if the ring is off, ENOBUFS if it is too small to hold even the list of
 * goroutines, or the errno value of a failed write; `path` is then left as it was. */
WEFT_API weft_status weft_ring_snapshot(const char *path);
WEFT_API weft_status weft_ring_snapshot_fd(int fd);

#endif
