#include "analyzer/analysis/gc_work.h"

/* Whoever finishes the marking also stops the world, and that time is the pause's. */
static void report(const struct gc_work *work, enum gc_work_kind kind, int64_t begin, int64_t end)
{
    if (work->pause_begin > begin)
        end = MIN(end, work->pause_begin);
    if (end > begin)
        work->sink(work->self, kind, begin, end);
}

/* When the goroutine's current assist began. */
static int64_t *assist_begin(const struct gc_work *work, const struct goroutine *g)
{
    return goroutine_data(&work->subscriber, g);
}

static void on_running(void *self, const struct interval *ran)
{
    const struct gc_work *work = self;
    if (ran->why == WHY_MARK_IDLE)
        report(work, GC_WORK_IDLE, ran->begin, ran->end);
    else if (ran->why == WHY_MARK_DEDICATED || ran->why == WHY_MARK_FRACTIONAL)
        report(work, GC_WORK_BACKGROUND, ran->begin, ran->end);
    else if (ran->g->assisting)
        report(work, GC_WORK_ASSIST, MAX(ran->begin, *assist_begin(work, ran->g)), ran->end);
}

static void on_span_begin(void *self, const struct span *span)
{
    struct gc_work *work = self;
    const struct goroutine *g = span_goroutine(work->trace, span);
    if (span->kind == SPAN_PAUSE && span->for_gc)
        work->pause_begin = span->begin;
    else if (span->kind == SPAN_ASSIST && g)
        *assist_begin(work, g) = span->begin;
}

static void on_span_end(void *self, const struct span *span)
{
    const struct gc_work *work = self;
    const struct goroutine *g = span_goroutine(work->trace, span);
    if (span->kind == SPAN_PAUSE && span->for_gc)
        work->sink(work->self, GC_WORK_PAUSE, span->begin, span->end);
    else if (span->kind == SPAN_ASSIST && g && g->current.state == G_RUNNING)
        report(work, GC_WORK_ASSIST, MAX(span->begin, g->current.begin), span->end);
}

void gc_work_subscribe(struct gc_work *work, struct trace *trace, gc_work_sink *sink, void *self)
{
    *work = (struct gc_work){.trace = trace, .sink = sink, .self = self};
    work->subscriber = (struct subscriber){.self = work,
                                           .goroutine_bytes = sizeof(int64_t),
                                           .states = BIT(G_RUNNING),
                                           .interval = on_running,
                                           .spans = BIT(SPAN_PAUSE) | BIT(SPAN_ASSIST),
                                           .span_begin = on_span_begin,
                                           .span_end = on_span_end,
                                           .skips_ahead = true};
    trace_subscribe(trace, &work->subscriber);
}
