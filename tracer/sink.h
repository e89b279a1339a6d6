/* Where a finished trace goes. */
#pragma once

#include <stdatomic.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

enum trace_format {
    FORMAT_WEFT, /* the container of formats/container.h */
    FORMAT_GO,   /* what `zstd -dc` makes of that, for Go's tools */
};

struct sink {
    /* Takes all of the bytes and returns 0, or returns an errno value, which ends the trace. After
     * a call with `whole` set, what has been written is a valid trace. It may block: the program
     * does not wait, and what the ring overwrites meanwhile is counted as lost. */
    int (*write)(void *state, const void *data, size_t bytes, bool whole);
    void *state;
    enum trace_format format;
};

/* A sink on a file or a descriptor. */
struct trace_file {
    int fd; /* -1 for a named pipe that nobody has opened yet */
    bool owned, regular;
    /* The caller sets the first if the trace cannot be written again. Should it then fail to take
     * its name, it stays under the temporary one, and the second says so. */
    bool is_only_copy, stranded;
    char *target, *temporary;
    uint64_t written, whole;
    /* Any thread or signal handler may set this once nothing more will be recorded. A pipe that
     * then takes nothing for TRACE_FILE_PATIENCE seconds fails with ETIMEDOUT. */
    _Atomic bool impatient;
};

enum { TRACE_FILE_PATIENCE = 5 };

/* Writes to a private file beside `path`, which takes its name in trace_file_close; a device or a
 * pipe is written in place. Returns 0 or an errno value. */
int trace_file_open(struct trace_file *file, const char *path);

/* The descriptor stays the caller's. */
void trace_file_adopt(struct trace_file *file, int fd);

struct sink trace_file_sink(struct trace_file *file, enum trace_format format);

/* Keeps the whole generations, or leaves no file if there are none. Returns 0 or an errno value. */
int trace_file_close(struct trace_file *file);
