/* Runs a pass. One thread loads, decodes and orders (generation.c, order.c) while this one follows
 * the events and calls the subscribers; they share only the relay. */
#include "analyzer/model/pass.h"

#include <stdalign.h>
#include <stdio.h>
#include <unistd.h>

#include "analyzer/base/error.h"
#include "analyzer/base/units.h"
#include "analyzer/model/order.h"
#include "analyzer/model/source.h"
#include "formats/container.h"
#include "formats/decode.h"

enum { BRIEF_FILE_BYTES = 16 << 10 };
enum { CACHE_LINE_PAIR = 128, PROGRESS_AFTER_US = 700000, PROGRESS_EVERY_US = 100000 };

/* Each thread's part is on cache lines of its own. */
struct run {
    struct pass pass; /* first, so that a pass leads back to its run */
    GPtrArray *subscribers;
    GPtrArray *lists; /* owns those of the audience */
    int64_t next_progress_us;
    bool shows_progress;

    alignas(CACHE_LINE_PAIR) struct relay relay;
    struct loader loader;
    struct faults faults;
    struct window window;
    bool skips_ahead;
};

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

static void make_lists(struct run *run, struct subscriber ***lists, size_t count,
                       bool (*wants)(const struct subscriber *, size_t))
{
    static struct subscriber *nobody;
    for (size_t i = 0; i < count; i++) {
        lists[i] = &nobody;
        for (guint s = 0, length = 0; s < run->subscribers->len; s++) {
            struct subscriber *subscriber = run->subscribers->pdata[s];
            if (run->pass.phase == BEFORE_WINDOW || !wants(subscriber, i))
                continue;
            if (length == 0) {
                lists[i] = g_new0(struct subscriber *, run->subscribers->len + 1);
                g_ptr_array_add(run->lists, lists[i]);
            }
            lists[i][length++] = subscriber;
        }
    }
}

static void gather_audience(struct run *run)
{
    struct audience *audience = &run->pass.audience;
    make_lists(run, &audience->goroutines, 1, wants_goroutines);
    make_lists(run, audience->intervals, G_STATES, wants_state);
    make_lists(run, audience->spans, SPAN_KINDS, wants_span);
    make_lists(run, audience->events, EV_LIMIT, wants_event);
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
    gather_audience((struct run *)pass);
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
static void show_progress(struct run *run, uint64_t file_bytes)
{
    int64_t now = g_get_monotonic_time();
    if (now < run->next_progress_us || !isatty(STDERR_FILENO) ||
        (*run->pass.audience.events[EV_GO_START] && isatty(STDOUT_FILENO)))
        return;
    double size = (double)trace_input(run->pass.trace)->size;
    fprintf(stderr, "\rweft: read %s\033[K",
            size > 0 ? PERCENT((double)file_bytes / size) : BYTES(file_bytes));
    run->next_progress_us = now + PROGRESS_EVERY_US;
    run->shows_progress = true;
}

void pass_begin_generation(struct pass *pass, const struct record *record)
{
    struct trace *trace = pass->trace;
    g_autofree struct generation_news *news = (void *)record->args[0];
    tables_load(&pass->tables, news->strings, news->stacks);
    g_clear_pointer(&pass->threads, g_array_unref);
    pass->threads = news->threads;
    if (pass->phase == AFTER_WINDOW)
        return;
    if (news->follows_gap)
        lives_lose_track(pass, trace->now, true);
    trace->now = record->time;
    if (news->follows_gap || news->follows_skip)
        set_dawn(pass);
    pass->skipped_ahead |= news->follows_skip;
    trace->generations++;
    trace->lost_events = news->lost_events + (pass->phase == IN_WINDOW ? trace->lost_events : 0);
    trace->recovered |= (news->flags & CONTAINER_RECOVERED) != 0;
    if (!trace->wall_clock_ns)
        trace->wall_clock_ns = news->wall_clock_ns;
    show_progress((struct run *)pass, news->file_bytes);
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

static void produce(void *context)
{
    struct run *run = context;
    order_trace(&run->loader, &run->relay, run->window, run->skips_ahead);
}

static void consume(void *context, const struct record *first, const struct record *end)
{
    lives_follow(context, first, end);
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

static void start_run(struct run *run, struct input *input)
{
    struct trace *trace = &input->trace;
    *run = (struct run){
        .pass = {.trace = trace,
                 .window = input->window,
                 .next_edge = input->window.from,
                 .specs = event_specs(),
                 .tables = {.symbols = trace->symbols},
                 .meanings = g_array_new(false, true, sizeof(struct meaning)),
                 .lives = g_ptr_array_new_with_free_func(free_life),
                 .slabs = g_ptr_array_new_with_free_func(g_free),
                 .life_bytes = aligned(sizeof(struct life)),
                 .procs = g_array_new(false, true, sizeof(struct proc))},
        .subscribers = input->subscribers,
        .lists = g_ptr_array_new_with_free_func(g_free),
        .next_progress_us = g_get_monotonic_time() + PROGRESS_AFTER_US,
        .relay = {.produce = produce,
                  .consume = consume,
                  .context = run,
                  .is_brief = input->size >= 0 && input->size < BRIEF_FILE_BYTES},
        .window = input->window,
        .skips_ahead = true,
    };
    input->subscribers = g_ptr_array_new();
    input->pass = &run->pass;
    g_ptr_array_add(run->pass.lives, NULL);
    for (guint i = 0; i < run->subscribers->len; i++) {
        struct subscriber *subscriber = run->subscribers->pdata[i];
        subscriber->goroutine_offset = run->pass.life_bytes;
        run->pass.life_bytes += aligned(subscriber->goroutine_bytes);
        run->skips_ahead &= subscriber->skips_ahead;
    }
    gather_audience(run);

    loader_start(&run->loader, input->unpacker, trace->version, &run->faults);
    if (!input->program)
        input->program = g_strdup(run->loader.program);
    *trace = (struct trace){
        .symbols = trace->symbols,
        .name = trace->name,
        .version = trace->version,
        .is_weft = run->loader.is_weft,
        .program = input->program,
        .begin = input->window.from,
    };
}

static void clear_run(struct run *run)
{
    struct pass *pass = &run->pass;
    trace_input(pass->trace)->pass = NULL;
    tables_clear(&pass->tables);
    g_clear_pointer(&pass->threads, g_array_unref);
    g_array_unref(pass->meanings);
    g_ptr_array_unref(pass->lives);
    g_ptr_array_unref(pass->slabs);
    idmap_clear(&pass->slots);
    g_array_unref(pass->procs);
    g_ptr_array_unref(run->lists);
    g_ptr_array_unref(run->subscribers);
    loader_clear(&run->loader);
}

static void warn_of_faults(const struct run *run)
{
    const struct trace *trace = run->pass.trace;
    const struct faults *faults = &run->faults;
    if (trace->complete)
        return;
    warning("%s is %s; %s bytes were dropped%s%s; the figures cover what could be read",
            trace->name,
            faults->damaged ? "damaged, probably in copying or by two writers to one file"
                            : "cut short, probably because the program or the download ended "
                              "before the trace did",
            COUNT(trace->dropped_bytes),
            run->pass.tables.has_holes ? ", and some stacks and reasons have no names" : "",
            faults->guessed_clock ? ", and the clock's rate is assumed to be Go's usual one" : "");
}

/* Settles `complete`, and fails if the pass is of no use. */
static bool judge(struct run *run, GError **error)
{
    struct trace *trace = run->pass.trace;
    struct input *input = trace_input(trace);
    const struct unpack_state *unpacked = unpack_state(input->unpacker);
    struct faults *faults = &run->faults;
    if (faults->read_to_end || faults->cut) {
        faults->cut |= unpacked->status == UNPACK_CUT;
        faults->damaged |= unpacked->status == UNPACK_DAMAGED;
        faults->dropped_bytes += unpacked->unused_bytes;
        if (unpacked->status == UNPACK_DAMAGED && input->size > (off_t)unpacked->file_bytes)
            faults->dropped_bytes += input->size - unpacked->file_bytes;
    }
    trace->complete = !faults->cut && !faults->damaged && !run->pass.tables.has_holes;
    trace->dropped_bytes = faults->dropped_bytes;
    input->first_unsound = faults->first_unsound;
    if (!input->first_unsound && run->pass.tables.has_holes)
        input->first_unsound = run->loader.last_number;

    if (!input_check(input, error))
        return false;
    if (faults->future_version)
        return fail(
            error,
            "%s is in version %s of weft's format, and this weft reads version %d; update weft",
            trace->name, COUNT(faults->future_version), CONTAINER_VERSION);
    if (faults->past_limit)
        return fail(error, "%s has %s, which is past weft's limit; record a shorter or quieter run",
                    trace->name, faults->past_limit);
    if (run->pass.phase == BEFORE_WINDOW && trace->events)
        return fail(error, "%s ends at %s, before --from; choose an earlier time", trace->name,
                    MOMENT(trace->now));
    if (!trace->events && input->window.from == 0 && run->pass.phase != AFTER_WINDOW)
        return fail(error, "%s is %s before its first event; copy or record it again", trace->name,
                    faults->damaged ? "damaged" : "cut off");
    if (run->pass.phase == BEFORE_WINDOW)
        return fail(error, "%s holds no events; copy or record it again", trace->name);
    return true;
}

static bool refuse_text(const struct input *input, GError **error)
{
    g_autofree char *mistake = input_mistake(input);
    if (mistake)
        return fail(error, "%s", mistake);
    if (strstr(input->head, " ms clock, "))
        return fail(error,
                    "%s is a gctrace log, which says too little for this command; try 'weft tune', "
                    "or record a trace",
                    input->name);
    return fail(error, "%s is not a Go or weft execution trace; " HOW_TO_RECORD, input->name);
}

bool trace_run(struct trace *trace, GError **error)
{
    struct input *input = trace_input(trace);
    if (input->kind != INPUT_TRACE)
        return refuse_text(input, error);
    if (input->passes++ > 0 && !input_rewind(input, error))
        return false;

    struct run run;
    start_run(&run, input);
    relay_run(&run.relay);
    if (run.shows_progress)
        fputs("\r\033[K", stderr);
    bool usable = judge(&run, error);
    if (run.pass.phase != AFTER_WINDOW)
        leave_window(&run.pass);
    if (usable && input->passes == 1)
        warn_of_faults(&run);
    for (guint i = 0; usable && i < run.subscribers->len; i++) {
        const struct subscriber *subscriber = run.subscribers->pdata[i];
        if (subscriber->finish)
            subscriber->finish(subscriber->self);
    }
    clear_run(&run);
    return usable;
}

void trace_subscribe(struct trace *trace, struct subscriber *subscriber)
{
    g_ptr_array_add(trace_input(trace)->subscribers, subscriber);
}

const struct goroutine *trace_goroutine(const struct trace *trace, uint64_t id)
{
    return lives_find(trace_input(trace)->pass, id);
}

static const struct goroutine *still_in(const struct trace *trace, uint32_t slot, uint64_t id)
{
    const struct life *life = pass_life(trace_input(trace)->pass, slot);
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

const struct goroutine *trace_running_on(const struct trace *trace, int32_t p)
{
    const struct life *life = p >= 0 && p < MAX_PROCS ? trace_input(trace)->pass->running[p] : NULL;
    return life && life->is_live ? &life->g : NULL;
}
