#include "analyzer/analysis/timeline.h"

#include <math.h>

#include "analyzer/base/units.h"

struct collector {
    struct timeline timeline;
    struct subscriber subscriber;
    struct gc_work work;
    uint8_t band_of[HISTOGRAM_BUCKETS]; /* saves a logarithm for each interval */
};

static void init_timeline(struct timeline *timeline)
{
    struct grid *grid = &timeline->grid;
    grid_init(grid);
    struct row **peaks[] = {&timeline->run_starts,    &timeline->gap_ends,   &timeline->heap_most,
                            &timeline->live_bytes,    &timeline->goal_bytes, &timeline->gc_pause_ns,
                            &timeline->other_pause_ns};
    for (size_t i = 0; i < G_N_ELEMENTS(peaks); i++)
        *peaks[i] = grid_add_row(grid, ROW_MOST);
    timeline->heap_least = grid_add_row(grid, ROW_LEAST);
    for (int kind = 0; kind < GC_WORK_KINDS; kind++)
        timeline->gc_share_ns[kind] = grid_add_row(grid, ROW_SUM);
    mmu_init(&timeline->mmu);
    mmu_init(&timeline->pause_mmu);
}

static void finish_timeline(struct timeline *timeline, int64_t end)
{
    timeline->end = MAX(end, timeline->grid.origin + 1);
    timeline->slices = grid_settle(&timeline->grid, timeline->end);
    mmu_finish(&timeline->mmu);
    mmu_finish(&timeline->pause_mmu);
}

static void put_heap(struct timeline *timeline, int64_t time, uint64_t bytes)
{
    grid_put(&timeline->grid, timeline->heap_least, time, (double)bytes);
    grid_put(&timeline->grid, timeline->heap_most, time, (double)bytes);
}

static void put_goal(struct timeline *timeline, int64_t time, uint64_t bytes)
{
    bool none = !bytes || bytes > (uint64_t)1 << 50;
    grid_put(&timeline->grid, timeline->goal_bytes, time, none ? INFINITY : (double)bytes);
}

static void put_work(struct timeline *timeline, enum gc_work_kind kind, int64_t begin, int64_t end,
                     double share)
{
    grid_spread(&timeline->grid, timeline->gc_share_ns[kind], begin, end, share);
    if (kind != GC_WORK_IDLE)
        mmu_add(&timeline->mmu, begin, end, share);
    if (kind == GC_WORK_PAUSE) {
        mmu_add(&timeline->pause_mmu, begin, end, share);
        grid_put(&timeline->grid, timeline->gc_pause_ns, begin, (double)(end - begin));
    }
}

/* The window's start is known only once the pass is under way. */
static struct timeline *started(void *self)
{
    struct timeline *timeline = self;
    timeline->grid.origin = timeline->trace->begin;
    return timeline;
}

static void on_work(void *self, enum gc_work_kind kind, int64_t begin, int64_t end)
{
    struct timeline *timeline = started(self);
    double share = kind == GC_WORK_PAUSE ? 1 : 1.0 / MAX(timeline->trace->procs, 1);
    put_work(timeline, kind, begin, end, share);
}

static struct proc_rows *rows_of(struct timeline *timeline, uint64_t p)
{
    struct proc_rows *rows = &timeline->per_proc[p];
    if (!rows->busy_ns) {
        rows->busy_ns = grid_add_row(&timeline->grid, ROW_SUM);
        rows->steals = grid_add_row(&timeline->grid, ROW_SUM);
        timeline->procs = MAX(timeline->procs, (int)p + 1);
    }
    return rows;
}

/* CROWDS for one that is in none. */
static enum crowd crowd_of(const struct interval *interval)
{
    if (interval->state == G_RUNNING || interval->state == G_RUNNABLE)
        return interval->state == G_RUNNING ? CROWD_RUNNING : CROWD_RUNNABLE;
    if (interval->why == WHY_SYSTEM)
        return CROWDS;
    if (interval->state == G_SYSCALL)
        return CROWD_SYSCALL;
    if (interval->why >= WHY_CHAN_SEND && interval->why <= WHY_COND)
        return CROWD_SYNC;
    if (interval->why == WHY_ASSIST || interval->why == WHY_GC)
        return CROWD_GC;
    return interval->why == WHY_NETWORK ? CROWD_NETWORK : CROWD_OTHER;
}

static enum delay_cause cause_of(enum why why)
{
    if (why == WHY_WOKEN || why == WHY_CREATED)
        return why == WHY_WOKEN ? DELAY_WOKEN : DELAY_CREATED;
    return why == WHY_PREEMPTED ? DELAY_PREEMPTED : DELAY_OTHER;
}

static void on_interval(void *self, const struct interval *interval)
{
    const struct collector *collector = self;
    struct timeline *timeline = started(self);
    struct grid *grid = &timeline->grid;
    enum crowd crowd = crowd_of(interval);
    if (crowd < CROWDS)
        grid_spread(grid, timeline->crowd_ns[crowd], interval->begin, interval->end, 1);

    if (interval->state == G_RUNNING && interval->p != NO_P && interval->why != WHY_MARK_IDLE) {
        struct row *busy = rows_of(timeline, interval->p)->busy_ns;
        grid_spread(grid, busy, interval->begin, interval->end, 1);
    } else if (interval->state == G_RUNNABLE && !interval->partial_end) {
        int64_t latency = MAX(interval->end - interval->since, 0);
        histogram_add(&timeline->latency[cause_of(interval->why)], latency);
        grid_put(grid, timeline->heat[collector->band_of[histogram_bucket(latency)]], interval->end,
                 1);
    }
}

static void on_span_end(void *self, const struct span *span)
{
    struct timeline *timeline = started(self);
    if (span->kind == SPAN_MARK && !span->partial_end) {
        grid_put(&timeline->grid, timeline->live_bytes, span->end, (double)span->live_bytes);
    } else if (span->kind == SPAN_PAUSE && !span->for_gc) {
        grid_put(&timeline->grid, timeline->other_pause_ns, span->begin,
                 (double)(span->end - span->begin));
    }
}

static void on_event(void *self, const struct event *event)
{
    struct timeline *timeline = started(self);
    if (event->type == EV_HEAP_ALLOC)
        put_heap(timeline, event->time, event->args[0]);
    if (event->type != EV_STEAL)
        put_goal(timeline, event->time, timeline->trace->heap_goal_bytes);
    else if (event->args[0] < MAX_PROCS)
        grid_put(&timeline->grid, rows_of(timeline, event->args[0])->steals, event->time, 1);
}

static void on_finish(void *self)
{
    struct timeline *timeline = started(self);
    timeline->procs = CLAMP(timeline->trace->procs, MAX(timeline->procs, 1), MAX_PROCS);
    finish_timeline(timeline, timeline->trace->end);
}

struct timeline *timeline_new(struct trace *trace)
{
    struct collector *collector = g_new0(struct collector, 1);
    struct timeline *timeline = &collector->timeline;
    init_timeline(timeline);
    timeline->trace = trace;
    for (int band = 0; band < HEAT_BANDS; band++)
        timeline->heat[band] = grid_add_row(&timeline->grid, ROW_SUM);
    for (int crowd = 0; crowd < CROWDS; crowd++)
        timeline->crowd_ns[crowd] = grid_add_row(&timeline->grid, ROW_SUM);
    for (size_t i = histogram_bucket(HEAT_FLOOR_NS); i <= histogram_bucket(INT64_MAX); i++) {
        double decades = log10((double)histogram_floor(i) / HEAT_FLOOR_NS);
        collector->band_of[i] = (uint8_t)MIN(decades * HEAT_BANDS_PER_DECADE, HEAT_BANDS - 1);
    }
    collector->subscriber = (struct subscriber){
        .self = collector,
        .states = ALL_BITS,
        .interval = on_interval,
        .spans = BIT(SPAN_MARK) | BIT(SPAN_PAUSE),
        .span_end = on_span_end,
        .events = {[EV_HEAP_ALLOC] = true, [EV_HEAP_GOAL] = true, [EV_STEAL] = true},
        .event = on_event,
        .finish = on_finish};
    gc_work_subscribe(&collector->work, trace, on_work, collector);
    trace_subscribe(trace, &collector->subscriber);
    return timeline;
}

/* A log gives a mark phase's CPU but not when in the phase it was spent, so it is spread evenly. */
static void put_line(struct timeline *timeline, const struct gctrace_cycle *line, int64_t start)
{
    int64_t mark_begin = start + line->first_pause_ns, mark_end = mark_begin + line->mark_ns;
    int64_t end = mark_end + line->last_pause_ns;
    double capacity = (double)line->mark_ns * line->procs;
    const int64_t cpu_ns[] = {[GC_WORK_ASSIST] = line->assist_cpu_ns,
                              [GC_WORK_BACKGROUND] = line->background_cpu_ns,
                              [GC_WORK_IDLE] = line->idle_cpu_ns};
    put_work(timeline, GC_WORK_PAUSE, start, mark_begin, 1);
    for (int kind = GC_WORK_ASSIST; kind < GC_WORK_KINDS; kind++)
        put_work(timeline, kind, mark_begin, mark_end, share_of((double)cpu_ns[kind], capacity));
    put_work(timeline, GC_WORK_PAUSE, mark_end, end, 1);

    put_heap(timeline, start, line->start_bytes);
    put_heap(timeline, end, line->end_bytes);
    put_heap(timeline, end, line->live_bytes);
    put_goal(timeline, end, line->goal_bytes);
    grid_put(&timeline->grid, timeline->live_bytes, end, (double)line->live_bytes);
}

struct timeline *timeline_of_log(const struct gc_history *history)
{
    const int64_t century = SECOND * 86400 * 36500;
    struct timeline *timeline = g_new0(struct timeline, 1);
    init_timeline(timeline);
    timeline->procs = (int)history->totals.procs;
    if (history->runs->len == 1)
        timeline->grid.origin = g_array_index(history->runs, struct gc_run, 0).begin_ns;
    int64_t end = timeline->grid.origin;
    for (unsigned r = 0; r < history->runs->len && end < century; r++) {
        const struct gc_run *run = &g_array_index(history->runs, struct gc_run, r);
        if (r) {
            grid_put(&timeline->grid, timeline->run_starts, end, 1);
            /* No window may span two runs. */
            mmu_finish(&timeline->mmu);
            mmu_finish(&timeline->pause_mmu);
        }
        for (const struct gc_cycle *at = run->cycles; at < run->cycles + run->count; at++) {
            int64_t start = at->line.start_ns - run->begin_ns + end;
            if (at > run->cycles && at->line.number != at[-1].line.number + 1)
                grid_put(&timeline->grid, timeline->gap_ends, start, 1);
            put_line(timeline, &at->line, start);
        }
        int64_t length = run->end_ns - run->begin_ns;
        end += length + length / 50;
    }
    finish_timeline(timeline, end);
    return timeline;
}

void timeline_free(struct timeline *timeline)
{
    for (int cause = 0; cause < DELAY_CAUSES; cause++)
        histogram_clear(&timeline->latency[cause]);
    mmu_clear(&timeline->mmu);
    mmu_clear(&timeline->pause_mmu);
    grid_clear(&timeline->grid);
    g_free(timeline);
}
