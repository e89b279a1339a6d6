#include "analyzer/analysis/summary.h"

#include "analyzer/base/output.h"

struct tally {
    struct summary summary; /* first, so that a summary leads back to its tally */
    struct subscriber subscriber;
    int64_t most_added; /* the highest that created minus ended has been */
    int64_t procs, procs_since;
    uint64_t heap_bytes;
    bool knows_heap;
};

/* How long a goroutine has run, so that an assist is charged only for that part of its time. */
struct running_clock {
    int64_t ran_ns, at_assist_ns;
};

static void count_begin(void *self, const struct goroutine *g)
{
    struct tally *tally = self;
    struct summary *summary = self;
    bool is_old = g->preexisting && g->born == summary->trace->begin; /* not born in a gap */
    summary->goroutines.alive_at_start += is_old;
    summary->goroutines.created += !is_old;
    tally->most_added =
        MAX(tally->most_added, summary->goroutines.created - summary->goroutines.ended);
}

static void count_end(void *self, const struct goroutine *g)
{
    struct summary *summary = self;
    summary->goroutines.ended += g->current.state == G_GONE;
}

static void count_interval(void *self, const struct interval *interval)
{
    struct tally *tally = self;
    struct summary *summary = self;
    int64_t length = interval->end - interval->begin;
    summary->goroutines.state_ns[interval->state] += length;
    if (interval->state == G_RUNNABLE) {
        histogram_add(&summary->sched.latency, interval->end - interval->since);
        summary->sched.preemptions += interval->why == WHY_PREEMPTED && !interval->partial_begin;
    } else if (interval->state == G_RUNNING) {
        struct running_clock *clock = goroutine_data(&tally->subscriber, interval->g);
        clock->ran_ns += length;
        /* A worker that ends the cycle runs its pause, which is counted for all Ps already. */
        if (interval->why == WHY_MARK_IDLE)
            summary->gc.idle_mark_ns += length - interval->pause_ns;
        else if (interval->why != WHY_UNKNOWN)
            summary->gc.background_ns += length - interval->pause_ns;
    }
    summary->sched.syscalls += interval->state == G_SYSCALL && !interval->partial_begin;
}

static void clock_assist(struct tally *tally, const struct span *span, bool ends)
{
    const struct goroutine *g = span_goroutine(tally->summary.trace, span);
    struct running_clock *clock = goroutine_data(&tally->subscriber, g);
    int64_t time = ends ? span->end : span->begin, ran_ns = clock->ran_ns;
    if (g->current.state == G_RUNNING)
        ran_ns += time - g->current.begin;
    if (ends)
        tally->summary.gc.cpu_ns += CLAMP(ran_ns - clock->at_assist_ns, 0, span->end - span->begin);
    clock->at_assist_ns = ran_ns;
}

static void count_span_begin(void *self, const struct span *span)
{
    if (span->kind == SPAN_ASSIST)
        clock_assist(self, span, false);
}

static void count_cycle(struct summary *summary, const struct span *mark)
{
    summary->gc.cycles += !mark->partial_begin;
    summary->gc.mark_ns += mark->end - mark->begin;
    if (!summary->trace->is_weft)
        summary->gc.forced += mark->forced && !mark->partial_begin;
    if (mark->partial_end)
        return;
    summary->gc.live_max_bytes = MAX(summary->gc.live_max_bytes, (int64_t)mark->live_bytes);
    summary->gc.allocated_bytes += (int64_t)(mark->heap_end_bytes - mark->live_bytes);
}

static void count_span(void *self, const struct span *span)
{
    struct summary *summary = self;
    int64_t length = span->end - span->begin;
    switch (span->kind) {
    case SPAN_MARK:
        count_cycle(summary, span);
        break;
    case SPAN_PAUSE:
        histogram_add(span->for_gc ? &summary->gc.pauses : &summary->gc.other_pauses, length);
        summary->gc.cpu_ns += span->for_gc ? length * summary->trace->procs : 0;
        break;
    case SPAN_ASSIST:
        histogram_add(&summary->gc.assists, length);
        clock_assist(self, span, true);
        break;
    case SPAN_SWEEP:
        summary->gc.sweep_ns += length;
        break;
    default:
        summary->annotations.tasks += span->kind == SPAN_TASK;
        summary->annotations.regions += span->kind == SPAN_REGION;
    }
}

/* Until the first PROCS_CHANGE, the number is taken to have been what that one says. */
static void count_capacity(struct tally *tally)
{
    const struct trace *trace = tally->summary.trace;
    int64_t since = MAX(tally->procs_since, trace->begin);
    tally->summary.capacity_ns +=
        (trace->now - since) * (tally->procs ? tally->procs : trace->procs);
    tally->procs = trace->procs;
    tally->procs_since = trace->now;
}

static void count_event(void *self, const struct event *event)
{
    struct tally *tally = self;
    struct summary *summary = self;
    int64_t first = (int64_t)event->args[0];
    switch (event->type) {
    case EV_HEAP_ALLOC:
        /* Each cycle adds back what it took off. */
        summary->gc.allocated_bytes += tally->knows_heap ? first - (int64_t)tally->heap_bytes : 0;
        summary->gc.heap_max_bytes = MAX(summary->gc.heap_max_bytes, first);
        tally->heap_bytes = first;
        tally->knows_heap = true;
        break;
    case EV_HEAP_GOAL:
        summary->gc.goal_max_bytes = MAX(summary->gc.goal_max_bytes, first);
        break;
    case EV_PROCS_CHANGE:
        count_capacity(tally);
        break;
    case EV_STEAL:
        summary->sched.steals++;
        summary->sched.stolen_goroutines += (int64_t)event->args[2];
        break;
    case EV_GC_CYCLE:
        summary->gc.forced += event->args[1] == GC_TRIGGER_FORCED;
        break;
    default:
        summary->cpu_samples += event->type == EV_CPU_SAMPLE;
        summary->annotations.logs += event->type == EV_LOG;
    }
}

static void finish(void *self)
{
    struct tally *tally = self;
    struct summary *summary = self;
    const struct trace *trace = summary->trace;
    count_capacity(tally);
    summary->duration_ns = trace->end - trace->begin;
    summary->goroutines.alive_at_end = (int64_t)trace->alive;
    summary->goroutines.alive_max = summary->goroutines.alive_at_start + tally->most_added;
    summary->gc.cpu_ns += summary->gc.background_ns;
    summary->gc.allocated_bytes = MAX(summary->gc.allocated_bytes, 0);
    if (!trace->is_weft)
        summary->sched.steals = summary->sched.stolen_goroutines = NOT_RECORDED;
}

struct summary *summary_new(struct trace *trace)
{
    struct tally *tally = g_new0(struct tally, 1);
    tally->summary.trace = trace;
    tally->summary.gc.live_max_bytes = NOT_RECORDED;
    tally->summary.gc.heap_max_bytes = NOT_RECORDED;
    tally->summary.gc.goal_max_bytes = NOT_RECORDED;
    tally->subscriber = (struct subscriber){
        .self = tally,
        .goroutine_bytes = sizeof(struct running_clock),
        .goroutine_begin = count_begin,
        .goroutine_end = count_end,
        .states = ALL_BITS,
        .interval = count_interval,
        .spans = ALL_BITS & ~BIT(SPAN_PROC),
        .span_begin = count_span_begin,
        .span_end = count_span,
        .events = {[EV_HEAP_ALLOC] = true,
                   [EV_HEAP_GOAL] = true,
                   [EV_PROCS_CHANGE] = true,
                   [EV_STEAL] = true,
                   [EV_GC_CYCLE] = true,
                   [EV_CPU_SAMPLE] = true,
                   [EV_LOG] = true},
        .event = count_event,
        .finish = finish,
        .skips_ahead = true,
    };
    trace_subscribe(trace, &tally->subscriber);
    return &tally->summary;
}

void summary_free(struct summary *summary)
{
    if (!summary)
        return;
    histogram_clear(&summary->sched.latency);
    histogram_clear(&summary->gc.pauses);
    histogram_clear(&summary->gc.other_pauses);
    histogram_clear(&summary->gc.assists);
    g_free(summary);
}

static void put(json_t *object, const char *key, int64_t value)
{
    json_object_set_new(object, key, json_known(value));
}

static json_t *goroutines_json(const struct summary *summary)
{
    json_t *json = json_object();
    put(json, "created", summary->goroutines.created);
    put(json, "ended", summary->goroutines.ended);
    put(json, "alive_at_start", summary->goroutines.alive_at_start);
    put(json, "alive_at_end", summary->goroutines.alive_at_end);
    put(json, "alive_max", summary->goroutines.alive_max);
    for (enum g_state state = 0; state < G_STATES; state++) {
        g_autofree char *key = g_strconcat(g_state_name(state), "_ns", NULL);
        put(json, key, summary->goroutines.state_ns[state]);
    }
    return json;
}

static json_t *sched_json(const struct summary *summary)
{
    json_t *json = json_object();
    json_object_set_new(json, "latency_ns", histogram_json(&summary->sched.latency));
    put(json, "preemptions", summary->sched.preemptions);
    put(json, "steals", summary->sched.steals);
    put(json, "stolen_goroutines", summary->sched.stolen_goroutines);
    put(json, "syscalls", summary->sched.syscalls);
    return json;
}

static json_t *gc_json(const struct summary *summary)
{
    json_t *json = json_object();
    put(json, "cycles", summary->gc.cycles);
    put(json, "forced", summary->gc.forced);
    put(json, "stw_total_ns", summary->gc.pauses.total);
    put(json, "stw_max_ns", summary->gc.pauses.max);
    json_object_set_new(json, "stw_ns", histogram_json(&summary->gc.pauses));
    put(json, "other_stw_total_ns", summary->gc.other_pauses.total);
    put(json, "assist_total_ns", summary->gc.assists.total);
    json_object_set_new(json, "assist_ns", histogram_json(&summary->gc.assists));
    put(json, "mark_ns", summary->gc.mark_ns);
    put(json, "background_ns", summary->gc.background_ns);
    put(json, "idle_mark_ns", summary->gc.idle_mark_ns);
    put(json, "sweep_ns", summary->gc.sweep_ns);
    put(json, "cpu_ns", summary->gc.cpu_ns);
    put(json, "live_max_bytes", summary->gc.live_max_bytes);
    put(json, "heap_max_bytes", summary->gc.heap_max_bytes);
    put(json, "goal_max_bytes", summary->gc.goal_max_bytes);
    put(json, "allocated_bytes", summary->gc.allocated_bytes);
    return json;
}

json_t *summary_json(const struct summary *summary)
{
    const struct trace *trace = summary->trace;
    json_t *json =
        json_pack("{ss so ss? sb sb}", "source", trace->is_weft ? "weft" : "go", "wire_version",
                  json_sprintf("1.%d", trace->version), "program", trace->program, "complete",
                  trace->complete, "recovered", trace->recovered);
    put(json, "lost_events", trace->is_weft ? (int64_t)trace->lost_events : NOT_RECORDED);
    put(json, "dropped_bytes", (int64_t)trace->dropped_bytes);
    put(json, "events", (int64_t)trace->events);
    put(json, "from_ns", trace->begin);
    put(json, "duration_ns", summary->duration_ns);
    put(json, "procs", trace->procs ? trace->procs : NOT_RECORDED);
    put(json, "cpu_samples", summary->cpu_samples);
    json_object_set_new(json, "goroutines", goroutines_json(summary));
    json_object_set_new(json, "sched", sched_json(summary));
    json_object_set_new(json, "gc", gc_json(summary));
    json_t *annotations = json_object();
    put(annotations, "tasks", summary->annotations.tasks);
    put(annotations, "regions", summary->annotations.regions);
    put(annotations, "logs", summary->annotations.logs);
    json_object_set_new(json, "annotations", annotations);
    return json;
}
