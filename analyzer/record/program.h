/* `weft record -- PROGRAM`: makes a recording, runs the program with its name in the environment,
 * and finishes the trace from outside, however the program ends. */
#pragma once

#include <glib.h>
#include <stdbool.h>

/* As they were typed; null if they were not. */
struct record_options {
    const char *output, *ring, *ring_file, *triggers, *snapshots;
};

/* On success `*status` is the program's. If the program failed and so did the trace, this prints
 * the error itself and succeeds, so that the program's status is the one passed on. */
bool record_program(char **argv, const struct record_options *options, int *status, GError **error);
