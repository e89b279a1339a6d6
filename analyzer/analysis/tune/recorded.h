/* The settings that a run was recorded under. A weft trace states them. Go's traces and all logs
 * give only each cycle's goal, from which they are worked out. */
#pragma once

#include "analyzer/analysis/gc_history.h"

/* A limit paces a run if it sets the goals of more than this share of its cycles. It is under half
 * because the cheap cycles of a program's start count as much as any. */
#define LIMIT_BOUND_SHARE 0.35

/* The collector thrashes if the limit leaves so many cycles so little room above the live heap. */
#define TIGHT_ROOM 0.15
#define THRASHING_SHARE 0.25

struct recorded {
    struct pacer_settings settings;
    bool inferred;
    bool gogc_is_guess; /* no cycle showed it: a limit set every goal, or there were too few */
    bool fits;          /* the settings account for most goals; if not, they changed on the way */

    unsigned paced_cycles; /* those that the heap's growth set off */
    unsigned limit_cycles; /* those among them whose goal the limit set */
    bool limit_bound;

    double extra_root_bytes; /* roots that the goals imply, beyond those that the input states */
    double non_heap_scale;   /* corrects estimate_non_heap, if goals under a known limit show how */
};

struct recorded recorded_settings(const struct gc_history *history, const struct gc_run *run);

/* Sorts `values` in place and returns the middle one, or 0 if there is none. */
double median(double *values, unsigned count);

/* The likeliest size behind a figure, which a log has rounded down. */
double true_bytes(const struct gc_history *history, uint64_t bytes);

static inline double bytes_between(uint64_t from, uint64_t to)
{
    return to > from ? (double)(to - from) : 0;
}

/* False if the program or the two-minute timer began the cycle. `cycle` is one of `run`. */
bool cycle_is_paced(const struct gc_run *run, const struct gc_cycle *cycle);

/* What Go's runtime holds besides heap objects and free pages, which none of its recordings give:
 * metadata, stacks, and the gaps in partly used spans. The gaps, as a share of the live heap,
 * differ most between programs. */
double estimate_non_heap(double live_bytes, double goal_bytes, double root_bytes, double gap_share);
#define USUAL_GAP_SHARE 0.1

/* The least limit, in whole MiB, under which the goal is at least `goal_bytes`. */
uint64_t limit_for_goal(double goal_bytes, double non_heap_bytes);
