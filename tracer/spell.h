/* Spells a generation's table out as Go's batches of strings and of stacks. */
#pragma once

#include "tracer/ring.h"
#include "tracer/symbols.h"

/* `entries` is what table_export gave. Adds the batches to `out`. */
void spell_table(struct symbols *symbols, const struct bytes *entries, uint64_t generation,
                 const struct closing *closing, struct bytes *out);
