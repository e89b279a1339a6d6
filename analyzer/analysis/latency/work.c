#include "analyzer/analysis/latency/work.h"

#include <string.h>

#include "analyzer/analysis/latency/cases.h"
#include "analyzer/base/idmap.h"
#include "analyzer/base/units.h"

enum {
    MOST_UNITS = 300, /* of one type; the rest count as one */
    MOST_MATCHES = 1000,
    SHORTEST_WAIT_NS = 20 * MICROSECOND, /* that is a case of a UNIT_WAIT */
};

struct finder {
    struct work work; /* first, for work_free */
    struct subscriber subscriber;
    struct idmap by_key;    /* to struct work_unit */
    struct idmap trace_ids; /* from an open task, to its arguments of EV_TASK_SPAN */
    unsigned unit_counts[UNIT_TYPES];
    struct span ended_task;
    bool has_requests;
    uint64_t random;
};

struct kept {
    int64_t last_task_end;

    /* The wait that is taken for its idle one: the outermost that it has been seen in. */
    uint32_t idle_place, idle_rank;
    stack_id idle_stack;
    bool idles_on_socket, is_idle;
    enum g_state just_left; /* how it was idle, until it waits for anything again; then G_RUNNING */
    int64_t turn_begin;
};

static struct work_unit *unit_for(struct finder *finder, enum unit_type type, uint32_t id,
                                  string_id name)
{
    uint64_t key = (uint64_t)type << 32 | id, known = idmap_get(&finder->by_key, key);
    if (known)
        return (struct work_unit *)(uintptr_t)known;
    if (id && finder->unit_counts[type] >= MOST_UNITS)
        return unit_for(finder, type, 0, 0);
    struct work_unit *unit =
        unit_new(type, id ? group_name(finder->work.trace->symbols, name) : "(other)");
    finder->unit_counts[type]++;
    g_ptr_array_add(finder->work.units, unit);
    idmap_put(&finder->by_key, key, (uintptr_t)unit);
    return unit;
}

static inline struct work_case case_of(struct finder *finder, const struct goroutine *g,
                                       int64_t begin)
{
    finder->random = finder->random * 6364136223846793005 + 1442695040888963407;
    return (struct work_case){.begin = begin,
                              .end = finder->work.trace->now,
                              .g = g->id,
                              .task = g->task,
                              .last = history_latest(finder->work.history, g),
                              .draw = finder->random >> 32};
}

static void add_annotated(struct finder *finder, struct work_unit *unit, struct work_case one)
{
    const struct work_request *request = &finder->work.request;
    const uint64_t *ids = (const uint64_t *)(uintptr_t)idmap_get(&finder->trace_ids, one.task);
    if (ids) {
        one.has_trace_id = true;
        memcpy(one.trace_id, ids, sizeof one.trace_id);
        one.span_id = ids[2];
        if (request->by_trace_id && unit->matched->len < MOST_MATCHES &&
            memcmp(ids, request->trace_id, sizeof request->trace_id) == 0)
            g_array_append_val(unit->matched, one);
    }
    unit_add(unit, &one);
}

static void on_span_end(void *self, const struct span *span)
{
    struct finder *finder = self;
    if (span->kind == SPAN_TASK) {
        finder->ended_task = *span; /* only the event says which goroutine ended it */
        return;
    }
    const struct goroutine *g = span_goroutine(finder->work.trace, span);
    if (!g || span->partial_begin || span->partial_end)
        return;
    struct work_case one = case_of(finder, g, span->begin);
    one.task = span->task;
    add_annotated(finder, unit_for(finder, UNIT_REGION, span->name, span->name), one);
}

static void end_task(struct finder *finder, const struct span *task, const struct goroutine *g)
{
    struct kept *kept = goroutine_data(&finder->subscriber, g);
    struct work_case one = case_of(finder, g, task->begin);
    one.task = task->task;
    if (task->g != g->id) {
        one.queued_until = kept->last_task_end;
        one.queued_at = task->stack;
        kept->last_task_end = task->end;
    }
    if (!task->partial_begin)
        add_annotated(finder, unit_for(finder, UNIT_TASK, task->name, task->name), one);
}

static void on_event(void *self, const struct event *event)
{
    struct finder *finder = self;
    uint64_t task = event->args[0];
    if (event->type == EV_TASK_END && event->g && finder->ended_task.task == task)
        end_task(finder, &finder->ended_task, event->g);
    g_free((void *)(uintptr_t)idmap_take(&finder->trace_ids, task));
    if (event->type == EV_TASK_SPAN)
        idmap_put(&finder->trace_ids, task,
                  (uintptr_t)g_memdup2(event->args + 1, 3 * sizeof(uint64_t)));
}

static void on_goroutine_end(void *self, const struct goroutine *g)
{
    struct finder *finder = self;
    if (g->preexisting || g->system || g->current.state != G_GONE)
        return;
    struct work_unit *unit = unit_for(finder, UNIT_GOROUTINE, g->group, g->group);
    const struct goroutine *parent = goroutine_parent(finder->work.trace, g);
    if (parent && parent->group != g->group) {
        unit->nested++;
        unit->parent_group = parent->group;
    }
    add_annotated(finder, unit, case_of(finder, g, g->born));
}

/* Lower for a wait that is likelier to be a wait for work. 0 if it cannot be one. */
static uint32_t idle_rank(enum why why, const struct place *place)
{
    static const uint16_t handicaps[WHY_COUNT] = {[WHY_NETWORK] = 1,
                                                  [WHY_CHAN_RECEIVE] = 2,
                                                  [WHY_SELECT] = 2,
                                                  [WHY_SLEEP] = 3,
                                                  [WHY_COND] = 11};
    return handicaps[why] && place->depth ? 4u * place->depth + handicaps[why] : 0;
}

static void end_turn(struct finder *finder, const struct kept *kept, const struct goroutine *g)
{
    struct work_unit *unit = unit_for(finder, UNIT_LOOP, kept->idle_place, g->group);
    struct work_case one = case_of(finder, g, kept->turn_begin);
    unit->idle_stack = kept->idle_stack;
    unit->serves_socket = kept->idles_on_socket;
    unit_add(unit, &one);
}

/* A read that finds data at once does not park, but it ends a turn all the same. One that finds
 * none parks and then reads again, and those three make one wait. */
static void enter_wait(struct finder *finder, struct kept *kept, const struct goroutine *g)
{
    const struct interval *wait = &g->current;
    const struct place *place = places_get(&finder->work.history->places, wait->stack);
    uint32_t rank = idle_rank(wait->why, place);
    if (rank && (!kept->idle_rank || rank < kept->idle_rank)) {
        *kept = (struct kept){kept->last_task_end,
                              place->id,
                              rank,
                              wait->stack,
                              .idles_on_socket = wait->why == WHY_NETWORK,
                              .is_idle = true};
        return;
    }
    bool same_wait = kept->just_left != G_RUNNING && kept->just_left != wait->state;
    kept->just_left = G_RUNNING;
    if (place->id != kept->idle_place || (same_wait && wait->state == G_SYSCALL))
        return;
    kept->is_idle = true;
    if (!same_wait)
        end_turn(finder, kept, g);
}

static void begin_turn(struct kept *kept, const struct interval *wait)
{
    kept->is_idle = false;
    kept->just_left = wait->state;
    kept->turn_begin = wait->end;
}

static void count_wait(struct finder *finder, const struct interval *wait)
{
    struct work_unit *unit = NULL;
    int64_t late_ns = wait->state == G_WAITING ? finder->work.history->late_ns : 0;
    if (late_ns)
        unit = finder->work.waits[WAITS_OVERRUN];
    else if (wait->state == G_RUNNABLE)
        unit = finder->work.waits[WAITS_FOR_PROC];
    else if (wait->why == WHY_CHAN_SEND)
        unit = finder->work.waits[WAITS_TO_SEND];
    else if (wait->why == WHY_SYNC &&
             places_get(&finder->work.history->places, wait->stack)->primitive == PRIMITIVE_LOCK)
        unit = finder->work.waits[WAITS_FOR_LOCK];
    if (unit && !wait->partial_begin) {
        struct work_case one =
            case_of(finder, wait->g, late_ns ? wait->end - late_ns : wait->begin);
        unit_add(unit, &one);
    }
}

/* Loops and waits cost something at every interval, and cannot win against such requests. */
static void drop_fallbacks(struct finder *finder)
{
    GPtrArray *units = finder->work.units;
    finder->has_requests = true;
    trace_stop_intervals(finder->work.trace, &finder->subscriber);
    for (guint i = 0; i < units->len; i++) {
        struct work_unit *unit = units->pdata[i];
        if (unit->type >= UNIT_LOOP)
            unit_forget(unit);
    }
}

/* Blames the cases that may be wanted in the end, while the history still holds them. */
static void review(void *self)
{
    enum { PLENTY = 1000 };
    struct finder *finder = self;
    struct work *work = &finder->work;
    work_rank(work);
    const struct work_unit *chosen = work_choose(work);
    bool settled = chosen && chosen->type < UNIT_LOOP && chosen->latency.count >= PLENTY;
    if (settled && !finder->has_requests)
        drop_fallbacks(finder);
    for (guint i = 0; i < work->units->len; i++) {
        struct work_unit *unit = work->units->pdata[i];
        bool rival =
            !chosen || unit->type < chosen->type || (!settled && i < 3) ||
            (unit->type == chosen->type && unit->latency.total > chosen->latency.total / 2);
        bool fallback = unit->type == UNIT_WAIT && !work->request.unit;
        if (unit == chosen || rival || fallback || unit->matched->len)
            work_blame(work, unit, unit == chosen);
    }
    if (work->on_review)
        work->on_review(work->reviewer, work);
}

static void on_interval(void *self, const struct interval *ended)
{
    struct finder *finder = self;
    const struct goroutine *g = ended->g;
    if (g->system || ended->partial_end)
        return;
    struct kept *kept = goroutine_data(&finder->subscriber, g);
    if (ended->state == G_RUNNING) {
        if (g->current.state == G_WAITING || g->current.state == G_SYSCALL)
            enter_wait(finder, kept, g);
        return;
    }
    if (kept->is_idle)
        begin_turn(kept, ended);
    if (ended->end - ended->begin >= SHORTEST_WAIT_NS)
        count_wait(finder, ended);
}

static void on_finish(void *self)
{
    work_rank(self);
}

struct work *work_new(struct trace *trace, struct work_request request)
{
    static const char *const wait_names[] = {"sched", "lock", "send", "overrun"};
    struct finder *finder = g_new0(struct finder, 1);
    struct work *work = &finder->work;
    *work = (struct work){trace, history_new(trace, request.history_steps), request,
                          .units = g_ptr_array_new_with_free_func(unit_free)};
    work->history->review = review;
    work->history->reviewer = finder;
    for (int i = 0; i < WAIT_UNITS; i++)
        g_ptr_array_add(work->units, work->waits[i] = unit_new(UNIT_WAIT, wait_names[i]));
    finder->subscriber = (struct subscriber){
        .self = finder,
        .goroutine_bytes = sizeof(struct kept),
        .goroutine_end = on_goroutine_end,
        .states = ALL_BITS,
        .interval = on_interval,
        .spans = BIT(SPAN_TASK) | BIT(SPAN_REGION),
        .span_end = on_span_end,
        .events = {[EV_TASK_END] = true, [EV_TASK_SPAN] = true},
        .event = on_event,
        .finish = on_finish,
        .skips_ahead = true,
    };
    trace_subscribe(trace, &finder->subscriber);
    return work;
}

void work_free(struct work *work)
{
    struct finder *finder = (struct finder *)work;
    for (size_t i = 0; i < finder->trace_ids.capacity; i++)
        g_free((void *)(uintptr_t)finder->trace_ids.entries[i].value);
    idmap_clear(&finder->trace_ids);
    idmap_clear(&finder->by_key);
    g_ptr_array_unref(work->units);
    history_free(work->history);
    g_free(finder);
}
