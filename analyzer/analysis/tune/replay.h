/* Runs the pacer over a workload, as the runtime would under other settings. */
#pragma once

#include "analyzer/analysis/tune/workload.h"

enum figure {
    FIGURE_CYCLES,
    FIGURE_PEAK_HEAP, /* the largest at the end of a mark phase, or at the end if there is none */
    FIGURE_GC_CPU,
    FIGURE_ASSIST_CPU,
    FIGURE_PAUSE_NS,
    FIGURE_MARK_NS,
    FIGURE_MEMORY, /* the most that a limit counts: the heap at any time, and what lies outside */
    FIGURE_LIMIT_CYCLES,
    FIGURE_TIGHT_CYCLES, /* those whose goal the limit left within TIGHT_ROOM of the live heap */
    FIGURES,
};

struct outcome {
    double figures[FIGURES];
};

/* One possible rerun. What the recording leaves open, such as where between two cycles it began,
 * is drawn from `seed`; `luck`, from 0 to 1, places what holds for a whole run. Null `settings`
 * mean each run's own. */
struct outcome replay(const struct workload *workload, const struct pacer_settings *settings,
                      uint32_t seed, double luck);
