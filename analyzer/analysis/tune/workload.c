#include "analyzer/analysis/tune/workload.h"

#include <math.h>

#include "analyzer/analysis/tune/marking.h"
#include "analyzer/base/units.h"

struct builder {
    struct workload *workload;
    const struct gc_history *history;
    const struct gc_run *run;
    const struct recorded *recorded;
};

/* From the end of the cycle before to the end of this one. */
static double allocation_rate(const struct gc_run *run, const struct gc_cycle *cycle)
{
    if (cycle == run->cycles || cycle[-1].line.number + 1 != cycle->line.number)
        return INFINITY;
    int64_t ns = gc_cycle_end_ns(&cycle->line) - gc_cycle_end_ns(&cycle[-1].line);
    return bytes_between(cycle[-1].line.live_bytes, cycle->line.end_bytes) / (double)MAX(ns, 1);
}

static struct point point_of(const struct builder *builder, const struct gc_cycle *cycle,
                             double at_bytes)
{
    const struct gctrace_cycle *line = &cycle->line;
    double live = true_bytes(builder->history, line->live_bytes);
    double allocated = bytes_between(line->start_bytes, line->end_bytes);
    struct point point = {.forced = line->forced};
    point.traits[AT_BYTES] = at_bytes;
    point.traits[AT_NS] = (double)line->start_ns;
    point.traits[REACHABLE_BYTES] = MAX(live - allocated, live / 20);
    point.traits[ROOT_BYTES] = (double)line->root_bytes + builder->recorded->extra_root_bytes;
    point.traits[NON_HEAP_BYTES] = (double)cycle->non_heap_bytes;
    marking_describe(line, allocation_rate(builder->run, cycle), point.traits);
    return point;
}

static void add_end_point(GArray *points, struct point like, double at_bytes, double at_ns)
{
    like.forced = false;
    like.traits[AT_BYTES] = at_bytes;
    like.traits[AT_NS] = at_ns;
    g_array_append_val(points, like);
}

/* True if nothing suggests that there was a cycle before the first. */
static bool begins_with_process(const struct builder *builder, uint32_t first_number)
{
    if (!builder->history->trace)
        return first_number == 1;
    uint64_t least = pacer_goal(builder->recorded->settings, (struct pacer_heap){0});
    uint64_t goal = builder->history->traced.first_goal_bytes;
    return goal && goal <= least && builder->recorded->settings.limit_bytes == PACER_OFF;
}

/* How far the heap would grow after the last of these cycles: under a limit to the same size, and
 * under GOGC in step with what is live. */
static double next_growth(const struct gc_cycle *cycles, size_t count, bool limit_bound)
{
    const struct gctrace_cycle *last = &cycles[count - 1].line;
    if (limit_bound)
        return bytes_between(last->live_bytes, last->start_bytes);
    uint64_t live_before = cycles[count > 1 ? count - 2 : 0].line.live_bytes;
    return bytes_between(live_before, last->start_bytes) * (double)(last->live_bytes + MIB) /
           (double)(live_before + MIB);
}

/* The share of new allocation that stayed live through each of the last cycles in `points`. A heap
 * that was still growing is taken to grow on after them, at half that rate. */
static double survival(const GArray *points, size_t cycles)
{
    enum { STEPS = 3 };
    if (cycles <= STEPS)
        return 0;
    double least = 1;
    const struct point *last = &g_array_index(points, struct point, points->len - 1);
    for (const struct point *at = last; at > last - STEPS; at--) {
        least = MIN(least, share_of(at->traits[REACHABLE_BYTES] - at[-1].traits[REACHABLE_BYTES],
                                    at->traits[AT_BYTES] - at[-1].traits[AT_BYTES]));
    }
    return MAX(least, 0);
}

static void grow(struct point *point, double bytes)
{
    double *traits = point->traits;
    double factor = 1 + share_of(bytes, traits[REACHABLE_BYTES] + traits[ROOT_BYTES]);
    traits[REACHABLE_BYTES] += bytes;
    traits[MARK_CPU_NS] *= factor;
    traits[UNAIDED_BYTES] *= factor;
    traits[UNAIDED_NS] *= factor;
}

double unused_bytes(double step_bytes, double procs)
{
    const double bytes_per_proc = 0.1 * MIB, most_share = 0.25;
    return MIN(bytes_per_proc * procs, most_share * step_bytes);
}

/* A log says nothing of the time before its first cycle and after its last. It is taken to have
 * begun half way between two cycles, and to end anywhere short of the next. */
static void add_stretch(const struct builder *builder, const struct gc_cycle *cycles, size_t count)
{
    const struct gc_history *history = builder->history;
    struct workload *workload = builder->workload;
    const struct gctrace_cycle *first = &cycles[0].line, *last = &cycles[count - 1].line;
    struct stretch stretch = {.count = count + 2,
                              .procs = last->procs,
                              .crowding = marking_crowding(cycles, count),
                              .from_start = begins_with_process(builder, first->number),
                              .open_ended = !history->trace,
                              .recorded = builder->recorded};
    double spacing = count > 1 ? (double)(last->start_ns - first->start_ns) / (double)(count - 1)
                               : (double)(builder->run->end_ns - builder->run->begin_ns) /
                                     (double)builder->run->count;
    double begin = (double)builder->run->begin_ns, end = (double)builder->run->end_ns;
    double at = bytes_between(history->traced.first_heap_bytes, first->start_bytes);
    stretch.first_heap_bytes = (double)history->traced.first_heap_bytes;
    if (!history->trace) {
        at = stretch.from_start ? true_bytes(history, first->start_bytes)
                                : bytes_between(first->live_bytes, first->start_bytes) / 2;
        begin = stretch.from_start ? 0 : (double)first->start_ns - spacing / 2;
        end = (double)gc_cycle_end_ns(last) + spacing / 2;
    }

    struct point point = point_of(builder, cycles, at);
    add_end_point(workload->points, point, 0, begin);
    double lead = at;
    for (const struct gc_cycle *cycle = cycles; cycle < cycles + count; cycle++) {
        if (cycle > cycles) {
            double step = bytes_between(cycle[-1].line.start_bytes, cycle[-1].line.end_bytes) +
                          bytes_between(cycle[-1].line.live_bytes, cycle->line.start_bytes);
            at += step - unused_bytes(step, stretch.procs);
        }
        point = point_of(builder, cycle, at);
        g_array_append_val(workload->points, point);
    }

    double tail = bytes_between(last->live_bytes, history->traced.last_heap_bytes);
    if (!history->trace && cycle_is_paced(builder->run, &cycles[count - 1]))
        tail = next_growth(cycles, count, builder->recorded->limit_bound);
    tail += bytes_between(last->start_bytes, last->end_bytes);
    grow(&point, survival(workload->points, count) * tail / 2);
    add_end_point(workload->points, point, at + tail, end);
    g_array_append_val(workload->stretches, stretch);

    workload->allocated_bytes += history->trace ? at + tail : at - lead;
    workload->measured_ns +=
        history->trace ? end - begin : (double)(last->start_ns - first->start_ns);
    workload->duration_ns += end - begin;
    workload->capacity_ns += (end - begin) * stretch.procs;
}

/* With no cycle to go by, the goal says what was live, and marking is taken at a common speed. */
static void add_cycleless_trace(const struct builder *builder)
{
    const double mark_ns_per_byte = 1;
    const struct gc_history *history = builder->history;
    struct workload *workload = builder->workload;
    uint64_t gogc = builder->recorded->settings.gogc, goal = history->traced.last_goal_bytes;
    double heap = (double)history->traced.first_heap_bytes, live = heap;
    if (goal && gogc != PACER_OFF)
        live = MIN(heap, (double)goal / (1 + (double)gogc / 100));
    struct point point = {.traits = {[REACHABLE_BYTES] = live,
                                     [OVERRUN] = 1,
                                     [PACE] = 1,
                                     [UNAIDED_NS] = live * mark_ns_per_byte,
                                     [MARK_CPU_NS] = live * mark_ns_per_byte}};
    workload->allocated_bytes =
        bytes_between(history->traced.first_heap_bytes, history->traced.last_heap_bytes);
    workload->duration_ns = workload->measured_ns =
        (double)(builder->run->end_ns - builder->run->begin_ns);
    workload->capacity_ns = workload->duration_ns * history->totals.procs;
    add_end_point(workload->points, point, 0, 0);
    add_end_point(workload->points, point, workload->allocated_bytes, workload->duration_ns);
    struct stretch stretch = {.count = 2,
                              .procs = history->totals.procs,
                              .from_start = begins_with_process(builder, 0),
                              .first_heap_bytes = heap,
                              .recorded = builder->recorded};
    g_array_append_val(workload->stretches, stretch);
}

static void add_run(const struct builder *builder)
{
    const struct gc_run *run = builder->run;
    if (!run->count)
        add_cycleless_trace(builder);
    for (size_t first = 0, after = 1; first < run->count; first = after++) {
        while (after < run->count &&
               run->cycles[after].line.number == run->cycles[after - 1].line.number + 1)
            after++;
        add_stretch(builder, &run->cycles[first], after - first);
    }
}

void workload_init(struct workload *workload, const struct gc_history *history)
{
    *workload = (struct workload){
        .points = g_array_new(false, false, sizeof(struct point)),
        .stretches = g_array_new(false, false, sizeof(struct stretch)),
        .recorded = g_array_sized_new(false, false, sizeof(struct recorded), history->runs->len)};
    g_array_set_size(workload->recorded, history->runs->len);
    for (unsigned i = 0; i < history->runs->len; i++) {
        const struct gc_run *run = &g_array_index(history->runs, struct gc_run, i);
        struct recorded *recorded = &g_array_index(workload->recorded, struct recorded, i);
        *recorded = recorded_settings(history, run);
        add_run(&(struct builder){workload, history, run, recorded});
    }
    const struct point *points = (void *)workload->points->data;
    for (unsigned i = 0; i < workload->stretches->len; i++) {
        struct stretch *stretch = &g_array_index(workload->stretches, struct stretch, i);
        stretch->points = points;
        points += stretch->count;
    }
}

void workload_clear(struct workload *workload)
{
    g_array_unref(workload->points);
    g_array_unref(workload->stretches);
    g_array_unref(workload->recorded);
}
