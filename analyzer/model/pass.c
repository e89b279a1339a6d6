/* Keeps the window of a pass, and the lists of who is to be told what. */
#include "analyzer/model/pass.h"

#include <stdalign.h>
#include <stdio.h>
#include <unistd.h>

#include "analyzer/base/units.h"
#include "formats/container.h"
#include "formats/decode.h"

enum { PROGRESS_AFTER_US = 700000, PROGRESS_EVERY_US = 100000 };

/* Each says whether a subscriber wants the i-th thing of its sort. */
static bool wants_goroutines(const struct subscriber *subscriber, size_t i)
{
    (void)i;
    return subscriber->goroutine_begin || subscriber->goroutine_end;
}

static bool wants_state(const struct subscriber *subscriber, size_t i)
{
    return subscriber->interval && subscriber->states & BIT(i);
}

static bool wants_span(const struct subscriber *subscriber, size_t i)
{
    return subscriber->spans & BIT(i);
}

static bool wants_event(const struct subscriber *subscriber, size_t i)
{
    return subscriber->event && subscriber->events[i] && event_specs()[i].name;
}

static void make_lists(struct pass *pass, struct subscriber ***lists, size_t count,
                       bool (*wants)(const struct subscriber *, size_t))
{
    static struct subscriber *nobody;
    for (size_t i = 0; i < count; i++) {
        lists[i] = &nobody;
        for (guint s = 0, length = 0; s < pass->subscribers->len; s++) {
            struct subscriber *subscriber = pass->subscribers->pdata[s];
            if (pass->phase == BEFORE_WINDOW || !wants(subscriber, i))
                continue;
            if (length == 0) {
                lists[i] = g_new0(struct subscriber *, pass->subscribers->len + 1);
                g_ptr_array_add(pass->lists, lists[i]);
            }
            lists[i][length++] = subscriber;
        }
    }
}

static void gather_audience(struct pass *pass)
{
    struct audience *audience = &pass->audience;
    make_lists(pass, &audience->goroutines, 1, wants_goroutines);
    make_lists(pass, audience->intervals, G_STATES, wants_state);
    make_lists(pass, audience->spans, SPAN_KINDS, wants_span);
    make_lists(pass, audience->events, EV_LIMIT, wants_event);
    for (size_t type = 0; type < EV_LIMIT; type++)
        audience->wants_event[type] = *audience->events[type];
}

static void set_dawn(struct pass *pass)
{
    pass->dawn = pass->trace->now;
    pass->mark_ns_at_dawn = pass_mark_ns(pass);
    pass->pause_ns_at_dawn = pass_pause_ns(pass);
}

static void enter_window(struct pass *pass)
{
    pass->phase = IN_WINDOW;
    pass->next_edge = pass->window.to;
    pass->trace->now = pass->window.from;
    pass->trace->events = 0;
    pass->trace->generations = MIN(pass->trace->generations, 1);
    set_dawn(pass);
    gather_audience(pass);
    lives_enter_window(pass);
    spans_enter_window(pass);
}

static void leave_window(struct pass *pass)
{
    spans_cut(pass, pass->trace->now);
    lives_leave_window(pass);
    pass->phase = AFTER_WINDOW;
    pass->next_edge = INT64_MIN;
    pass->trace->end = pass->trace->now;
}

void pass_cross_edge(struct pass *pass, int64_t time)
{
    if (pass->phase == BEFORE_WINDOW)
        enter_window(pass);
    if (pass->phase == IN_WINDOW && time >= pass->window.to) {
        pass->trace->now = pass->window.to;
        leave_window(pass);
    }
}

/* Not when results stream to the same terminal, as a dump's do. */
static void show_progress(struct pass *pass, uint64_t file_bytes)
{
    int64_t now = g_get_monotonic_time();
    if (now < pass->next_progress_us || !isatty(STDERR_FILENO) ||
        (*pass->audience.events[EV_GO_START] && isatty(STDOUT_FILENO)))
        return;
    double size = (double)trace_input(pass->trace)->size;
    fprintf(stderr, "\rweft: read %s\033[K",
            size > 0 ? PERCENT((double)file_bytes / size) : BYTES(file_bytes));
    pass->next_progress_us = now + PROGRESS_EVERY_US;
    pass->shows_progress = true;
}

static void take_news(struct pass *pass, const struct generation_news *news, int64_t time)
{
    struct trace *trace = pass->trace;
    tables_load(&pass->tables, news->strings, news->stacks);
    g_clear_pointer(&pass->threads, g_array_unref);
    pass->threads = g_array_ref(news->threads);
    if (pass->phase == AFTER_WINDOW)
        return;
    if (news->follows_gap)
        lives_lose_track(pass, trace->now, true);
    trace->now = time;
    if (news->follows_gap || news->follows_skip)
        set_dawn(pass);
    pass->skipped_ahead |= news->follows_skip;
    trace->generations++;
    trace->lost_events = news->lost_events + (pass->phase == IN_WINDOW ? trace->lost_events : 0);
    trace->recovered |= (news->flags & CONTAINER_RECOVERED) != 0;
    if (!trace->wall_clock_ns)
        trace->wall_clock_ns = news->wall_clock_ns;
    show_progress(pass, news->file_bytes);
}

void pass_begin_generation(struct pass *pass, const struct record *record)
{
    struct generation_news *news = (void *)record->args[0];
    take_news(pass, news, record->time);
    if (pass->is_twin)
        return;
    g_byte_array_unref(news->strings);
    g_byte_array_unref(news->stacks);
    g_array_unref(news->threads);
    g_free(news);
}

void pass_tell_event(struct pass *pass, const struct record *record)
{
    const struct event_spec *spec = &pass->specs[record->type];
    const struct life *life = pass_life(pass, record->g);
    g_autofree char *message = NULL;
    struct event event = {
        .type = record->type,
        .time = record->time,
        .thread = g_array_index(pass->threads, uint64_t, record->thread),
        .p = record->p,
        .g = life ? &life->g : NULL,
    };
    for (int i = 0; i < record->count; i++) {
        uint64_t value = record->args[i];
        if (spec->stacks & BIT(i))
            event.args[i] = tables_stack(&pass->tables, value);
        else if (!(spec->strings & BIT(i)))
            event.args[i] = value;
        else if (record->type == EV_LOG && i == LOG_MESSAGE_ARGUMENT)
            message = tables_copy_string(&pass->tables, value);
        else
            event.args[i] = tables_string(&pass->tables, value);
    }
    event.message = message;
    event.stack = spec->stack >= 0 ? event.args[spec->stack] : 0;
    for (struct subscriber **s = pass->audience.events[record->type]; *s; s++)
        (*s)->event((*s)->self, &event);
}

static void free_life(void *data)
{
    struct life *life = data;
    if (!life)
        return;
    g_free(life->assist);
    g_clear_pointer(&life->regions, g_array_unref);
}

static size_t aligned(size_t size)
{
    return (size + alignof(max_align_t) - 1) & ~(alignof(max_align_t) - 1);
}

void pass_start(struct pass *pass, struct model *model, struct window window, bool is_twin)
{
    *pass = (struct pass){
        .trace = &model->trace,
        .window = window,
        .next_edge = window.from,
        .is_twin = is_twin,
        .subscribers = model->subscribers,
        .lists = g_ptr_array_new_with_free_func(g_free),
        .specs = event_specs(),
        .tables = {.symbols = model->trace.symbols},
        .meanings = g_array_new(false, true, sizeof(struct meaning)),
        .lives = g_ptr_array_new_with_free_func(free_life),
        .slabs = g_ptr_array_new_with_free_func(g_free),
        .life_bytes = aligned(sizeof(struct life)),
        .procs = g_array_new(false, true, sizeof(struct proc)),
        .next_progress_us = is_twin ? INT64_MAX : g_get_monotonic_time() + PROGRESS_AFTER_US,
    };
    model->subscribers = g_ptr_array_new();
    model->pass = pass;
    g_ptr_array_add(pass->lives, NULL);
    for (guint i = 0; i < pass->subscribers->len; i++) {
        struct subscriber *subscriber = pass->subscribers->pdata[i];
        subscriber->goroutine_offset = pass->life_bytes;
        pass->life_bytes += aligned(subscriber->goroutine_bytes);
    }
    gather_audience(pass);
}

void pass_finish(struct pass *pass, bool usable)
{
    if (pass->phase != AFTER_WINDOW)
        leave_window(pass);
    for (guint i = 0; usable && i < pass->subscribers->len; i++) {
        const struct subscriber *subscriber = pass->subscribers->pdata[i];
        if (subscriber->finish)
            subscriber->finish(subscriber->self);
    }
}

void pass_clear(struct pass *pass)
{
    trace_model(pass->trace)->pass = NULL;
    tables_clear(&pass->tables);
    g_clear_pointer(&pass->threads, g_array_unref);
    g_array_unref(pass->meanings);
    g_ptr_array_unref(pass->lives);
    g_ptr_array_unref(pass->slabs);
    idmap_clear(&pass->slots);
    g_array_unref(pass->procs);
    g_ptr_array_unref(pass->lists);
    g_ptr_array_unref(pass->subscribers);
}

void trace_subscribe(struct trace *trace, struct subscriber *subscriber)
{
    g_ptr_array_add(trace_model(trace)->subscribers, subscriber);
}

void trace_stop_intervals(const struct trace *trace, const struct subscriber *subscriber)
{
    for (enum g_state state = 0; state < G_STATES; state++) {
        struct subscriber **at = trace_model(trace)->pass->audience.intervals[state];
        while (*at && *at != subscriber)
            at++;
        for (; *at; at++)
            at[0] = at[1];
    }
}

const struct goroutine *trace_goroutine(const struct trace *trace, uint64_t id)
{
    return lives_find(trace_model(trace)->pass, id);
}

static const struct goroutine *still_in(const struct trace *trace, uint32_t slot, uint64_t id)
{
    const struct life *life = pass_life(trace_model(trace)->pass, slot);
    return life && life->is_live && life->g.id == id ? &life->g : NULL;
}

const struct goroutine *interval_waker(const struct trace *trace, const struct interval *interval)
{
    return still_in(trace, interval->waker_slot, interval->waker);
}

const struct goroutine *goroutine_parent(const struct trace *trace, const struct goroutine *g)
{
    return still_in(trace, g->parent_slot, g->parent);
}

const struct goroutine *span_goroutine(const struct trace *trace, const struct span *span)
{
    return still_in(trace, span->g_slot, span->g);
}
