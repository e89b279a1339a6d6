/* Moves events from a recording's buffers into its ring, compressed. One thread runs the store: the
 * program's flusher or, once the program is dead, whoever recovers its recording. After store_open
 * nothing here calls malloc. */
#pragma once

#include "tracer/ring.h"

struct store {
    struct recording *recording;
    struct record last;           /* the newest in the ring */
    uint64_t raw_bytes, position; /* stored of the open generation, and where that begins */
    uint64_t last_time;           /* of any event stored */
    void *compressor, *workspace; /* the first lies in the second */
    uint8_t *staged, *packed;
    uint64_t *order; /* buffers to store */
    size_t frame_bytes, packed_bytes;
};

/* Carries on from whatever the ring holds. Returns false without memory. */
bool store_open(struct store *store, struct recording *recording);
void store_close(struct store *store);

/* Stores and frees the generation's sealed buffers. Stops early once the generation takes more than
 * `limit` of the ring: it must still fit there when a whole pool more has been added. Returns how
 * many buffers its writers hold. */
size_t store_drain(struct store *store, struct generation *generation, uint64_t limit);

/* Stores all that is left of a generation whose writers have all gone, and closes it. */
void store_end_generation(struct store *store, struct generation *generation, bool recovered);

/* Closes the generations that a dead program left open. Returns false without memory. */
bool store_recover(struct recording *recording);
