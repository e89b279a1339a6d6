/* Writes a tally as a profile. Calls malloc and libdw, which needs a large stack. */
#pragma once

#include "runtime/profile/tally.h"

#include <weft/profile.h>

/* With no `head`, writes the text that Go gives for debug=1. Returns false without memory: check
 * `out` for the rest. */
bool render_profile(weft_profile_kind kind, const struct pprof_head *head,
                    const struct tally *tally, struct symbols *symbols, FILE *out);

/* Flushes `out`, and returns the errno value of any write that has failed. */
weft_status render_finish(FILE *out);
