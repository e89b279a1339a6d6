#include "analyzer/report/export_perfetto.h"

#include <inttypes.h>

#include "analyzer/base/idmap.h"
#include "formats/perfetto.h"

/* The tracks that every export has. The others take the numbers after them. */
enum {
    PROCS = 1,
    COLLECTOR,
    MARKING,
    PAUSES,
    HEAP,
    GOAL,
    GOROUTINES,
    ALIVE,
    TASKS,
    FIRST_FREE_ID,
};

struct exporter {
    struct subscriber subscriber;
    const struct trace *trace;
    struct perfetto *writer;
    uint64_t next_id;                          /* of tracks and of arrows */
    struct idmap old_groups;                   /* goroutine -> group, from the first pass */
    struct idmap procs, sweeps, groups, tasks; /* to their tracks */
    GPtrArray *sites;                          /* by stack */
};

struct lane {
    uint64_t states, spans; /* its tracks; the second is made when first needed */
    uint64_t arrow;         /* that ends where it next runs */
    const char *group;
};

static void note_group(void *self, const struct goroutine *g)
{
    struct exporter *exporter = self;
    if (g->preexisting && g->group)
        idmap_put(&exporter->old_groups, g->id, g->group);
}

G_GNUC_PRINTF(3, 4)
static uint64_t new_track(struct exporter *exporter, uint64_t parent, const char *format, ...)
{
    va_list args;
    va_start(args, format);
    g_autofree char *name = g_strdup_vprintf(format, args);
    va_end(args);
    perfetto_track(exporter->writer, exporter->next_id, parent, name, PERFETTO_SLICES);
    return exporter->next_id++;
}

static uint64_t proc_track(struct exporter *exporter, int64_t p, bool for_sweeps)
{
    struct idmap *tracks = for_sweeps ? &exporter->sweeps : &exporter->procs;
    if (!idmap_get(tracks, p))
        idmap_put(tracks, p,
                  new_track(exporter, for_sweeps ? COLLECTOR : PROCS, "%sP%" PRId64,
                            for_sweeps ? "Sweeps on " : "", p));
    return idmap_get(tracks, p);
}

static uint64_t span_track(struct exporter *exporter, const struct goroutine *g)
{
    struct lane *lane = goroutine_data(&exporter->subscriber, g);
    if (!lane->spans) {
        uint64_t group = idmap_get(&exporter->groups, (uintptr_t)lane->group);
        lane->spans = new_track(exporter, group, "G%" PRIu64 " regions and assists", g->id);
    }
    return lane->spans;
}

static struct perfetto_argument site_of(struct exporter *exporter, stack_id stack)
{
    GPtrArray *sites = exporter->sites;
    if (stack >= sites->len)
        g_ptr_array_set_size(sites, (int)stack + 1);
    if (!sites->pdata[stack])
        sites->pdata[stack] = symbols_describe_site(exporter->trace->symbols, stack);
    return (struct perfetto_argument){.key = stack ? "at" : NULL, .label = sites->pdata[stack]};
}

static void write_slice(struct exporter *exporter, struct perfetto_event begin, int64_t end)
{
    begin.type = PERFETTO_BEGIN;
    perfetto_event(exporter->writer, &begin);
    perfetto_event(exporter->writer, &(struct perfetto_event){
                                         .type = PERFETTO_END, .time = end, .track = begin.track});
}

static void write_instant(struct exporter *exporter, struct perfetto_event event)
{
    event.type = PERFETTO_INSTANT;
    perfetto_event(exporter->writer, &event);
}

static void write_counter(struct exporter *exporter, uint64_t track, uint64_t value)
{
    perfetto_event(exporter->writer, &(struct perfetto_event){.type = PERFETTO_COUNTER,
                                                              .time = exporter->trace->now,
                                                              .track = track,
                                                              .value = (int64_t)value});
}

static void begin_goroutine(void *self, const struct goroutine *g)
{
    struct exporter *exporter = self;
    struct lane *lane = goroutine_data(&exporter->subscriber, g);
    lane->group = group_name(exporter->trace->symbols,
                             g->group ? g->group : idmap_get(&exporter->old_groups, g->id));
    uint64_t key = (uintptr_t)lane->group;
    if (!idmap_get(&exporter->groups, key))
        idmap_put(&exporter->groups, key, new_track(exporter, GOROUTINES, "%s", lane->group));
    lane->states = new_track(exporter, idmap_get(&exporter->groups, key), "G%" PRIu64, g->id);
    write_counter(exporter, ALIVE, exporter->trace->alive);
}

static void end_goroutine(void *self, const struct goroutine *g)
{
    struct exporter *exporter = self;
    if (g->current.state == G_GONE)
        write_counter(exporter, ALIVE, exporter->trace->alive);
}

static void write_interval(void *self, const struct interval *interval)
{
    struct exporter *exporter = self;
    struct lane *lane = goroutine_data(&exporter->subscriber, interval->g);
    struct perfetto_argument who = {"goroutine", .number = interval->g->id};
    bool by_state = interval->why == WHY_UNKNOWN || interval->state == G_RUNNABLE;
    struct perfetto_event slice = {
        .time = interval->begin,
        .track = lane->states,
        .name = by_state ? g_state_name(interval->state) : why_name(interval->why),
    };
    if (interval->state == G_RUNNABLE)
        slice.arguments[0] = (struct perfetto_argument){"why", .label = why_name(interval->why)};
    else if (interval->state != G_RUNNING)
        slice.arguments[0] = site_of(exporter, interval->stack);
    write_slice(exporter, slice, interval->end);
    if (interval->p == NO_P)
        return;

    if (interval->state == G_RUNNING) {
        slice.track = proc_track(exporter, interval->p, false);
        slice.name = by_state ? lane->group : slice.name;
        slice.arguments[0] = who;
        slice.arrow_to = lane->arrow;
        lane->arrow = 0;
        write_slice(exporter, slice, interval->end);
    } else if (interval->state == G_RUNNABLE && interval->waker && !interval->partial_begin &&
               !interval->partial_end) {
        lane->arrow = exporter->next_id++;
        write_instant(exporter, (struct perfetto_event){
                                    .time = interval->begin,
                                    .track = proc_track(exporter, interval->p, false),
                                    .name = interval->why == WHY_CREATED ? "go" : "wake",
                                    .arrow_from = lane->arrow,
                                    .arguments = {who, site_of(exporter, interval->waker_stack)}});
    }
}

static uint64_t track_of(struct exporter *exporter, const struct span *span, const char **name)
{
    *name = span->name ? symbols_string(exporter->trace->symbols, span->name) : "(unnamed)";
    switch (span->kind) {
    case SPAN_MARK:
        *name = "GC mark";
        return MARKING;
    case SPAN_PAUSE:
        return PAUSES;
    case SPAN_SWEEP:
        *name = "GC sweep";
        return proc_track(exporter, span->p, true);
    case SPAN_TASK:
        if (!idmap_get(&exporter->tasks, span->task))
            idmap_put(&exporter->tasks, span->task, new_track(exporter, TASKS, "%s", *name));
        return idmap_get(&exporter->tasks, span->task);
    default:
        *name = span->kind == SPAN_ASSIST ? "GC assist" : *name;
        return span_track(exporter, span_goroutine(exporter->trace, span));
    }
}

static void begin_span(void *self, const struct span *span)
{
    struct exporter *exporter = self;
    struct perfetto_event event = {
        .type = PERFETTO_BEGIN, .time = span->begin, .arguments = {site_of(exporter, span->stack)}};
    event.track = track_of(exporter, span, &event.name);
    perfetto_event(exporter->writer, &event);
}

static void end_span(void *self, const struct span *span)
{
    struct exporter *exporter = self;
    const char *name;
    perfetto_event(exporter->writer,
                   &(struct perfetto_event){.type = PERFETTO_END,
                                            .time = span->end,
                                            .track = track_of(exporter, span, &name)});
    if (span->kind == SPAN_TASK)
        idmap_take(&exporter->tasks, span->task);
}

static void write_steal(struct exporter *exporter, const struct event *event)
{
    uint64_t arrow = exporter->next_id++;
    struct perfetto_argument count = {"goroutines", .number = event->args[2]};
    for (int side = 1; side >= 0; side--)
        write_instant(exporter,
                      (struct perfetto_event){
                          .time = event->time,
                          .track = proc_track(exporter, (int64_t)event->args[side], false),
                          .name = side ? "stolen from" : "steal",
                          .arrow_from = side ? arrow : 0,
                          .arrow_to = side ? 0 : arrow,
                          .arguments = {count}});
}

static void write_event(void *self, const struct event *event)
{
    struct exporter *exporter = self;
    struct perfetto_event instant = {.time = event->time,
                                     .arguments = {site_of(exporter, event->stack)}};
    if (event->type == EV_HEAP_ALLOC || event->type == EV_HEAP_GOAL) {
        write_counter(exporter, event->type == EV_HEAP_ALLOC ? HEAP : GOAL, event->args[0]);
    } else if (event->type == EV_STEAL) {
        write_steal(exporter, event);
    } else if (event->type == EV_LOG && event->g) {
        instant.track = span_track(exporter, event->g);
        instant.name =
            event->args[1] ? symbols_string(exporter->trace->symbols, event->args[1]) : "log";
        instant.arguments[1] = (struct perfetto_argument){"message", .text = event->message};
        write_instant(exporter, instant);
    } else if (event->type == EV_CPU_SAMPLE && event->p != NO_P) {
        instant.track = proc_track(exporter, event->p, false);
        instant.name = "CPU sample";
        write_instant(exporter, instant);
    }
}

static void write_fixed_tracks(struct perfetto *writer)
{
    perfetto_track(writer, PROCS, 0, "Ps", PERFETTO_SLICES);
    perfetto_track(writer, COLLECTOR, 0, "GC", PERFETTO_SLICES);
    perfetto_track(writer, MARKING, COLLECTOR, "Mark phases", PERFETTO_SLICES);
    perfetto_track(writer, PAUSES, COLLECTOR, "Pauses", PERFETTO_SLICES);
    perfetto_track(writer, HEAP, COLLECTOR, "Heap", PERFETTO_BYTES);
    perfetto_track(writer, GOAL, COLLECTOR, "Heap goal", PERFETTO_BYTES);
    perfetto_track(writer, GOROUTINES, 0, "Goroutines", PERFETTO_SLICES);
    perfetto_track(writer, ALIVE, GOROUTINES, "Alive", PERFETTO_COUNT);
    perfetto_track(writer, TASKS, 0, "Tasks", PERFETTO_SLICES);
}

static bool write_timeline(struct exporter *exporter, struct trace *trace, FILE *out,
                           GError **error)
{
    exporter->subscriber = (struct subscriber){
        .self = exporter,
        .goroutine_bytes = sizeof(struct lane),
        .goroutine_begin = begin_goroutine,
        .goroutine_end = end_goroutine,
        .states = ALL_BITS,
        .interval = write_interval,
        .spans = ALL_BITS & ~BIT(SPAN_PROC),
        .span_begin = begin_span,
        .span_end = end_span,
        .events = {[EV_HEAP_ALLOC] = true,
                   [EV_HEAP_GOAL] = true,
                   [EV_STEAL] = true,
                   [EV_LOG] = true,
                   [EV_CPU_SAMPLE] = true},
        .event = write_event,
    };
    exporter->writer = perfetto_begin(out);
    write_fixed_tracks(exporter->writer);
    trace_subscribe(trace, &exporter->subscriber);
    bool done = trace_run(trace, error);
    perfetto_end(exporter->writer);
    return done;
}

/* A track is placed before its first event, but an old goroutine shows its group only later. */
bool export_perfetto(struct trace *trace, FILE *out, GError **error)
{
    g_autoptr(GPtrArray) sites = g_ptr_array_new_with_free_func(g_free);
    struct exporter exporter = {
        .subscriber = {.self = &exporter, .goroutine_end = note_group},
        .trace = trace,
        .next_id = FIRST_FREE_ID,
        .sites = sites,
    };
    trace_subscribe(trace, &exporter.subscriber);
    bool done = trace_run(trace, error) && write_timeline(&exporter, trace, out, error);
    idmap_clear(&exporter.old_groups);
    idmap_clear(&exporter.procs);
    idmap_clear(&exporter.sweeps);
    idmap_clear(&exporter.groups);
    idmap_clear(&exporter.tasks);
    return done;
}
