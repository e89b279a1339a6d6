#include "runtime/trace/events.h"

#include "runtime/trace/claim.h"
#include "runtime/trace/hooks.h"

_Atomic bool tracing;
struct tracer tracer = {.epoch = GENERATION_OFF << 1};

/* Writers for events that change no state, from signal handlers and from threads with no M. */
static struct spare {
    alignas(ARCH_CACHE_LINE) _Atomic bool busy;
    _Atomic uint64_t generation;
    struct writer writer;
} spares[64];

uint32_t stack_of(struct writer *writer, const struct g *g, const struct context *context)
{
    struct callers callers;
    callers_of(&callers, g, context);
    return intern_callers(writer, &callers);
}

/* One exchange takes both the turn and the sequence number, so that two generations cannot number
 * their GC_ACTIVE the wrong way round. */
void events_state_figures_now(struct m *m)
{
    struct writer *writer = &m->trace.writer;
    uint64_t generation = load_relaxed(&m->trace.generation), seen = tracer.figures;
    uint32_t state;
    do {
        if (!events_runner(m) || seen >> 32 >= generation)
            return;
        state = (uint32_t)seen + (seen & GC_STATE_MARKING ? 2 : 0);
    } while (!atomic_compare_exchange_weak(&tracer.figures, &seen, generation << 32 | state));
    if (state & GC_STATE_MARKING)
        note_gc_state(writer, state, WRITE(writer, GC_ACTIVE, state / 2));
    WRITE(writer, PROCS_CHANGE, load_relaxed(&sched.procs), 0);
    uint64_t goal = tracer.heap_goal;
    if (goal)
        WRITE(writer, HEAP_GOAL, goal == UINT64_MAX ? 0 : goal);
}

bool events_join(struct m *m, uint64_t generation)
{
    if (generation == GENERATION_OFF)
        return false;
    struct writer *writer = &m->trace.writer;
    writer_join(writer, &tracer.recording, recording_slot(&tracer.recording, generation), m->id);
    writer->time++; /* after all that the flusher states */
    writer_check(writer);
    store_release(&m->trace.generation, generation);
    claim_thread(m);
    events_state_figures(m);
    return true;
}

static void await_bracket(const _Atomic bool *busy, const _Atomic uint64_t *joined,
                          uint64_t generation)
{
    for (unsigned round = 0; load_acquire(busy) && load_acquire(joined) != generation;)
        backoff(&round);
}

void events_quiesce(uint64_t generation)
{
    os_fence_all_threads();
    for (struct m *m = load_acquire(&sched.all_ms); m; m = m->all_link)
        await_bracket(&m->trace.busy, &m->trace.generation, generation);
    for (size_t i = 0; i < COUNT_OF(spares); i++)
        await_bracket(&spares[i].busy, &spares[i].generation, generation);
}

void trace_thread_end(struct m *m)
{
    struct m_trace *view = &m->trace;
    store_relaxed(&view->busy, true);
    light_fence();
    if (load_acquire(&tracer.epoch) >> 1 == load_relaxed(&view->generation))
        writer_seal(&view->writer);
    store_relaxed(&view->generation, 0);
    events_end(m);
}

/* Null if nothing is being recorded, or if every one is in use. */
static struct spare *spare_begin(void)
{
    for (struct spare *spare = spares; spare < spares + COUNT_OF(spares); spare++) {
        if (atomic_exchange(&spare->busy, true))
            continue;
        uint64_t generation = tracer.epoch >> 1;
        if (generation == GENERATION_OFF) {
            spare->busy = false;
            return NULL;
        }
        if (spare->generation != generation)
            writer_join(&spare->writer, &tracer.recording,
                        recording_slot(&tracer.recording, generation), NO_THREAD);
        spare->generation = generation;
        writer_check(&spare->writer);
        writer_set_time(&spare->writer, generation);
        return spare;
    }
    return NULL;
}

void trace_cpu_sample(const struct m *m, const struct callers *callers)
{
    struct spare *spare = spare_begin();
    if (!spare)
        return;
    const struct p *p = m ? m->p : NULL;
    const struct g *g = m ? m->g : NULL;
    writer_sample(&spare->writer, m ? m->id : os_thread_id(), p ? (uint64_t)p->id : UINT64_MAX,
                  g ? g->id : 0, intern_callers(&spare->writer, callers));
    store_release(&spare->busy, false);
}

void events_mark_snapshot(const char *cause)
{
    struct spare *spare = spare_begin();
    if (!spare)
        return;
    WRITE(&spare->writer, SNAPSHOT, intern_text(&spare->writer, cause));
    store_release(&spare->busy, false);
}
