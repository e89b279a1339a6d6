#include "analyzer/analysis/latency/history.h"

#include "analyzer/base/compare.h"
#include "analyzer/base/large.h"
#include "analyzer/base/units.h"

enum {
    BRIEF_GAP_NS = 100 * MICROSECOND,        /* between two goroutines on a P that never idled */
    LONGEST_BLINDNESS_NS = 20 * MILLISECOND, /* sysmon preempts and polls by then */
    LEAST_LATENESS_NS = 200 * MICROSECOND,
    LONG_BURST_NS = 5 * MILLISECOND,
};

#define HOT static inline __attribute__((always_inline))

struct kept {
    step_id latest; /* first, for history_latest */
    stack_id assist_stack;
    int64_t burst_ns, longest_ns; /* of its current burst, and of the longest tenure in that */
    bool assisting;
};

HOT struct kept *kept_of(const struct history *history, const struct goroutine *g)
{
    return goroutine_data(&history->subscriber, g);
}

/* Room for the goroutine's next step. */
HOT struct step *push(struct history *history, struct kept *kept)
{
    history->newest += 1 + (history->newest == UINT32_MAX);
    kept->latest = history->newest;
    __builtin_prefetch(&history->steps[(history->newest + 16) & (history->capacity - 1)], 1);
    return &history->steps[history->newest & (history->capacity - 1)];
}

HOT enum doing doing_of_wait(struct history *history, const struct interval *wait)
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

HOT struct step *push_step(struct history *history, struct kept *kept,
                           const struct interval *interval)
{
    static const uint8_t by_state[] = {
        [G_RUNNABLE] = DOING_READY, [G_RUNNING] = DOING_RUN, [G_SYSCALL] = DOING_SYSCALL};
    step_id previous = kept->latest;
    struct step *step = push(history, kept);
    *step = (struct step){.begin = interval->begin,
                          .g = interval->g->id,
                          .previous = previous,
                          .stack = kept->assisting ? kept->assist_stack : interval->stack,
                          .group = interval->g->group,
                          .doing = kept->assisting                ? DOING_ASSIST
                                   : interval->state == G_WAITING ? doing_of_wait(history, interval)
                                                                  : by_state[interval->state]};
    return step;
}

/* Call after any change to the number of ready goroutines or of occupied Ps. */
HOT void take_stock(struct history *history)
{
    const struct trace *trace = history->trace;
    bool full = history->occupied >= trace->procs || trace->paused;
    enum supply supply = full ? SUPPLY_FULL : history->ready > 0 ? SUPPLY_STALLED : SUPPLY_SLACK;
    if (supply == history->supply)
        return;
    if (history->supply == SUPPLY_FULL)
        history->full.end = trace->now;
    else if (G_UNLIKELY(trace->now - history->supply_since > BRIEF_GAP_NS) &&
             history->supply == SUPPLY_STALLED)
        histogram_add(&history->stalls, trace->now - history->supply_since);
    if (full && trace->now - history->full.end > BRIEF_GAP_NS)
        history->full.begin = trace->now;
    history->supply = supply;
    history->supply_since = trace->now;
}

HOT void vacate(struct history *history, struct proc_history *proc)
{
    proc->open->time.end = history->trace->now;
    proc->open = NULL;
    history->occupied--;
}

HOT void begin_tenure(struct history *history, const struct goroutine *g, const struct step *step)
{
    if (g->current.p == NO_P)
        return;
    struct proc_history *proc = &history->procs[g->current.p];
    if (G_UNLIKELY(proc->open))
        vacate(history, proc);
    for (; G_UNLIKELY(history->proc_limit <= g->current.p); history->proc_limit++)
        history->procs[history->proc_limit].tenures.size = sizeof(struct tenure);
    /* A mark worker that resumes has no label. */
    bool marks = G_UNLIKELY(g->system) && history->trace->marking && step->doing == DOING_RUN;
    proc->open = periods_add(&proc->tenures);
    *proc->open = (struct tenure){.time = {history->trace->now, INT64_MAX},
                                  .g = g->id,
                                  .group = g->group,
                                  .stack = step->stack,
                                  .doing = marks ? DOING_MARK : step->doing};
    history->occupied++;
}

HOT void note_burst(struct history *history, struct kept *kept, const struct goroutine *g,
                    struct tenure *tenure)
{
    if (G_UNLIKELY(g->group >= history->habits->len))
        g_array_set_size(history->habits, g->group + 1);
    struct habits *habits = &g_array_index(history->habits, struct habits, g->group);
    int64_t ns = tenure->time.end - tenure->time.begin, before_ns = kept->burst_ns;
    bool goes_on = g->current.why == WHY_PREEMPTED;
    history->running_ns += ns;
    habits->running_ns += ns;
    habits->bursts += before_ns == 0;
    if (G_UNLIKELY(before_ns + ns >= LONG_BURST_NS)) {
        habits->long_ns += before_ns < LONG_BURST_NS ? before_ns + ns : ns;
        habits->long_bursts += before_ns < LONG_BURST_NS;
        habits->lasting_bursts += before_ns - kept->longest_ns < LONG_BURST_NS &&
                                  before_ns + ns - MAX(kept->longest_ns, ns) >= LONG_BURST_NS;
    }
    kept->longest_ns = goes_on ? MAX(kept->longest_ns, ns) : 0;
    tenure->in_long_burst = goes_on || before_ns + ns >= LONG_BURST_NS;
    kept->burst_ns = goes_on ? before_ns + ns : 0;
}

HOT void end_tenure(struct history *history, struct kept *kept, const struct interval *ended)
{
    const struct goroutine *g = ended->g;
    struct tenure *tenure = ended->p == NO_P ? NULL : history->procs[ended->p].open;
    if (!tenure || tenure->g != g->id)
        return;
    vacate(history, &history->procs[ended->p]);
    tenure->group = g->group;
    if (G_UNLIKELY(ended->why >= WHY_MARK_DEDICATED && ended->why <= WHY_MARK_IDLE))
        tenure->doing = DOING_MARK;
    if (tenure->doing != DOING_RUN)
        return;
    note_burst(history, kept, g, tenure);
    if (g->current.stack)
        tenure->stack = g->current.stack;
}

/* Go does not record who held up a pause, but it is whoever stopped last. */
static void note_stop(struct history *history, const struct interval *ran)
{
    struct pause *pause = periods_open(&history->pauses);
    if (!pause || ran->partial_end || history->trace->is_weft)
        return;
    pause->holder = ran->g->id;
    pause->holder_group = ran->g->group;
    pause->holder_stack = ran->g->current.stack;
    pause->held_ns = ran->end - pause->time.begin;
}

/* Timers and sockets are looked at only between goroutines. So while no P is free, a wait for one
 * overruns, and that part of it is in truth a wait for a P. */
HOT int64_t lateness_of(struct history *history, const struct interval *wait)
{
    struct place *place = places_get(&history->places, wait->stack);
    int64_t length = wait->end - wait->begin;
    if (!place->shortest_wait_ns || length < place->shortest_wait_ns)
        place->shortest_wait_ns = MAX(length, 1);
    if (history->supply != SUPPLY_FULL && wait->end - history->full.end > BRIEF_GAP_NS)
        return 0;
    int64_t blind_ns = wait->end - history->full.begin;
    int64_t limit_ns = MAX(LONGEST_BLINDNESS_NS, wait->pause_ns);
    return MIN(MIN(length - place->shortest_wait_ns, blind_ns), limit_ns);
}

static void note_sleep(struct history *history, const struct interval *sleep, int64_t late_ns)
{
    struct place *place = places_get(&history->places, sleep->stack);
    if (!place->sleep_site && history->sleep_sites < MOST_SLEEP_SITES)
        place->sleep_site = ++history->sleep_sites;
    if (place->sleep_site)
        histogram_add(&history->sleeps[place->sleep_site - 1], sleep->end - sleep->begin - late_ns);
}

HOT void end_wait(struct history *history, struct kept *kept, struct step *step,
                  const struct interval *wait)
{
    history->late_ns = 0;
    bool outside = wait->why == WHY_NETWORK || wait->why == WHY_SLEEP;
    const struct goroutine *waker = outside ? NULL : interval_waker(history->trace, wait);
    if (waker && !waker->system) {
        step->waker = history_latest(history, waker);
        step->waker_stack = wait->waker_stack;
        if (wait->why == WHY_SELECT && places_get(&history->places, wait->waker_stack)->receives)
            step->doing = DOING_SEND;
        return;
    }
    if (wait->partial_begin || wait->partial_end || (!outside && step->doing != DOING_RECEIVE))
        return;
    if (!outside)
        step->doing = DOING_SLEEP; /* on a timer's channel */
    int64_t late_ns = lateness_of(history, wait);
    if (wait->why == WHY_SLEEP && !wait->g->system)
        note_sleep(history, wait, MAX(late_ns, 0));
    if (late_ns >= LEAST_LATENESS_NS) {
        struct step *late = push_step(history, kept, wait);
        late->begin = wait->end - late_ns;
        late->doing = DOING_READY;
        history->late_ns = late_ns;
    }
}

HOT void begin_interval(struct history *history, struct kept *kept, const struct goroutine *g)
{
    const struct step *step = push_step(history, kept, &g->current);
    if (g->current.state == G_RUNNABLE)
        history->ready++;
    else if (g->current.state != G_WAITING)
        begin_tenure(history, g, step);
}

/* A long step is written again, so that it lasts as long as those that follow it. So is one that
 * began before much was known of its goroutine. */
static void write_again(struct history *history, struct kept *kept, const struct interval *ended)
{
    const struct step *old = history_step(history, kept->latest);
    struct step was = old ? *old : (struct step){.begin = ended->begin};
    kept->latest = was.previous;
    push_step(history, kept, ended)->begin = was.begin;
}

/* Drops the tenures, pauses and marks that are older than every step. */
static void trim(struct history *history)
{
    /* A step that was written again begins early, so take the latest of a few. */
    for (step_id i = 1; i <= 16; i++) {
        const struct step *oldest =
            &history->steps[(history->newest + i) & (history->capacity - 1)];
        history->kept_from = MAX(history->kept_from, oldest->begin);
    }
    for (int p = 0; p < history->proc_limit; p++) {
        struct periods *tenures = &history->procs[p].tenures;
        tenures->first = periods_after(tenures, history->kept_from, 0);
    }
    history->pauses.first = periods_after(&history->pauses, history->kept_from - 60 * SECOND, 0);
    history->marks.first = periods_after(&history->marks, history->kept_from - 60 * SECOND, 0);
}

static void on_interval(void *self, const struct interval *ended)
{
    struct history *history = self;
    const struct goroutine *g = ended->g;
    struct kept *kept = kept_of(history, g);
    if (G_UNLIKELY(history->newest - kept->latest > history->capacity / 8 || ended->partial_begin))
        write_again(history, kept, ended);

    if (ended->state == G_RUNNABLE) {
        history->ready--;
    } else if (ended->state == G_WAITING) {
        end_wait(history, kept, &history->steps[kept->latest & (history->capacity - 1)], ended);
    } else {
        if (G_UNLIKELY(history->trace->paused) && ended->state == G_RUNNING)
            note_stop(history, ended);
        end_tenure(history, kept, ended);
    }
    if (g->current.state != G_GONE && g->current.begin >= ended->end)
        begin_interval(history, kept, g);
    take_stock(history);
    if (G_UNLIKELY(history->newest - history->last_review > history->capacity / 4)) {
        history->review(history->reviewer);
        trim(history);
        history->last_review = history->newest;
    }
}

static void on_goroutine(void *self, const struct goroutine *g)
{
    struct history *history = self;
    const struct goroutine *parent = g->preexisting ? NULL : goroutine_parent(history->trace, g);
    struct kept *kept = kept_of(history, g);
    kept->latest = parent ? history_latest(history, parent) : 0;
    begin_interval(history, kept, g);
    take_stock(history);
}

static void set_assisting(struct history *history, const struct span *span, bool assisting)
{
    const struct goroutine *g = span_goroutine(history->trace, span);
    struct kept *kept = g ? kept_of(history, g) : NULL;
    if (!kept || !kept->latest)
        return;
    kept->assisting = assisting;
    kept->assist_stack = span->stack;
    struct step *step = push_step(history, kept, &g->current);
    step->begin = history->trace->now;
    if (g->current.state == G_RUNNING)
        begin_tenure(history, g, step);
}

static void on_span_begin(void *self, const struct span *span)
{
    struct history *history = self;
    struct period time = {span->begin, INT64_MAX};
    if (span->kind == SPAN_ASSIST)
        set_assisting(history, span, true);
    else if (span->kind == SPAN_MARK && !periods_open(&history->marks))
        *(struct period *)periods_add(&history->marks) = time;
    else if (span->kind == SPAN_PAUSE && !periods_open(&history->pauses))
        *(struct pause *)periods_add(&history->pauses) = (struct pause){time, .reason = span->name};
    take_stock(history);
}

static void end_mark(struct history *history, const struct span *span)
{
    struct period *mark = periods_open(&history->marks);
    if (mark)
        mark->end = span->end;
    history->mark_ns += span->end - span->begin;
}

static void end_pause(struct history *history, const struct span *span)
{
    struct pause *pause = periods_open(&history->pauses);
    if (!pause)
        return;
    pause->time.end = span->end;
    if (pause->held_ns <= pause_ns(pause) / 2)
        pause->holder = 0;
    if (pause_ns(pause) >= LONG_PAUSE_NS && history->long_pauses->len < MOST_LONG_PAUSES)
        g_array_append_vals(history->long_pauses, pause, 1);
}

static void on_span_end(void *self, const struct span *span)
{
    struct history *history = self;
    const struct tenure *open = span->kind == SPAN_PROC ? history->procs[span->p].open : NULL;
    if (open && open->doing == DOING_SYSCALL)
        vacate(history, &history->procs[span->p]);
    else if (span->kind == SPAN_ASSIST)
        set_assisting(history, span, false);
    else if (span->kind == SPAN_MARK)
        end_mark(history, span);
    else if (span->kind == SPAN_PAUSE)
        end_pause(history, span);
    take_stock(history);
}

static void on_world_stopped(void *self, const struct event *event)
{
    struct history *history = self;
    struct pause *pause = periods_open(&history->pauses);
    const struct goroutine *g = trace_goroutine(history->trace, event->args[1]);
    if (!pause)
        return;
    pause->holder = event->args[1];
    pause->holder_group = g ? g->group : 0;
    pause->holder_stack = event->stack;
    pause->held_ns = (int64_t)MIN(event->args[2], (uint64_t)(event->time - pause->time.begin));
}

int period_longest_first(const void *left, const void *right)
{
    const struct period *a = left, *b = right;
    int64_t a_ns = a->end - a->begin, b_ns = b->end - b->begin;
    return COMPARE(b_ns, a_ns);
}

static void on_finish(void *self)
{
    g_array_sort(((struct history *)self)->long_pauses, period_longest_first);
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
    history->steps = large_new(capacity, sizeof(struct step));
    history->pauses.size = sizeof(struct pause);
    history->marks.size = sizeof(struct period);
    history->long_pauses = g_array_new(false, false, sizeof(struct pause));
    history->habits = g_array_new(false, true, sizeof(struct habits));
    places_init(&history->places, trace->symbols);
    trace_subscribe(trace, &history->subscriber);
    return history;
}

void history_free(struct history *history)
{
    for (int p = 0; p < history->proc_limit; p++)
        periods_clear(&history->procs[p].tenures);
    for (int i = 0; i < history->sleep_sites; i++)
        histogram_clear(&history->sleeps[i]);
    periods_clear(&history->pauses);
    periods_clear(&history->marks);
    g_array_unref(history->long_pauses);
    g_array_unref(history->habits);
    histogram_clear(&history->stalls);
    places_clear(&history->places);
    g_free(history->steps);
    g_free(history);
}
