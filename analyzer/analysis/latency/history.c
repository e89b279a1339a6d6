#include "analyzer/analysis/latency/history.h"

#include <string.h>

#include "analyzer/base/units.h"

enum {
    BRIEF_GAP_NS = 100 * MICROSECOND, /* between two goroutines on a P that never went idle */
    LONGEST_BLINDNESS_NS = 20 * MILLISECOND, /* sysmon preempts and polls by then */
    LONG_BURST_NS = 5 * MILLISECOND,
    LEAST_LATENESS_NS = 200 * MICROSECOND,
};

struct kept {
    step_id latest; /* first, for history_latest */
    stack_id assist_stack;
    int64_t burst_ns;
    int32_t held; /* 1 + the P on which it has an open tenure, or 0 */
    bool counted_ready, assisting;
};

static struct kept *kept_of(const struct history *history, const struct goroutine *g)
{
    return goroutine_data(&history->subscriber, g);
}

struct period period_at(GArray *periods, guint index)
{
    struct period period;
    memcpy(&period, periods->data + index * (size_t)g_array_get_element_size(periods),
           sizeof period);
    return period;
}

guint periods_after(GArray *periods, int64_t time)
{
    guint low = 0, high = periods->len;
    while (low < high) {
        guint middle = low + (high - low) / 2;
        if (period_at(periods, middle).end > time)
            high = middle;
        else
            low = middle + 1;
    }
    return low;
}

int64_t periods_overlap(GArray *periods, int64_t begin, int64_t end)
{
    int64_t overlap = 0;
    for (guint i = periods_after(periods, begin); i < periods->len; i++) {
        struct period period = period_at(periods, i);
        if (period.begin >= end)
            break;
        overlap += MIN(period.end, end) - MAX(period.begin, begin);
    }
    return overlap;
}

static inline struct step *push(struct history *history, struct kept *kept, struct step step)
{
    history->newest += 1 + (history->newest == UINT32_MAX);
    kept->latest = history->newest;
    struct step *slot = &history->steps[history->newest & (history->capacity - 1)];
    *slot = step;
    return slot;
}

static enum doing doing_of_wait(struct history *history, const struct interval *wait)
{
    static const uint8_t by_why[WHY_COUNT] = {
        [WHY_PREEMPTED] = DOING_GC_WAIT,    [WHY_CHAN_SEND] = DOING_SEND,
        [WHY_CHAN_RECEIVE] = DOING_RECEIVE, [WHY_SELECT] = DOING_RECEIVE,
        [WHY_COND] = DOING_RECEIVE,         [WHY_NETWORK] = DOING_NETWORK,
        [WHY_SLEEP] = DOING_SLEEP,          [WHY_ASSIST] = DOING_ASSIST,
        [WHY_GC] = DOING_GC_WAIT,           [WHY_COROUTINE] = DOING_JOIN,
    };
    static const uint8_t by_primitive[] = {DOING_LOCK, DOING_JOIN, DOING_GC_WAIT};
    if (wait->why != WHY_SYNC)
        return by_why[wait->why];
    return by_primitive[places_get(&history->places, wait->stack)->primitive];
}

static inline enum doing doing_of(struct history *history, const struct kept *kept,
                                  const struct interval *interval)
{
    if (kept->assisting)
        return DOING_ASSIST;
    switch (interval->state) {
    case G_RUNNABLE:
        return DOING_READY;
    case G_RUNNING:
        return DOING_RUN;
    case G_SYSCALL:
        return DOING_SYSCALL;
    default:
        return doing_of_wait(history, interval);
    }
}

static inline struct step step_of(struct history *history, const struct kept *kept,
                                  const struct interval *interval)
{
    return (struct step){.begin = interval->begin,
                         .g = interval->g->id,
                         .previous = kept->latest,
                         .stack = kept->assisting ? kept->assist_stack : interval->stack,
                         .group = interval->g->group,
                         .doing = doing_of(history, kept, interval)};
}

/* Call after any change to the number of ready goroutines or of occupied Ps. */
static inline void take_stock(struct history *history)
{
    const struct trace *trace = history->trace;
    bool full = history->occupied >= trace->procs || trace->paused;
    if (full && !history->was_full && trace->now - history->full.end > BRIEF_GAP_NS)
        history->full.begin = trace->now;
    if (full || history->was_full)
        history->full.end = trace->now;
    history->was_full = full;

    bool stalled = !full && history->ready > 0;
    if (history->stall_begin >= 0 && trace->now - history->stall_begin > BRIEF_GAP_NS && !stalled)
        histogram_add(&history->stalls, trace->now - history->stall_begin);
    if (!stalled || history->stall_begin < 0)
        history->stall_begin = stalled ? trace->now : -1;
}

static inline struct tenure *open_tenure_on(const struct history *history, int32_t p)
{
    GArray *tenures = p == NO_P ? NULL : history->tenures[p];
    if (!tenures || !tenures->len)
        return NULL;
    struct tenure *last = &g_array_index(tenures, struct tenure, tenures->len - 1);
    return last->end == INT64_MAX ? last : NULL;
}

static inline void vacate(struct history *history, struct tenure *tenure)
{
    if (tenure) {
        tenure->end = history->trace->now;
        history->occupied--;
    }
}

static inline void begin_tenure(struct history *history, struct kept *kept,
                                const struct goroutine *g)
{
    int32_t p = g->current.p;
    if (p == NO_P || (g->current.state != G_RUNNING && g->current.state != G_SYSCALL))
        return;
    if (!history->tenures[p]) {
        history->tenures[p] = g_array_new(false, false, sizeof(struct tenure));
        history->proc_limit = MAX(history->proc_limit, p + 1);
    }
    vacate(history, open_tenure_on(history, p));
    struct tenure tenure = {.begin = history->trace->now,
                            .end = INT64_MAX,
                            .g = g->id,
                            .group = g->group,
                            .stack = kept->assisting ? kept->assist_stack : g->current.stack,
                            .doing = doing_of(history, kept, &g->current)};
    if (g->system && history->trace->marking && tenure.doing == DOING_RUN)
        tenure.doing = DOING_MARK; /* a worker that resumes has no label */
    g_array_append_val(history->tenures[p], tenure);
    kept->held = 1 + p;
    history->occupied++;
}

static inline void note_burst(struct history *history, struct kept *kept, const struct goroutine *g,
                              struct tenure *tenure)
{
    if (G_UNLIKELY(g->group >= history->habits->len))
        g_array_set_size(history->habits, g->group + 1);
    struct habits *habits = &g_array_index(history->habits, struct habits, g->group);
    int64_t ns = tenure->end - tenure->begin, before_ns = kept->burst_ns;
    bool goes_on = g->current.why == WHY_PREEMPTED;
    history->running_ns += ns;
    habits->running_ns += ns;
    habits->bursts += before_ns == 0;
    if (before_ns + ns >= LONG_BURST_NS) {
        habits->long_ns += before_ns < LONG_BURST_NS ? before_ns + ns : ns;
        habits->long_bursts += before_ns < LONG_BURST_NS;
    }
    tenure->in_long_burst = goes_on || before_ns + ns >= LONG_BURST_NS;
    kept->burst_ns = goes_on ? before_ns + ns : 0;
}

static inline void end_tenure(struct history *history, struct kept *kept, const struct goroutine *g,
                              enum why why)
{
    struct tenure *tenure = open_tenure_on(history, kept->held - 1);
    kept->held = 0;
    if (!tenure || tenure->g != g->id)
        return;
    vacate(history, tenure);
    tenure->group = g->group;
    if (tenure->doing == DOING_RUN)
        note_burst(history, kept, g, tenure);
    if (why >= WHY_MARK_DEDICATED && why <= WHY_MARK_IDLE)
        tenure->doing = DOING_MARK;
    else if (tenure->doing == DOING_RUN && g->current.stack)
        tenure->stack = g->current.stack;
}

static struct pause *current_pause(const struct history *history)
{
    GArray *pauses = history->pauses;
    struct pause *last = pauses->len ? &g_array_index(pauses, struct pause, pauses->len - 1) : NULL;
    return last && last->time.end == INT64_MAX ? last : NULL;
}

/* Go does not record who held up a pause, but it is whoever stopped last. */
static void note_stop(struct history *history, const struct interval *ran)
{
    struct pause *pause = current_pause(history);
    if (!pause || ran->partial_end || history->trace->is_weft)
        return;
    pause->holder = ran->g->id;
    pause->holder_group = ran->g->group;
    pause->holder_stack = ran->g->current.stack;
    pause->held_ns = ran->end - pause->time.begin;
}

/* Timers and sockets are looked at only between goroutines. So while no P is free, a wait for one
 * overruns, and that part of it is in truth a wait for a P. */
static int64_t lateness_of(struct history *history, const struct interval *wait)
{
    struct place *place = places_get(&history->places, wait->stack);
    int64_t length = wait->end - wait->begin;
    if (wait->partial_begin)
        return 0;
    if (!place->shortest_wait_ns || length < place->shortest_wait_ns)
        place->shortest_wait_ns = MAX(length, 1);
    if (!history->was_full && wait->end - history->full.end > BRIEF_GAP_NS)
        return 0;
    int64_t blind_ns = wait->end - history->full.begin;
    int64_t limit_ns = MAX(LONGEST_BLINDNESS_NS, wait->pause_ns);
    return MIN(MIN(length - place->shortest_wait_ns, blind_ns), limit_ns);
}

static void end_wait(struct history *history, struct kept *kept, struct step *step,
                     const struct interval *wait)
{
    bool outside = step->doing == DOING_NETWORK || step->doing == DOING_SLEEP;
    const struct goroutine *waker =
        wait->waker && !outside ? trace_goroutine(history->trace, wait->waker) : NULL;
    if (waker && !waker->system) {
        step->waker = history_latest(history, waker);
        step->waker_stack = wait->waker_stack;
        if (wait->why == WHY_SELECT && places_get(&history->places, wait->waker_stack)->receives)
            step->doing = DOING_SEND;
        return;
    }
    if (step->doing == DOING_RECEIVE && !wait->partial_end)
        step->doing = DOING_SLEEP; /* on a timer's channel */
    else if (!outside)
        return;
    int64_t late_ns = wait->partial_end ? 0 : lateness_of(history, wait);
    if (late_ns >= LEAST_LATENESS_NS) {
        struct step late = step_of(history, kept, wait);
        late.begin = wait->end - late_ns;
        late.doing = DOING_READY;
        push(history, kept, late);
    }
}

static inline void begin_interval(struct history *history, struct kept *kept,
                                  const struct goroutine *g)
{
    push(history, kept, step_of(history, kept, &g->current));
    begin_tenure(history, kept, g);
    kept->counted_ready = g->current.state == G_RUNNABLE;
    history->ready += kept->counted_ready;
}

static void on_interval(void *self, const struct interval *ended)
{
    struct history *history = self;
    const struct goroutine *g = ended->g;
    struct kept *kept = kept_of(history, g);

    /* A long step is written again, so that it lasts as long as those that follow it. */
    struct step *step = history_step(history, kept->latest);
    if (G_UNLIKELY(!step || history->newest - kept->latest > history->capacity / 8)) {
        struct step again = step ? *step : step_of(history, kept, ended);
        step = push(history, kept, again);
    }
    step->group = g->group;
    if (G_UNLIKELY(ended->partial_begin) && !kept->assisting) {
        step->doing = doing_of(history, kept, ended);
        step->stack = ended->stack;
    }
    if (ended->state == G_WAITING)
        end_wait(history, kept, step, ended);
    else if (ended->state == G_RUNNING && history->trace->paused)
        note_stop(history, ended);
    end_tenure(history, kept, g, ended->why);
    history->ready -= kept->counted_ready;
    kept->counted_ready = false;
    if (g->current.state != G_GONE && g->current.begin >= ended->end)
        begin_interval(history, kept, g);
    take_stock(history);
}

static void on_goroutine(void *self, const struct goroutine *g)
{
    struct history *history = self;
    const struct goroutine *parent =
        g->preexisting ? NULL : trace_goroutine(history->trace, g->parent);
    struct kept *kept = kept_of(history, g);
    kept->latest = parent ? history_latest(history, parent) : 0;
    begin_interval(history, kept, g);
    take_stock(history);
}

static void set_assisting(struct history *history, const struct span *span, bool assisting)
{
    const struct goroutine *g = trace_goroutine(history->trace, span->g);
    struct kept *kept = g ? kept_of(history, g) : NULL;
    if (!kept || !kept->latest)
        return;
    kept->assisting = assisting;
    kept->assist_stack = span->stack;
    struct step step = step_of(history, kept, &g->current);
    step.begin = history->trace->now;
    push(history, kept, step);
    if (g->current.state == G_RUNNING)
        begin_tenure(history, kept, g);
}

static void on_span_begin(void *self, const struct span *span)
{
    struct history *history = self;
    struct period time = {span->begin, INT64_MAX};
    struct pause pause = {.time = time, .reason = span->name, .for_gc = span->for_gc};
    if (span->kind == SPAN_ASSIST)
        set_assisting(history, span, true);
    else if (span->kind == SPAN_MARK)
        g_array_append_val(history->marks, time);
    else if (span->kind == SPAN_PAUSE && !current_pause(history))
        g_array_append_val(history->pauses, pause);
    take_stock(history);
}

static void end_mark(struct history *history, const struct span *span)
{
    if (history->marks->len)
        g_array_index(history->marks, struct period, history->marks->len - 1).end = span->end;
    history->mark_ns += span->end - span->begin;
}

static void end_pause(struct history *history, const struct span *span)
{
    struct pause *pause = current_pause(history);
    if (!pause)
        return;
    pause->time.end = span->end;
    if (pause->held_ns <= pause_ns(pause) / 2)
        pause->holder = 0;
    if (pause_ns(pause) >= LONG_PAUSE_NS && history->long_pauses->len < MOST_LONG_PAUSES)
        g_array_append_vals(history->long_pauses, pause, 1);
}

static void take_from_syscall(struct history *history, int32_t p)
{
    struct tenure *tenure = open_tenure_on(history, p);
    if (tenure && tenure->doing == DOING_SYSCALL)
        vacate(history, tenure);
}

static void on_span_end(void *self, const struct span *span)
{
    struct history *history = self;
    if (span->kind == SPAN_ASSIST)
        set_assisting(history, span, false);
    else if (span->kind == SPAN_MARK)
        end_mark(history, span);
    else if (span->kind == SPAN_PAUSE)
        end_pause(history, span);
    else if (span->kind == SPAN_PROC)
        take_from_syscall(history, span->p);
    take_stock(history);
}

static void on_world_stopped(void *self, const struct event *event)
{
    struct history *history = self;
    struct pause *pause = current_pause(history);
    const struct goroutine *g = trace_goroutine(history->trace, event->args[1]);
    if (!pause)
        return;
    pause->holder = event->args[1];
    pause->holder_group = g ? g->group : 0;
    pause->holder_stack = event->stack;
    pause->held_ns = (int64_t)MIN(event->args[2], (uint64_t)(event->time - pause->time.begin));
}

static int longest_first(const void *a, const void *b)
{
    return (pause_ns(a) < pause_ns(b)) - (pause_ns(a) > pause_ns(b));
}

static void on_finish(void *self)
{
    g_array_sort(((struct history *)self)->long_pauses, longest_first);
}

static void drop_before(GArray *periods, int64_t time)
{
    guint old = periods ? periods_after(periods, time) : 0;
    if (old && old >= periods->len / 4)
        g_array_remove_range(periods, 0, old);
}

void history_trim(struct history *history)
{
    /* A step that was written again begins early, so take the latest of a few. */
    int64_t oldest = 0;
    for (step_id i = 1; i <= 16; i++)
        oldest = MAX(oldest, history->steps[(history->newest + i) & (history->capacity - 1)].begin);
    history->kept_from = MAX(history->kept_from, oldest);
    for (int p = 0; p < history->proc_limit; p++)
        drop_before(history->tenures[p], oldest);
    drop_before(history->pauses, oldest - 60 * SECOND);
    drop_before(history->marks, oldest - 60 * SECOND);
}

struct history *history_new(struct trace *trace, uint32_t capacity)
{
    struct history *history = g_new0(struct history, 1);
    history->subscriber = (struct subscriber){
        .self = history,
        .goroutine_bytes = sizeof(struct kept),
        .goroutine_begin = on_goroutine,
        .states = ALL_BITS,
        .interval = on_interval,
        .spans = BIT(SPAN_ASSIST) | BIT(SPAN_MARK) | BIT(SPAN_PAUSE) | BIT(SPAN_PROC),
        .span_begin = on_span_begin,
        .span_end = on_span_end,
        .events = {[EV_STW_STOPPED] = true},
        .event = on_world_stopped,
        .finish = on_finish,
        .skips_ahead = true,
    };
    history->trace = trace;
    history->capacity = capacity;
    history->steps = g_new0(struct step, capacity);
    history->pauses = g_array_new(false, false, sizeof(struct pause));
    history->long_pauses = g_array_new(false, false, sizeof(struct pause));
    history->habits = g_array_new(false, true, sizeof(struct habits));
    history->marks = g_array_new(false, false, sizeof(struct period));
    history->stall_begin = -1;
    places_init(&history->places, trace->symbols);
    trace_subscribe(trace, &history->subscriber);
    return history;
}

void history_free(struct history *history)
{
    for (int p = 0; p < history->proc_limit; p++)
        if (history->tenures[p])
            g_array_unref(history->tenures[p]);
    g_array_unref(history->pauses);
    g_array_unref(history->long_pauses);
    g_array_unref(history->habits);
    g_array_unref(history->marks);
    histogram_clear(&history->stalls);
    places_clear(&history->places);
    g_free(history->steps);
    g_free(history);
}
