/* A made-up generation that leads from the state before a loss to the state after it, since Go's
 * parser refuses a trace with a hole. */
#pragma once

#include "tracer/census.h"

struct bridge {
    uint64_t generation;
    const struct census *before, *after;
    uint64_t gc_before, gc_after; /* each a gc_state */
    uint64_t begins, ends;        /* times */
    bool has_regions;
};

/* Adds the bridge's batches of events to `out`. */
void bridge_write(const struct bridge *bridge, struct bytes *out);
