/* Where each profile's figures come from.
 *
 * Each `add` adds the figures so far, times `sign`, to `sum`; so the profile of an interval is one
 * call with -1 at its start and one with 1 at its end. Between a `hold` and its `release` the
 * source is sampled even if it is otherwise off. Call all of these outside the runtime. */
#pragma once

#include "runtime/profile/tally.h"
#include "runtime/sched/sched.h"

#include <math.h>
#include <weft/metrics.h>

weft_status cpu_hold(void);
void cpu_release(void);
void cpu_add(struct tally *sum, int sign);
int64_t cpu_period(void);

/* Has a thread that is new sampled without delay. */
void cpu_notice_thread(void);

/* The values of a bucket of the heap profile, in the order of Go's. */
enum { ALLOC_OBJECTS, ALLOC_SPACE, INUSE_OBJECTS, INUSE_SPACE };

void heap_init(void);
void heap_add(struct tally *sum, int sign);

weft_status block_hold(void);
void block_release(void);
void block_add(struct tally *sum, int sign);

weft_status mutex_hold(void);
void mutex_release(void);
void mutex_add(struct tally *sum, int sign);

void latencies_read(weft_metrics *metrics);

void goroutines_add(struct tally *sum, int sign);
void goroutines_dump(struct symbols *symbols, FILE *out);

void threads_made_add(struct tally *sum, int sign);

/* The distance to the next sample, such that each unit is as likely to be sampled as any other
 * whatever pattern the program follows. */
static inline double random_gap(struct m *m, double mean)
{
    const uint32_t range = UINT32_C(1) << 30;
    return -log((sched_random(m, range) + 1.0) / range) * mean;
}
