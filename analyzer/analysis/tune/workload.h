/* What a recording shows of the program apart from its settings: how much it allocates, and at
 * each point of that how much is live and what a collection costs. Allocation, not time, measures
 * progress, since the work stays the same when the collector's share of the time changes. */
#pragma once

#include "analyzer/analysis/tune/recorded.h"

/* The figures of a point, all doubles so that any moment between two is a blend of them. */
enum trait {
    AT_BYTES, /* allocated so far */
    AT_NS,
    REACHABLE_BYTES, /* without what the cycle itself kept for being allocated during it */
    ROOT_BYTES,
    NON_HEAP_BYTES, /* 0 if it is not recorded */
    CONS_MARK,
    OVERRUN, /* how far the runtime lets a cycle stretch its runway; at least 1 */
    PAUSE_NS,
    MARK_CPU_NS, /* all marking */
    IDLE_SHARE,  /* of that, the part on idle Ps */
    PACE,        /* what was allocated during marking, as a share of UNAIDED_BYTES */

    /* The mark phase as it would be on a runway of any length. */
    UNAIDED_BYTES,
    UNAIDED_NS,
    UNAIDED_IDLE_SHARE,
    UNAIDED_ASSIST_SHARE,
    TRAITS,
};

/* Where a recorded cycle began, or one end of a stretch. */
struct point {
    double traits[TRAITS];
    bool forced;
};

/* An unbroken part of one run. */
struct stretch {
    const struct point *points; /* at least two */
    size_t count;
    double procs;
    double crowding; /* see marking_crowding */
    bool from_start; /* it begins with the process, before any cycle */
    bool open_ended; /* the last point is only as far as the program can have got */
    double first_heap_bytes;
    const struct recorded *recorded;
};

struct workload {
    GArray *points, *stretches;
    GArray *recorded; /* for each run of the history */

    /* Between the first and the last cycle of each stretch of a log; all of a trace. */
    double allocated_bytes, measured_ns;

    double duration_ns, capacity_ns; /* of the stretches; the second is times their Ps */
};

/* The heap's size counts a span in full once a P takes it, and each cycle takes the Ps' spans away.
 * So this much of the heap's growth from one cycle to the next is not the program's work. */
double unused_bytes(double step_bytes, double procs);

void workload_init(struct workload *workload, const struct gc_history *history);
void workload_clear(struct workload *workload);
