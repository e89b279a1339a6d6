/* What the parts of the model share about an input. Analyses use input.h and model.h. */
#pragma once

#include "analyzer/model/model.h"
#include "formats/unpack.h"

#define HOW_TO_RECORD "record one with 'weft record', or from /debug/pprof/trace?seconds=5"

struct model {
    struct trace trace;     /* first, so that a trace leads back to its model */
    GPtrArray *subscribers; /* of the next pass */
    struct pass *pass;      /* the one under way */
};

struct input {
    struct model model; /* first, likewise */
    struct model *twin; /* or null */
    enum input_kind kind;
    char *name, *program;
    struct window window;
    int fd;
    off_t start, size; /* -1 for a pipe */
    struct unpacker *unpacker;
    char *head; /* the first bytes, as a string */

    uint64_t first_unsound; /* as in struct faults, from the last pass */
    int passes;             /* begun so far */
};

static inline struct model *trace_model(const struct trace *trace)
{
    return (struct model *)trace;
}

/* Not for a twin. */
static inline struct input *trace_input(const struct trace *trace)
{
    return (struct input *)trace;
}

/* Fails if reading stopped at a limit or on an error of the system. A cut is no failure. */
bool input_check(const struct input *input, GError **error);
