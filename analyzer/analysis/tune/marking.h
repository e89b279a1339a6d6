/* One mark phase: how its work divides among background workers, idle Ps and assists, and how that
 * would change with more or less runway. The work itself hardly depends on the settings. What it
 * costs does, since the part done on idle Ps is free, and assists drive that part out. */
#pragma once

#include "analyzer/analysis/tune/workload.h"

/* Sets the traits from CONS_MARK on, given those before. `bytes_per_ns` is the program's mean rate
 * of allocation around the cycle, or INFINITY if that is not known. */
void marking_describe(const struct gctrace_cycle *line, double bytes_per_ns, double *traits);

/* How fast idle Ps vanish as assists hold the program back: slowly for one busy goroutine, which
 * leaves the other Ps idle however it is slowed, and fast for a service, whose requests queue up.
 */
double marking_crowding(const struct gc_cycle *cycles, size_t count);

struct marking {
    double wall_ns;
    double cost_ns; /* the cycle's GC CPU: its pauses, and all marking but that on idle Ps */
    double assist_cpu_ns;
};

/* The phase at a point, if assists hold it to `allocated_bytes`. */
struct marking marking_replay(const double *traits, double procs, double allocated_bytes,
                              double crowding);
