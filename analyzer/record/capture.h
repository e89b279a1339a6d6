/* Writing a recording out as a trace, for `weft record -- PROGRAM` and `weft recover`. */
#pragma once

#include <glib.h>

#include "tracer/finisher.h"

struct capture {
    const char *name; /* of the output, for messages */
    struct recording recording;
    struct trace_file file;
    struct finisher *finisher;
    int error;
};

/* Opens the output, so that a bad path fails before anything runs. "-" is standard output. */
bool capture_open(struct capture *capture, const char *output, GError **error);

/* Writes the generations that have been closed since the last call. `recording` must be mapped. */
void capture_follow(struct capture *capture);

/* Once the program has gone: writes the rest, closes the output and says what it holds. */
bool capture_finish(struct capture *capture, GError **error);

/* Leaves no output, unless it was finished. */
void capture_close(struct capture *capture);
