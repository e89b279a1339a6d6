/* Turns generations from the ring into a trace that stands alone: with its symbols, its clock, and
 * a bridge over each loss. The program's own threads run this, and so does the CLI. It calls malloc
 * and libdw, so never use it inside the runtime. */
#pragma once

#include "tracer/ring.h"
#include "tracer/sink.h"

struct finished {
    uint64_t generations, events, lost_events, bytes;
    uint64_t last_generation; /* that it has been given */
    uint64_t began_wall_ns, span_ns;
    bool lacks_names; /* for want of memory or descriptors */
};

struct finisher;

/* It passes over generations up to `after`, which held `first_event` events. Any that are missing
 * from there on count as lost; pass UINT64_MAX for a snapshot, which begins where it can. Null
 * without memory. */
struct finisher *finisher_open(const struct recording *recording, struct sink sink, uint64_t after,
                               uint64_t first_event);

/* Writes the generation in `records`, from ring_read_generation. It keeps the memory, and leaves
 * other, empty, in its place. Returns 0 or an errno value, which every later call returns too:
 * the sink's, ENOMEM, or EBADMSG for damage. */
int finisher_write(struct finisher *finisher, struct bytes *records);

/* Writes each whole generation from `*cursor` on, until it has been given generation `last`. */
int finisher_follow(struct finisher *finisher, _Atomic uint64_t *cursor, uint64_t last);

struct finished finisher_progress(const struct finisher *finisher);
void finisher_close(struct finisher *finisher);
