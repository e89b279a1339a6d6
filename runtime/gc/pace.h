/* Pacing: when a cycle starts, who must help it along, and keeping within the memory limit.
 * formats/pacer.h has the formulas. Call these inside the runtime. */
#pragma once

#include "runtime/gc/stats.h"
#include "runtime/sched/sched.h"

void pace_init(void);

/* Adds to the heap's size what `p` has allocated since the last call, and returns that. */
uint64_t pace_publish(struct p *p);

/* Has the goroutine pay for what its P has allocated, and for `upcoming` bytes more: by sweeping,
 * by starting a cycle or by marking. May pause. */
void pace_allocation(struct m *m, uint64_t upcoming);

/* The world must be stopped. Each fills in the report's heap sizes. */
void pace_begin_marking(struct m *m, struct cycle_report *report);
void pace_end_marking(struct m *m, struct cycle_report *report);

/* Takes a new estimate of the stacks' memory, which is too slow for a pause. */
void pace_measure_stacks(void);

void pace_pages_taken(struct m *m, size_t count);

/* How far the runtime's resident memory is above what the limit should leave it. */
uint64_t pace_bytes_over_limit(void);

/* What can be allocated before the heap reaches its goal. */
uint64_t pace_bytes_to_goal(void);

bool pace_gogc_is_off(void);
void pace_read_stats(weft_mem_stats *stats);
