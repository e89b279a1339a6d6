/* Everything that each P ran around the worst cases and the longest pauses, copied out of the
 * history before it is overwritten. A recording that is small enough is one close-up. */
#pragma once

#include "analyzer/analysis/latency/work.h"

enum { MOST_CLOSEUP_TENURES = 220000 }; /* in all */

struct closeup {
    struct period time;
    int64_t weight_ns; /* of the longest case or pause in it */
    size_t tenure_count;
    int proc_count;
    struct periods *tenures, pauses, marks; /* as in the history */
};

/* Of struct closeup. It follows `work` through the next pass. */
GPtrArray *closeups_new(struct work *work);

/* After the pass: takes the last ones, and leaves the weightiest that fit. */
void closeups_conclude(GPtrArray *closeups, const struct work *work);
