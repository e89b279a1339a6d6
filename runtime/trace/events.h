/* The bracket in which a thread writes events, and what the files of runtime/trace share.
 *
 * A generation ends with no pause. A writer sets its busy flag and then reads the epoch, with only
 * a compiler fence between; the flusher changes the epoch, fences every thread and waits for the
 * flags. So each bracket lies wholly in one generation. Whatever one thread hands another is
 * reported before it is handed over, so no event depends on one in a later generation. */
#pragma once

#include "runtime/sched/sched.h"
#include "runtime/trace/callers.h"
#include "runtime/trace/clock.h"
#include "tracer/table.h"

/* The generation while nothing is recorded. Real ones start at 1 and are never used twice. */
#define GENERATION_OFF (UINT64_MAX >> 1)

/* Go's format cannot say that a pause is under way, so no generation may begin during one. */
enum { EPOCH_PAUSED = 1 };

/* Strings that every generation has, under the same ids: the wait reasons, then these. */
enum { TEXT_YIELD = WAIT_REASON_COUNT, TEXT_PREEMPTED, TEXT_COUNT };

struct tracer {
    alignas(ARCH_CACHE_LINE) _Atomic uint64_t epoch; /* generation << 1 | EPOCH_PAUSED */
    /* The last generation that has stated its figures << 32 | the gc_state. */
    _Atomic uint64_t figures;
    struct trace_clock clocks[2]; /* as a recording's slots */
    uint32_t texts[TEXT_COUNT];
    struct recording recording;

    /* The collector's last word on each. */
    _Atomic uint64_t heap_goal, gogc, limit_bytes;
};

extern HIDDEN struct tracer tracer;

/* Returns false if nothing is being recorded. */
bool events_join(struct m *m, uint64_t generation);

static inline void writer_set_time(struct writer *writer, uint64_t generation)
{
    uint64_t now = clock_now(&tracer.clocks[generation % 2]);
    writer->time = now > writer->time ? now : writer->time;
}

ALWAYS_INLINE void events_end(struct m *m)
{
    store_release(&m->trace.busy, false); /* pairs with the flusher's wait */
}

/* As events_begin; `at_once` keeps the time of the M's last event, which came just before. */
ALWAYS_INLINE struct writer *events_begin_timed(struct m *m, bool at_once)
{
    struct m_trace *view = &m->trace;
    store_relaxed(&view->busy, true);
    light_fence();
    uint64_t generation = load_acquire(&tracer.epoch) >> 1;
    if (unlikely(generation != load_relaxed(&view->generation))) {
        if (!events_join(m, generation)) {
            events_end(m);
            return NULL;
        }
        at_once = false;
    }
    writer_check(&view->writer);
    if (!at_once)
        writer_set_time(&view->writer, generation);
    return &view->writer;
}

/* Returns the M's writer, with the time set, or null if nothing is being recorded. Then there is no
 * bracket to end. */
ALWAYS_INLINE struct writer *events_begin(struct m *m)
{
    return events_begin_timed(m, false);
}

/* The goroutine that the trace has running on `m` with a P, or null. Most of Go's events need one.
 */
static inline struct g *events_runner(const struct m *m)
{
    struct g *g = load_relaxed(&m->trace.g);
    return g && load_relaxed(&g->trace.status) == WIRE_G_RUNNING ? g : NULL;
}

/* An event whose stack or text finds the table full is kept without it, and counts as a loss. To
 * drop the event would break the generation, and too many parked goroutines would break them all.
 */
static inline uint32_t count_if_lost(struct writer *writer, uint32_t id)
{
    if (unlikely(!id) && !writer->dropping)
        writer->generation->dropped++;
    return id;
}

static inline uint32_t intern_callers(struct writer *writer, const struct callers *callers)
{
    if (!callers->count)
        return 0;
    return count_if_lost(writer, table_stack(writer->recording, writer->generation, callers->words,
                                             callers->count + 1));
}

static inline uint32_t intern_text(struct writer *writer, const char *text)
{
    return count_if_lost(writer, table_string(writer->recording, writer->generation, text));
}

/* The id of the stack of the goroutine that `m`, the calling thread, runs; 0 if it runs none. */
uint32_t stack_here(struct m *m);

/* Maps what stack_here needs. Returns false without memory. */
bool sites_init(void);

uint32_t stack_of(struct writer *writer, const struct g *g, const struct context *context);

/* Writes GOMAXPROCS, the heap goal and whether the collector is marking, if `m` runs a goroutine.
 */
void events_state_figures_now(struct m *m);

/* The first to come by in each generation does it. */
static inline void events_state_figures(struct m *m)
{
    if (unlikely(load_relaxed(&tracer.figures) >> 32 < load_relaxed(&m->trace.generation)))
        events_state_figures_now(m);
}

/* A bridge must know both how far the collector came and how far the trace shows it. */
static inline void note_gc_state(struct writer *writer, uint32_t state, bool kept)
{
    writer->generation->gc_state = state;
    if (kept)
        writer->generation->gc_state_kept = state;
}

/* Waits until no thread is writing to a generation before `generation`. */
void events_quiesce(uint64_t generation);

/* Notes why a snapshot is taken. Any thread may call it. */
void events_mark_snapshot(const char *cause);
