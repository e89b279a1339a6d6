/* The hooks of pauses and of the collector. A range that began before the trace did is left out. */
#include "runtime/trace/events.h"
#include "runtime/trace/hooks.h"
#include "runtime/trace/triggers.h"

void trace_stw_begin(struct m *m, const char *reason)
{
    atomic_fetch_or(&tracer.epoch, EPOCH_PAUSED);
    struct writer *writer = events_begin(m);
    if (!writer)
        return;
    if (events_runner(m)) {
        uint32_t text = intern_text(writer, reason);
        WRITE(writer, STW_BEGIN, text, stack_here(m));
        m->trace.pause_began = writer->time;
    }
    events_end(m);
}

void trace_stw_stopped(struct m *m, struct p *last, struct g *last_g, const struct context *where,
                       int64_t wait_ns)
{
    struct writer *writer = events_begin(m);
    if (!writer)
        return;
    uint32_t stack = last_g ? stack_of(writer, last_g, where) : 0;
    WRITE(writer, STW_STOPPED, last->id, last_g ? last_g->id : 0, wait_ns, stack);
    events_end(m);
}

void trace_stw_end(struct m *m)
{
    struct writer *writer = events_begin(m);
    if (writer) {
        if (m->trace.pause_began) {
            WRITE(writer, STW_END);
            trigger_check(TRIGGER_PAUSE, writer->time - m->trace.pause_began);
        }
        m->trace.pause_began = 0;
        events_end(m);
    }
    atomic_fetch_and(&tracer.epoch, ~(uint64_t)EPOCH_PAUSED);
}

/* The world is stopped, so nobody else is stating figures. Returns the next gc_state. */
static uint32_t change_phase(struct m *m, bool marking)
{
    events_state_figures(m);
    uint64_t figures = (tracer.figures & ~(uint64_t)GC_STATE_MARKING) + 2 + marking;
    tracer.figures = figures;
    return figures;
}

void trace_gc_begin(struct m *m)
{
    struct writer *writer = events_begin(m);
    if (!writer)
        return;
    uint32_t state = change_phase(m, true);
    note_gc_state(writer, state, WRITE(writer, GC_BEGIN, state / 2, stack_here(m)));
    events_end(m);
}

void trace_gc_end(struct m *m)
{
    struct writer *writer = events_begin(m);
    if (!writer)
        return;
    uint32_t state = change_phase(m, false);
    note_gc_state(writer, state, WRITE(writer, GC_END, state / 2));
    events_end(m);
}

void trace_gc_cycle(struct m *m, uint64_t cycle, enum gc_trigger trigger, uint64_t live_bytes,
                    uint64_t root_bytes, uint64_t non_heap_bytes)
{
    struct writer *writer = events_begin(m);
    if (!writer)
        return;
    WRITE(writer, GC_CYCLE, cycle, trigger, live_bytes, root_bytes, non_heap_bytes);
    events_end(m);
}

void trace_gc_limiter(struct m *m, bool on)
{
    struct writer *writer = events_begin(m);
    if (!writer)
        return;
    WRITE(writer, GC_LIMITER, on);
    events_end(m);
}

void trace_assist_begin(struct m *m)
{
    struct writer *writer = events_begin(m);
    if (!writer)
        return;
    struct g *g = events_runner(m);
    if (g && !load_relaxed(&g->trace.assisting)) {
        WRITE(writer, ASSIST_BEGIN, stack_here(m));
        store_relaxed(&g->trace.assisting, true);
    }
    events_end(m);
}

void trace_assist_end(struct m *m)
{
    struct writer *writer = events_begin(m);
    if (!writer)
        return;
    struct g *g = events_runner(m);
    if (g && load_relaxed(&g->trace.assisting)) {
        WRITE(writer, ASSIST_END);
        store_relaxed(&g->trace.assisting, false);
    }
    events_end(m);
}

void trace_sweep_begin(struct m *m)
{
    struct writer *writer = events_begin(m);
    if (!writer)
        return;
    if (!load_relaxed(&m->trace.sweeping))
        WRITE(writer, SWEEP_BEGIN, stack_here(m));
    store_relaxed(&m->trace.sweeping, true);
    events_end(m);
}

void trace_sweep_end(struct m *m, uint64_t swept_bytes, uint64_t reclaimed_bytes)
{
    struct writer *writer = events_begin(m);
    if (!writer)
        return;
    if (load_relaxed(&m->trace.sweeping))
        WRITE(writer, SWEEP_END, swept_bytes, reclaimed_bytes);
    store_relaxed(&m->trace.sweeping, false);
    events_end(m);
}

void trace_heap_alloc(struct m *m, uint64_t bytes)
{
    struct writer *writer = events_begin(m);
    if (!writer)
        return;
    WRITE(writer, HEAP_ALLOC, bytes);
    events_end(m);
}

void trace_go_label(struct m *m, const char *label)
{
    struct writer *writer = events_begin(m);
    if (!writer)
        return;
    if (events_runner(m))
        WRITE(writer, GO_LABEL, intern_text(writer, label));
    events_end(m);
}

void trace_heap_goal(struct m *m, uint64_t bytes)
{
    tracer.heap_goal = bytes;
    struct writer *writer = m && tracing ? events_begin(m) : NULL;
    if (!writer)
        return;
    WRITE(writer, HEAP_GOAL, bytes == UINT64_MAX ? 0 : bytes); /* Go's way to say "none" */
    events_end(m);
}

void trace_gc_settings(struct m *m, uint64_t gogc, uint64_t limit_bytes)
{
    tracer.gogc = gogc;
    tracer.limit_bytes = limit_bytes;
    struct writer *writer = m && tracing ? events_begin(m) : NULL;
    if (!writer)
        return;
    WRITE(writer, GC_SETTINGS, gogc, limit_bytes);
    events_end(m);
}
