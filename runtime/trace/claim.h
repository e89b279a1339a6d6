/* Each generation opens by stating the status of every G and P, so that it can begin a trace.
 *
 * Nothing is stopped for this. The first thread to touch a G or a P in a generation claims it, and
 * states it unless the flusher has. The flusher goes over the rest: it reads one, checks that its
 * claim has not changed, writes the status, and only then tries to mark it as stated. So a status
 * may be written twice, which is harmless, since the flusher's bears the generation's first instant
 * and sorts first. Marking it first would leave a moment at which a SIGKILL loses the only copy. */
#pragma once

#include "runtime/trace/events.h"

/* A claim is the generation's number, doubled, plus this once a writer has touched its subject. */
enum { CLAIM_TOUCHED = 1 };

static inline uint32_t touched_by(const struct m *m)
{
    return (uint32_t)load_relaxed(&m->trace.generation) << 1 | CLAIM_TOUCHED;
}

/* Call these in the bracket, before the first change to a parked G or an idle P. */
void claim_new_g(struct m *m, struct g *g);
void claim_p(struct m *m, struct p *p);

ALWAYS_INLINE void claim_g(struct m *m, struct g *g)
{
    if (unlikely(load_relaxed(&g->trace.claim) != touched_by(m)))
        claim_new_g(m, g);
}

/* States what `m` holds, as it joins a generation. */
void claim_thread(struct m *m);

/* Sets every view from the scheduler's own state. Needs the world stopped and sched.lock. */
void claim_reset_views(uint64_t time);

/* The flusher's part. `make_room` is called often, for it to store what has been written. */
void claim_the_parked(struct writer *writer, void (*make_room)(void));
void claim_silent_threads(struct generation *generation, void (*make_room)(void));
