/* Builds and writes a pprof profile, for the CLI and for the runtime. It calls malloc, and needs
 * protobuf-c and zlib but not GLib. Every text is copied. */
#pragma once

#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>

enum { PPROF_MAX_VALUES = 4 };

struct pprof_type {
    const char *name, *unit;
};

struct pprof_head {
    struct pprof_type types[PPROF_MAX_VALUES]; /* up to the first with no name */
    const char *default_type;                  /* null for the last */
    struct pprof_type period_type;
    int64_t period, time_ns, duration_ns;
    const char *program;
};

/* A text or, if that is null, a number. One that is empty or zero is left out. */
struct pprof_label {
    const char *key, *text;
    int64_t number;
};

struct pprof;

/* Null without memory. Should it run out later, pprof_write says so. */
struct pprof *pprof_new(const struct pprof_head *head);
void pprof_free(struct pprof *pprof);

/* Returns the id of a new location, which the caller keeps for other samples. An inlined frame
 * has its depth in bits 48 and up of `address`, as in a trace. */
uint64_t pprof_add_location(struct pprof *pprof, uint64_t address, const char *function,
                            const char *file, int64_t line);

/* `locations` go leaf first, and there is one of `values` for each type. */
void pprof_add_sample(struct pprof *pprof, const uint64_t *locations, size_t depth,
                      const int64_t *values, const struct pprof_label *labels, size_t label_count);

/* Writes the profile, gzipped. False only if there was no memory: check `out` for the rest. */
bool pprof_write(struct pprof *pprof, FILE *out);
