/* Runs a Go or weft program under given settings, to set what happens beside what was predicted. */
#pragma once

#include "analyzer/analysis/tune/tuning.h"

struct trial {
    const char *role; /* "current", "advised" or "what if" */
    struct prediction predicted;
    bool was_predicted;
    struct outcome measured;
    double wall_ns, resident_bytes;
};

/* The settings that a program would inherit from us. */
bool verify_environment(struct stated_settings *stated, GError **error);

/* Runs `program` to its end with gctrace on and no standard input; its standard output goes to our
 * standard error. Null `settings` leave the environment's. Fills in what `trial` measured, and
 * stores in `*history` the program's cycles, or null if it never collected. */
bool verify_run(char **program, const struct pacer_settings *settings, struct trial *trial,
                struct gc_history **history, GError **error);
