/* Takes the stack of a goroutine or a thread, for symbols_expand. Call unwind_init first. All of
 * these are safe inside the runtime and in a signal handler, and never fault. */
#pragma once

#include "formats/events.h"
#include "runtime/sched/types.h"
#include "tracer/symbols.h"
#include "tracer/unwind.h"

/* The flags and the program counters lie together, as a table wants them. */
struct callers {
    size_t count; /* of `pcs` */
    union {
        struct {
            uint64_t flags; /* enum stack_flags */
            uint64_t pcs[WIRE_MAX_FRAMES];
        };
        uint64_t words[1 + WIRE_MAX_FRAMES];
    };
};

/* Of the calling thread, which runs `g` or, if that is null, no goroutine. The runtime's own frames
 * will be trimmed down to the call by which the program entered. */
void callers_here(struct callers *callers, const struct g *g);

/* The same from one of the calling thread's frames. */
void callers_from(struct callers *callers, const struct g *g, const struct unwind_start *start);

/* Of the calling thread where a signal interrupted it. `g` may be null, or out of date. */
void callers_interrupted(struct callers *callers, const struct g *g, const ucontext_t *context);

/* Of a goroutine that stands still at `context`; only its start function if that is null. If it
 * does not stand still, the result is wrong but the call is safe. */
void callers_of(struct callers *callers, const struct g *g, const struct context *context);

/* For a loop that takes the stack of each of `count` G slots and has come to `index`. Each stack is
 * on a cold page of its own, and waiting for those in turn would take most of the time. */
void callers_fetch_ahead(size_t index, size_t count);
