/* Each thread has a cursor on its next event, and the cursors are kept sorted by time. The first
 * whose event the rules allow goes next.
 *
 * Times are made to rise strictly, by a nanosecond where they would not, as Go's tools do. */
#include "analyzer/model/order.h"

#include <math.h>

#include "analyzer/base/compare.h"
#include "analyzer/model/rules.h"
#include "analyzer/model/turns.h"
#include "formats/container.h"
#include "formats/decode.h"

/* Real traces retry less than once an event. This bounds what a crafted one can cost. */
enum { FREE_RETRIES = 1 << 24, RETRIES_PER_BYTE = 64 };

/* Each gap costs a look at every goroutine. Real traces have far more bytes than such looks. */
enum { FREE_LOOKS = 1 << 21, LOOKS_PER_BYTE = 2 };

enum { SCALE_BITS = 32 };

/* The relay's blocks were last read on another core. */
enum { PREFETCH_BYTES = 1024 };

struct cursor {
    const uint8_t *at, *end; /* at the arguments of its next event; the end of that batch */
    int64_t time;
    struct ordered_thread *thread;
    uint32_t thread_index;
    uint8_t type;
    bool extra;
    const struct batch *batch, *last_batch;
};

struct order {
    struct relay *relay;
    struct faults *faults;
    const struct generation *generation;
    int64_t origin; /* the clock at time 0 */
    int64_t now;
    uint64_t tick_scale; /* a tick in fixed-point nanoseconds */
    uint64_t few_ticks;  /* the most that can be multiplied by it */
    uint64_t last_number;
    bool after_gap, after_skip;
    int64_t looks_left;
    bool is_broken; /* this generation has lost events */

    GArray *thread_ids;
    struct idmap thread_indexes; /* id -> index + 1 */
    size_t next_sample;
    struct rules rules;
};

static int64_t trace_time(const struct order *order, uint64_t ticks)
{
    int64_t time = generation_ns(order->generation, ticks) - order->origin;
    return CLAMP(time, -MAX_TRACE_NS, MAX_TRACE_NS + 1);
}

static struct record *add_record(struct order *order, const struct record *header)
{
    if (order->relay->next > order->relay->full)
        relay_flush(order->relay);
    struct record *record = order->relay->next;
    *record = *header;
    order->relay->next = record_after(record);
    return record;
}

static void add_notice(struct order *order, int type, uint32_t target, uint64_t argument)
{
    struct record notice = {
        .time = order->now, .target = target, .p = NO_P, .type = type, .count = 1};
    add_record(order, &notice)->args[0] = argument;
}

static uint32_t thread_index(struct order *order, uint64_t id)
{
    if (!idmap_get(&order->thread_indexes, id)) {
        g_array_append_val(order->thread_ids, id);
        idmap_put(&order->thread_indexes, id, order->thread_ids->len);
    }
    return idmap_get(&order->thread_indexes, id) - 1;
}

static void enter_batch(const struct order *order, struct cursor *cursor, const struct batch *batch)
{
    const struct generation *generation = order->generation;
    cursor->batch = batch;
    cursor->at = (batch->extra ? generation->extras->data : generation->bytes) + batch->offset;
    cursor->end = cursor->at + batch->size;
    cursor->time = trace_time(order, batch->ticks);
}

/* Gives up on the rest of a thread's events. */
static void abandon(struct order *order, struct cursor *cursor)
{
    order->is_broken = true;
    order->faults->dropped_bytes += 1 + MAX(cursor->end - cursor->at, 0);
    while (cursor->batch != cursor->last_batch)
        order->faults->dropped_bytes += (++cursor->batch)->size;
}

/* Reads the code and the time of the thread's next event. False if it has no more. */
static inline bool peek(struct order *order, struct cursor *cursor, const uint8_t *at)
{
    while (G_UNLIKELY(at == cursor->end)) {
        if (cursor->batch == cursor->last_batch)
            return false;
        enter_batch(order, cursor, cursor->batch + 1);
        at = cursor->at;
    }
    cursor->type = *at++;
    uint64_t ticks = decode_number(&at);
    cursor->at = at;
    cursor->time += G_LIKELY(ticks <= order->few_ticks)
                        ? (int64_t)(ticks * order->tick_scale >> SCALE_BITS)
                        : generation_ns(order->generation, ticks);
    if (G_UNLIKELY(cursor->time > MAX_TRACE_NS)) {
        abandon(order, cursor);
        return false;
    }
    return true;
}

/* A switch is a wakeup, a block or an exit, and a start. A thread that leaves with its P frees it.
 */
static void add_implied(struct order *order, const struct record *event, uint64_t thread_id)
{
    struct record implied = *event;
    uint64_t args[] = {event->args[0], event->args[1]};
    implied.flags = RECORD_IMPLIED;
    implied.time = ++order->now;
    if (event->type == EV_GO_DESTROY_SYSCALL) {
        implied.type = EV_PROC_STEAL;
        implied.g = 0;
        implied.count = 3;
        memcpy(add_record(order, &implied)->args, (uint64_t[]){implied.p, 0, thread_id},
               3 * sizeof *args);
        return;
    }
    bool blocks = event->type == EV_GO_SWITCH;
    implied.type = blocks ? EV_GO_BLOCK : EV_GO_DESTROY;
    implied.count = blocks ? 2 : 0;
    memset(add_record(order, &implied)->args, 0, sizeof args);
    implied.time = ++order->now;
    implied.type = EV_GO_START;
    implied.g = 0;
    implied.count = 2;
    memcpy(add_record(order, &implied)->args, args, sizeof args);
}

/* Each returns the end of the event, or null if it cannot happen yet. `type` and `count` are
 * constants, so that all of an event's decoding and checking sits behind one jump. */
__attribute__((always_inline)) static inline const uint8_t *
try_event(struct order *order, const struct cursor *cursor, int type, int count)
{
    struct ordered_thread *thread = cursor->thread;
    struct record *event = order->relay->next;
    bool is_extra = type >= EV_FIRST_WEFT;
    *event = (struct record){
        .time = MAX(cursor->time, order->now + !is_extra),
        .g = is_extra ? 0 : thread->g,
        .thread = cursor->thread_index,
        .p = thread->p,
        .type = type,
        .count = count,
    };
    const uint8_t *at = cursor->at;
#pragma GCC unroll 5
    for (int i = 0; i < count; i++)
        event->args[i] = decode_number(&at);
    if (G_UNLIKELY(at > cursor->end || (is_extra && !cursor->extra) ||
                   !rules_apply(&order->rules, thread, type, event)))
        return NULL;
    order->now = event->time;
    order->relay->next = (struct record *)&event->args[count];
    if (type == EV_GO_SWITCH || type == EV_GO_SWITCH_DESTROY ||
        (type == EV_GO_DESTROY_SYSCALL && event->p != NO_P))
        add_implied(order, event, thread->id);
    return at;
}

static const uint8_t *try_unlisted(struct order *order, const struct cursor *cursor)
{
    /* A later weft's event, of unknown length. Nothing depends on these. */
    if (cursor->extra)
        return cursor->end;
    const uint8_t *at = cursor->at;
    int count = decode_experimental_arguments(cursor->type);
    for (int i = 0; i < count; i++)
        decode_number(&at);
    if (count < 0 || at > cursor->end)
        return NULL;
    order->now = MAX(cursor->time, order->now + 1);
    return at;
}

__attribute__((always_inline)) static inline const uint8_t *try_next(struct order *order,
                                                                     const struct cursor *cursor)
{
#define AS_CASE(name, code, ...) \
    case code:                   \
        return try_event(order, cursor, code, EVENT_ARGUMENT_COUNT(__VA_ARGS__));
    switch (cursor->type) {
        TRACE_EVENTS(AS_CASE)
    default:
        return try_unlisted(order, cursor);
    }
#undef AS_CASE
}

/* Adds the CPU samples from before `time`, and returns the time of the next. */
static int64_t add_samples(struct order *order, int64_t time)
{
    const GArray *samples = order->generation->samples;
    for (; order->next_sample < samples->len; order->next_sample++) {
        const struct cpu_sample *sample =
            &g_array_index(samples, struct cpu_sample, order->next_sample);
        int64_t taken = trace_time(order, sample->ticks);
        if (taken > MAX_TRACE_NS)
            break;
        if (taken >= time)
            return taken;
        order->now = MAX(taken, order->now + 1);
        struct record record = {
            .time = order->now,
            .g = idmap_get(&order->rules.slots, sample->g),
            .thread = thread_index(order, sample->thread),
            .p = sample->p < MAX_PROCS ? (int16_t)sample->p : NO_P,
            .type = EV_CPU_SAMPLE,
            .count = 1,
        };
        add_record(order, &record)->args[0] = sample->stack;
    }
    return INT64_MAX;
}

/* Runs the cursors until all have ended or none can move. */
static void merge(struct order *order, struct turns *turns)
{
    struct relay *relay = order->relay;
    int64_t sample_time = add_samples(order, INT64_MIN);
    int64_t retries = FREE_RETRIES + RETRIES_PER_BYTE * (int64_t)order->generation->size;
    struct turn *turn = turns->first;
    for (struct cursor *cursor; (cursor = turns_reach(turns, turn));) {
        if (G_UNLIKELY(sample_time < turns->first->time))
            sample_time = add_samples(order, turns->first->time);
        if (G_UNLIKELY(relay->next > relay->full))
            relay_flush(relay);
        __builtin_prefetch((char *)relay->next + PREFETCH_BYTES, 1);
        const uint8_t *after = try_next(order, cursor);
        if (G_UNLIKELY(!after)) {
            turn++;
            if (--retries < 0)
                break;
            continue;
        }
        if (G_LIKELY(peek(order, cursor, after)))
            turns_postpone(turns, turn, cursor->time);
        else
            turns_remove(turns, turn);
        turn = turns->first;
    }
}

static int compare_batches(const void *a, const void *b)
{
    const struct batch *x = a, *y = b;
    if (x->extra != y->extra)
        return x->extra - y->extra;
    return COMPARE(x->thread, y->thread);
}

/* Of two that tie, the one that comes first in the file. */
static int compare_turns(const void *a, const void *b)
{
    const struct turn *x = a, *y = b;
    if (x->time != y->time)
        return x->time > y->time ? 1 : -1;
    if (x->cursor->extra != y->cursor->extra)
        return x->cursor->extra - y->cursor->extra;
    return COMPARE(x->cursor->at, y->cursor->at);
}

/* One for each thread's events, and one for its extra events. GLib's sort is stable. */
static GArray *make_cursors(struct order *order)
{
    GArray *batches = order->generation->batches;
    GArray *cursors = g_array_new(false, false, sizeof(struct cursor));
    g_array_sort(batches, compare_batches);
    for (guint first = 0, next; first < batches->len; first = next) {
        const struct batch *batch = &g_array_index(batches, struct batch, first);
        for (next = first + 1; next < batches->len; next++)
            if (compare_batches(batch, &g_array_index(batches, struct batch, next)) != 0)
                break;
        struct cursor cursor = {
            .thread = rules_thread(&order->rules, batch->thread),
            .thread_index = thread_index(order, batch->thread),
            .extra = batch->extra,
            .last_batch = batch + (next - first - 1),
        };
        enter_batch(order, &cursor, batch);
        if (peek(order, &cursor, cursor.at))
            g_array_append_val(cursors, cursor);
    }
    return cursors;
}

static void announce(struct order *order, const struct loader *loader)
{
    const struct generation *generation = order->generation;
    for (guint i = 0; i < generation->samples->len; i++)
        thread_index(order, g_array_index(generation->samples, struct cpu_sample, i).thread);
    struct generation_news *news = g_new(struct generation_news, 1);
    *news = (struct generation_news){
        .strings = g_byte_array_ref(generation->strings),
        .stacks = g_byte_array_ref(generation->stacks),
        .threads = g_array_ref(order->thread_ids),
        .follows_gap = order->after_gap,
        .follows_skip = order->after_skip,
        .lost_events = generation->lost_events,
        .flags = generation->flags,
        .file_bytes = unpack_state(loader->unpacker)->file_bytes,
    };
    if (generation->wall_clock_ns)
        news->wall_clock_ns =
            (int64_t)generation->wall_clock_ns - trace_time(order, generation->clock_ticks);
    add_notice(order, RECORD_GENERATION, 0, (uintptr_t)news);
}

/* Every live goroutine states its status in every generation. */
static void drop_vanished(struct order *order)
{
    struct rules *rules = &order->rules;
    for (uint32_t slot = 1; slot < rules->slot_count; slot++) {
        const struct sequence *sequence = &rules->gs[slot].sequence;
        if (sequence->status && sequence->epoch != rules->epoch) {
            rules_remove_goroutine(rules, slot);
            add_notice(order, RECORD_VANISHED, slot, 0);
        }
    }
}

static void merge_cursors(struct order *order, GArray *cursors)
{
    struct turn *sorted = g_new(struct turn, cursors->len + 1);
    for (guint i = 0; i < cursors->len; i++) {
        struct cursor *cursor = &g_array_index(cursors, struct cursor, i);
        sorted[i] = (struct turn){cursor->time, cursor};
    }
    qsort(sorted, cursors->len, sizeof *sorted, compare_turns);
    struct turns turns;
    turns_init(&turns, sorted, cursors->len);
    merge(order, &turns);
    for (struct turn *stuck = turns.first; turns_reach(&turns, stuck); stuck++)
        abandon(order, stuck->cursor);
    turns_clear(&turns);
    if (!order->is_broken)
        add_samples(order, INT64_MAX);
}

/* Returns the time at which it begins. */
static int64_t begin_generation(struct order *order)
{
    const struct generation *generation = order->generation;
    rules_begin_generation(&order->rules, order->rules.epoch == 0 || order->after_gap);
    order->tick_scale = (uint64_t)ldexp(generation->tick_ns, SCALE_BITS);
    order->few_ticks = UINT64_MAX / (order->tick_scale + 1);
    order->is_broken = false;
    order->next_sample = 0;
    order->thread_ids = g_array_new(false, false, sizeof(uint64_t));
    int64_t began = trace_time(order, generation->first_ticks);
    return order->now = MAX(order->now + 1, began > MAX_TRACE_NS ? 0 : began);
}

static void note_gap(struct order *order, int64_t since, bool is_fault)
{
    add_notice(order, RECORD_GAP, 0, since);
    order->after_gap = true;
    if (is_fault && !order->faults->first_unsound)
        order->faults->first_unsound = order->generation->number;
}

static void order_generation(struct order *order, const struct loader *loader)
{
    const struct generation *generation = order->generation;
    /* A bridge's events are made up, for Go's parser. To us it is the gap that it covers. */
    bool is_bridge = generation->flags & CONTAINER_BRIDGE;
    bool follows_hole = order->rules.epoch && generation->number != order->last_number + 1;
    if (!order->after_gap && (is_bridge || follows_hole)) {
        order->faults->damaged |= !is_bridge;
        note_gap(order, MAX(order->now, 0), !is_bridge);
    }
    order->looks_left += LOOKS_PER_BYTE * (int64_t)generation->own_size;
    if (order->after_gap && (order->looks_left -= order->rules.slot_count) < 0)
        order->faults->past_limit = "too many gaps for its number of goroutines";
    int64_t began = begin_generation(order);
    g_autoptr(GArray) cursors = make_cursors(order);
    announce(order, loader);
    if (cursors->len > MAX_THREADS)
        order->faults->past_limit = "more than 65,536 threads in a generation";
    else if (!is_bridge)
        merge_cursors(order, cursors);

    /* Nothing says since when a thread's events are missing, so what is open may have ended at any
     * time in this generation. */
    if (order->is_broken || !(generation->whole || generation->has_tables)) {
        order->faults->damaged |= generation->whole;
        note_gap(order, began, true);
    } else if (order->after_gap && !is_bridge) {
        drop_vanished(order);
        order->after_gap = false;
    }
    order->after_skip = false;
    order->last_number = generation->number;
    g_array_unref(order->thread_ids);
    idmap_clear(&order->thread_indexes);
}

void order_trace(struct loader *loader, struct relay *relay, struct window window, bool skip_ahead)
{
    g_autofree struct order *order = g_new0(struct order, 1);
    struct generation current = {0}, ahead = {0};
    order->relay = relay;
    order->faults = loader->faults;
    order->generation = &current;
    order->now = -1;
    order->looks_left = FREE_LOOKS;
    rules_init(&order->rules);

    bool more = loader_next(loader, &current);
    order->origin = generation_ns(&current, current.first_ticks);
    skip_ahead &= window.from > LEAD_IN_NS;
    while (more && order->now <= window.to && !loader->faults->past_limit) {
        /* Only the next generation's start tells where this one ends. */
        bool looked_ahead = skip_ahead && loader_next(loader, &ahead);
        skip_ahead = looked_ahead && generation_ns(&ahead, ahead.first_ticks) - order->origin <=
                                         window.from - LEAD_IN_NS;
        if (skip_ahead)
            order->after_skip = true;
        else
            order_generation(order, loader);
        if (looked_ahead) {
            struct generation spare = current;
            current = ahead;
            ahead = spare;
        } else if (order->now <= window.to) {
            more = loader_next(loader, &current);
        }
    }
    loader->faults->read_to_end = !more;
    generation_clear(&current);
    generation_clear(&ahead);
    rules_clear(&order->rules);
}
