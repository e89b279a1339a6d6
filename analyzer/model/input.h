/* Opening a file that the user named: decompressing it and telling what it holds. */
#pragma once

#include <glib.h>
#include <stdbool.h>
#include <stdint.h>
#include <sys/types.h>

#include "analyzer/model/symbols.h"

/* The part of a trace to look at, in nanoseconds since its start. */
struct window {
    int64_t from, to;
};

#define WHOLE_TRACE ((struct window){0, INT64_MAX})

struct input_options {
    struct window window;    /* all zero also means the whole trace */
    bool rereadable;         /* there will be a second pass: spool a pipe to a temporary file */
    struct symbols *symbols; /* a table to share with other inputs, or null for one of its own */
};

enum input_kind {
    INPUT_TRACE, /* a weft or Go trace of a version that we read: for trace_run */
    INPUT_TEXT,  /* nothing that we recognise, so maybe a gctrace log: for input_read */
};

struct input;

/* "-" is standard input. Fails on a file that is missing or empty, on a trace of another version,
 * and on what is plainly something else, such as a pprof profile or a program. */
struct input *input_open(const char *path, struct input_options options, GError **error);
void input_close(struct input *input);

typedef struct input Input;
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Input, input_close)

enum input_kind input_kind(const struct input *input);

/* For messages: the path, or "standard input". */
const char *input_name(const struct input *input);

/* Reads decompressed bytes, from the very first. Returns how many, 0 at the end, or -1 with
 * `error` set. Where compressed data is cut or damaged it ends early, and input_is_cut says so. */
ssize_t input_read(struct input *input, void *buffer, size_t size, GError **error);
bool input_is_cut(const struct input *input);

/* Goes back to the first byte. The input must be `rereadable`. trace_run does this by itself. */
bool input_rewind(struct input *input, GError **error);

/* What an INPUT_TEXT looks like, as a whole error message with a remedy: an HTML page, a goroutine
 * dump, an error from net/http/pprof. Null if it is none of them. For g_free. */
char *input_mistake(const struct input *input);

/* Whether weft reads the trace format of Go 1.`version`. The error speaks of `name`. */
bool input_accepts_version(const char *name, int version, GError **error);
