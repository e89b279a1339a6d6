/* Marking. An object is white until its mark bit is set, grey while it waits to be scanned, and
 * then black. Each P keeps its greys in a chunk of its own and shares the surplus through one list.
 *
 * Everything here is called inside the runtime while marking, and nothing here pauses. So with the
 * world stopped, every grey object is in some P's chunk or in the list. */
#pragma once

#include "runtime/gc/span.h"
#include "runtime/sched/sched.h"

/* The P's marker, locked against mark_gather. */
struct marker *marker_open(struct m *m);
void marker_close(struct marker *marker);

void mark_object(struct m *m, struct object object);

/* Greys what `pointer` points into, if that is white. The P's marker must not be open. */
ALWAYS_INLINE void mark_shade(struct m *m, const void *pointer)
{
    if (!pointer)
        return;
    struct object object = slot_at((uintptr_t)pointer);
    if (unlikely(object_is_white(object)))
        mark_object(m, object);
}

/* Greys what each aligned word in the range points into. The conservative form also takes a word
 * for a pointer just past the end of an object. */
void mark_refs(struct marker *marker, const void *low, const void *high);
void mark_conservatively(struct marker *marker, const void *low, const void *high);

/* Scans roots and grey objects for about `budget` bytes. Returns how many, which is 0 only if it
 * found nothing to do. */
uint64_t mark_some(struct m *m, uint64_t budget);

/* Moves the greys that barriers have left with each P to the shared list. */
void mark_gather(void);

/* Whether mark_some would find work, and whether it is running on any P. */
bool mark_has_work(void);
bool mark_is_busy(void);

/* Bytes scanned in this cycle so far. */
uint64_t mark_work_done(void);

/* Sums and clears the Ps' tallies, for a cycle that is over. The world must be stopped. */
struct mark_totals {
    uint64_t bytes, objects, work;
};
struct mark_totals mark_take_totals(void);
