/* The history that a trace tells: each cycle's gctrace line, rebuilt from its events. */
#include "analyzer/analysis/gc_history.h"

#include "analyzer/analysis/gc_work.h"
#include "analyzer/base/idmap.h"

struct trace_reading {
    struct gc_history history;
    struct subscriber subscriber;
    struct gc_work work;

    /* A cycle's last pause and its details come after its mark phase, so it stays here until the
     * next begins. */
    struct gc_cycle cycle;
    bool cycle_is_whole;
    int64_t restarted_at;  /* Go restates GOMAXPROCS as it starts the world */
    int64_t limiter_since; /* or -1 */
};

/* No heap is larger than the address space, and holding to that keeps sums of sizes exact enough.
 */
static uint64_t size_from(uint64_t bytes)
{
    return MIN(bytes, (uint64_t)1 << 48);
}

static void finish_cycle(struct trace_reading *reading)
{
    if (reading->cycle_is_whole)
        gc_history_add(&reading->history, &reading->cycle);
    reading->cycle = (struct gc_cycle){0};
    reading->cycle_is_whole = false;
}

static void on_pause(struct trace_reading *reading, int64_t begin, int64_t end)
{
    struct gctrace_cycle *line = &reading->cycle.line;
    /* gctrace ends the last pause before the threads are woken, which can take as long again. */
    bool restarted = reading->cycle_is_whole && reading->restarted_at > begin;
    line->pause_cpu_ns +=
        ((restarted ? reading->restarted_at : end) - begin) * reading->history.trace->procs;
    if (reading->cycle_is_whole) {
        line->last_pause_ns = end - begin;
        line->mark_ns = MAX(begin - line->start_ns - line->first_pause_ns, 0);
    } else if (!line->first_pause_ns) {
        line->start_ns = begin;
        line->first_pause_ns = end - begin;
    } else {
        /* It found marking unfinished, and a gctrace line has no place for it. */
        histogram_add(&reading->history.totals.pauses, end - begin);
    }
}

static void on_work(void *self, enum gc_work_kind kind, int64_t begin, int64_t end)
{
    struct trace_reading *reading = self;
    struct gctrace_cycle *line = &reading->cycle.line;
    if (kind == GC_WORK_PAUSE)
        on_pause(reading, begin, end);
    else if (kind == GC_WORK_ASSIST)
        line->assist_cpu_ns += end - begin;
    else if (kind == GC_WORK_BACKGROUND)
        line->background_cpu_ns += end - begin;
    else
        line->idle_cpu_ns += end - begin;
}

static void on_span_begin(void *self, const struct span *span)
{
    struct trace_reading *reading = self;
    if (span->kind != SPAN_MARK)
        return;
    finish_cycle(reading);
    reading->cycle.line.start_ns = span->begin;
    struct gc_history *history = &reading->history;
    history->traced.most_goroutines = MAX(history->traced.most_goroutines, history->trace->alive);
}

static void on_mark_end(struct trace_reading *reading, const struct span *span)
{
    struct gc_history *history = &reading->history;
    if (span->partial_end) {
        history->traced.last_heap_bytes = size_from(span->heap_begin_bytes);
    } else if (span->partial_begin) {
        history->traced.first_heap_bytes = size_from(span->live_bytes);
        history->traced.first_goal_bytes = 0;
    } else {
        struct gctrace_cycle *line = &reading->cycle.line;
        line->number = (uint32_t)history->totals.cycles + 1;
        line->procs = MAX(history->trace->procs, 1);
        line->forced = span->forced;
        line->mark_ns = span->end - span->begin;
        line->start_bytes = size_from(span->heap_begin_bytes);
        line->end_bytes = size_from(span->heap_end_bytes);
        line->live_bytes = size_from(span->live_bytes);
        line->goal_bytes =
            size_from(span->goal_bytes) < span->goal_bytes ? PACER_OFF : span->goal_bytes;
        reading->cycle_is_whole = true;
    }
}

static void on_span_end(void *self, const struct span *span)
{
    struct trace_reading *reading = self;
    if (span->kind == SPAN_MARK) {
        on_mark_end(reading, span);
        return;
    }
    GArray *payers = reading->history.traced.payers; /* by stack, until the pass is over */
    if (span->stack >= payers->len)
        g_array_set_size(payers, span->stack + 1);
    struct assist_payer *payer = &g_array_index(payers, struct assist_payer, span->stack);
    payer->stack = span->stack;
    payer->ns += span->end - span->begin;
    payer->count++;
}

static void on_interval(void *self, const struct interval *interval)
{
    struct gc_history *history = self;
    if (interval->g->system)
        return;
    int64_t *sum =
        interval->state == G_RUNNING ? &history->traced.running_ns : &history->traced.runnable_ns;
    *sum += interval->end - interval->since;
}

static void switch_limiter(struct trace_reading *reading, bool on, int64_t now)
{
    if (reading->limiter_since >= 0)
        reading->history.traced.limiter_ns += now - reading->limiter_since;
    reading->limiter_since = on ? now : -1;
}

static void on_event(void *self, const struct event *event)
{
    struct trace_reading *reading = self;
    struct gc_history *history = &reading->history;
    if (event->type == EV_HEAP_ALLOC && !history->traced.first_heap_bytes) {
        history->traced.first_heap_bytes = size_from(event->args[0]);
        history->traced.first_goal_bytes = history->trace->heap_goal_bytes;
    } else if (event->type == EV_PROCS_CHANGE) {
        reading->restarted_at = event->time;
    } else if (event->type == EV_GC_SETTINGS) {
        history->stated = (struct stated_settings){true, true, {event->args[0], event->args[1]}};
    } else if (event->type == EV_GC_CYCLE) {
        struct gc_cycle *cycle = &reading->cycle;
        cycle->has_details = cycle->line.has_roots = true;
        cycle->trigger = (enum gc_trigger)MIN(event->args[1], GC_TRIGGER_PERIODIC);
        cycle->line.root_bytes = size_from(event->args[3]);
        cycle->non_heap_bytes = size_from(event->args[4]);
    } else if (event->type == EV_GC_LIMITER) {
        switch_limiter(reading, event->args[0], event->time);
    }
}

static int heaviest_first(const void *left, const void *right)
{
    const struct assist_payer *a = left, *b = right;
    return (a->ns < b->ns) - (a->ns > b->ns);
}

/* Merges stacks that lead to the same site, each under the heaviest of them. */
static void rank_payers(GArray *payers, const struct symbols *symbols)
{
    struct idmap places = {0};
    struct assist_payer *all = (void *)payers->data;
    unsigned kept = 0;
    g_array_sort(payers, heaviest_first);
    for (unsigned i = 0; i < payers->len && all[i].ns; i++) {
        const struct frame *site = symbols_site(symbols, all[i].stack);
        uint64_t key = site ? (uint64_t)site->function << 32 ^ site->line : 0;
        uint64_t place = idmap_get(&places, key);
        if (place) {
            all[place - 1].ns += all[i].ns;
            all[place - 1].count += all[i].count;
        } else {
            all[kept++] = all[i];
            idmap_put(&places, key, kept);
        }
    }
    idmap_clear(&places);
    g_array_set_size(payers, kept);
    g_array_sort(payers, heaviest_first);
}

static void on_finish(void *self)
{
    struct trace_reading *reading = self;
    struct gc_history *history = &reading->history;
    const struct trace *trace = history->trace;
    finish_cycle(reading);
    switch_limiter(reading, false, trace->end);
    rank_payers(history->traced.payers, trace->symbols);
    if (!history->traced.last_heap_bytes)
        history->traced.last_heap_bytes = size_from(trace->heap_bytes);
    history->totals.procs = MAX(history->totals.procs, (uint32_t)MAX(trace->procs, 1));
    history->traced.last_goal_bytes = trace->heap_goal_bytes;
    history->complete = trace->complete;

    gc_history_trim(history);
    struct gc_run run = {g_strdup(""), (void *)history->cycles->data, history->cycles->len,
                         trace->begin, trace->end};
    if (run.count < history->totals.cycles) {
        run.begin_ns = run.cycles[0].line.start_ns;
        history->traced.first_heap_bytes = run.cycles[0].line.start_bytes;
        history->traced.first_goal_bytes = 0;
    }
    g_array_append_val(history->runs, run);
}

struct gc_history *gc_history_new(struct trace *trace)
{
    struct trace_reading *reading = g_new0(struct trace_reading, 1);
    gc_history_init(&reading->history, trace->name);
    reading->history.trace = trace;
    reading->limiter_since = -1;
    reading->subscriber = (struct subscriber){.self = reading,
                                              .states = BIT(G_RUNNING) | BIT(G_RUNNABLE),
                                              .interval = on_interval,
                                              .spans = BIT(SPAN_MARK) | BIT(SPAN_ASSIST),
                                              .span_begin = on_span_begin,
                                              .span_end = on_span_end,
                                              .events = {[EV_HEAP_ALLOC] = true,
                                                         [EV_PROCS_CHANGE] = true,
                                                         [EV_GC_SETTINGS] = true,
                                                         [EV_GC_CYCLE] = true,
                                                         [EV_GC_LIMITER] = true},
                                              .event = on_event,
                                              .finish = on_finish};
    gc_work_subscribe(&reading->work, trace, on_work, reading);
    trace_subscribe(trace, &reading->subscriber);
    return &reading->history;
}

void gc_history_skip_ahead(struct gc_history *history)
{
    ((struct trace_reading *)history)->subscriber.skips_ahead = true;
}
