/* Turns ordered events into goroutines' intervals. This is the loop that every event goes through.
 */
#include <string.h>

#include "analyzer/base/large.h"
#include "analyzer/model/pass.h"
#include "analyzer/model/reasons.h"

/* The records were written on another core, and are read once. */
enum { PREFETCH_BYTES = 1024 };

/* With more goroutines than the nearest cache holds, each is fetched a few records early. */
enum { CACHED_LIVES = 128, RECORDS_AHEAD = 12, CACHE_LINE = 64 };

enum { MOST_SLAB_LIVES = 1 << 16 };

static const enum g_state state_of_status[] = {
    [WIRE_G_RUNNABLE] = G_RUNNABLE,
    [WIRE_G_RUNNING] = G_RUNNING,
    [WIRE_G_SYSCALL] = G_SYSCALL,
    [WIRE_G_WAITING] = G_WAITING,
};

static struct meaning learn_meaning(struct pass *pass, string_id id)
{
    const char *text = symbols_string(pass->trace->symbols, id);
    g_array_set_size(pass->meanings, MAX(pass->meanings->len, id + 1));
    return g_array_index(pass->meanings, struct meaning, id) =
               (struct meaning){true, is_system_function(text), why_from_reason(text)};
}

static inline struct meaning meaning_of(struct pass *pass, string_id id)
{
    const struct meaning *meanings = (void *)pass->meanings->data;
    return id < pass->meanings->len && meanings[id].is_known ? meanings[id]
                                                             : learn_meaning(pass, id);
}

/* The root of any of its stacks is its start function, unless the stack was too deep to keep. */
static void learn_group(struct pass *pass, struct goroutine *g, stack_id id)
{
    const struct symbols *symbols = pass->trace->symbols;
    struct stack stack = symbols_stack(symbols, id);
    if (stack.depth == 0 || stack.depth >= WIRE_MAX_FRAMES)
        return;
    g->group = symbols_frame(symbols, stack.frames[stack.depth - 1])->function;
    g->system = meaning_of(pass, g->group).is_system;
}

static inline stack_id interval_stack(struct pass *pass, uint64_t id)
{
    return pass->is_twin ? 0 : tables_stack(&pass->tables, id);
}

static inline stack_id own_stack(struct pass *pass, struct life *life, uint64_t id)
{
    if (G_UNLIKELY(life && !life->g.group))
        learn_group(pass, &life->g, tables_stack(&pass->tables, id));
    return interval_stack(pass, id);
}

/* The goroutine's interval as it would be if it ended now. While one is open, its overlaps hold the
 * clocks' readings at its beginning. Copied by field: a wide load of narrow, recent stores stalls.
 */
static inline struct interval closed_interval(const struct pass *pass, const struct life *life)
{
    const struct interval *open = &life->g.current;
    return (struct interval){
        .g = &life->g,
        .begin = open->begin,
        .end = pass->trace->now,
        .since = open->since,
        .mark_ns = pass_mark_ns(pass) - open->mark_ns,
        .pause_ns = pass_pause_ns(pass) - open->pause_ns,
        .waker = open->waker,
        .waker_stack = open->waker_stack,
        .waker_slot = open->waker_slot,
        .stack = open->stack,
        .reason = open->reason,
        .p = open->p,
        .state = open->state,
        .why = open->why,
        .guessed = open->guessed,
        .partial_begin = open->partial_begin,
    };
}

static inline void tell_interval(const struct pass *pass, const struct interval *interval)
{
    for (struct subscriber **s = pass->audience.intervals[interval->state]; *s; s++)
        (*s)->interval((*s)->self, interval);
}

/* How an interval begins. Unlike a whole interval, it fits in registers. */
struct start {
    enum g_state state;
    enum why why;
    string_id reason;
    stack_id stack, waker_stack;
    uint64_t waker;
    uint32_t waker_slot;
    int32_t p;
};

static inline void open_interval(struct pass *pass, struct life *life, struct start next)
{
    struct interval *current = &life->g.current;
    current->begin = current->since = pass->trace->now;
    current->mark_ns = pass_mark_ns(pass);
    current->pause_ns = pass_pause_ns(pass);
    current->waker = next.waker;
    current->waker_stack = next.waker_stack;
    current->waker_slot = next.waker_slot;
    current->stack = next.stack;
    current->reason = next.reason;
    current->p = next.p;
    current->state = next.state;
    current->why = next.why;
    current->guessed = current->partial_begin = false;
}

/* Ends the goroutine's interval, which is in the state `from`, and begins `next`. */
__attribute__((always_inline)) static inline void change(struct pass *pass, struct life *life,
                                                         enum g_state from, struct start next)
{
    if (*pass->audience.intervals[from]) {
        struct interval ended = closed_interval(pass, life);
        if (from == G_WAITING) {
            ended.waker = next.waker;
            ended.waker_stack = next.waker_stack;
            ended.waker_slot = next.waker_slot;
        }
        open_interval(pass, life, next);
        tell_interval(pass, &ended);
    } else {
        open_interval(pass, life, next);
    }
    if (G_UNLIKELY(life->outer_task))
        spans_update_task(pass, life);
}

static void tell_begin(const struct pass *pass, const struct life *life)
{
    for (struct subscriber **s = pass->audience.goroutines; *s; s++)
        if ((*s)->goroutine_begin)
            (*s)->goroutine_begin((*s)->self, &life->g);
}

static void tell_end(const struct pass *pass, const struct life *life)
{
    for (struct subscriber **s = pass->audience.goroutines; *s; s++)
        if ((*s)->goroutine_end)
            (*s)->goroutine_end((*s)->self, &life->g);
}

static void add_slab(struct pass *pass)
{
    size_t count = MIN(pass->lives->len, MOST_SLAB_LIVES);
    char *slab = large_new(count, pass->life_bytes);
    g_ptr_array_add(pass->slabs, slab);
    for (size_t i = 0; i < count; i++)
        g_ptr_array_add(pass->lives, slab + i * pass->life_bytes);
}

static struct life *add_life(struct pass *pass, uint32_t slot, uint64_t id)
{
    while (slot >= pass->lives->len)
        add_slab(pass);
    struct life *life = pass_life(pass, slot);
    struct span *assist = life->assist;
    GArray *regions = life->regions;
    memset(life, 0, pass->life_bytes);
    life->assist = assist;
    life->regions = regions;
    life->is_live = true;
    life->g.id = id;
    life->g.current.g = &life->g;
    life->g.slot = slot;
    life->g.born = pass->trace->now;
    if (pass->keeps_slots)
        idmap_put(&pass->slots, id, slot);
    pass->trace->alive++;
    return life;
}

static void create(struct pass *pass, const struct record *event, struct start first)
{
    struct life *parent = pass_life(pass, event->g);
    struct life *life = add_life(pass, event->target, event->args[0]);
    if (first.state != G_SYSCALL) {
        first.stack = own_stack(pass, life, event->args[1]);
        life->g.creation_stack = own_stack(pass, parent, event->args[2]);
    }
    if (parent) {
        life->g.parent = parent->g.id;
        life->g.parent_slot = event->g;
        life->g.task = life->outer_task = parent->g.task;
        life->g.task_name = parent->g.task_name;
    }
    if (first.state == G_RUNNABLE) {
        first.waker = life->g.parent;
        first.waker_slot = life->g.parent_slot;
        first.waker_stack = life->g.creation_stack;
    }
    first.p = event->p;
    open_interval(pass, life, first);
    tell_begin(pass, life);
}

static void destroy(struct pass *pass, struct life *life)
{
    struct interval *current = &life->g.current;
    spans_cut_goroutine(pass, life, pass->trace->now);
    pass->trace->alive--;
    change(pass, life, current->state, (struct start){.state = G_GONE, .p = NO_P});
    tell_end(pass, life);
    idmap_take(&pass->slots, life->g.id);
    life->is_live = false;
}

/* Ends its interval and its life as far as subscribers are concerned, leaving `current` as it is.
 */
static void cut_life(struct pass *pass, const struct life *life)
{
    struct interval ended = closed_interval(pass, life);
    ended.partial_end = true;
    tell_interval(pass, &ended);
    tell_end(pass, life);
}

static void backdate(const struct pass *pass, struct life *life)
{
    struct interval *current = &life->g.current;
    life->g.preexisting = current->partial_begin = true;
    life->g.born = current->begin = pass->dawn;
    current->since = pass->skipped_ahead ? pass->dawn : MAX(current->since, pass->dawn);
    current->mark_ns = pass->mark_ns_at_dawn;
    current->pause_ns = pass->pause_ns_at_dawn;
}

static void guess_why(struct pass *pass, struct interval *interval, uint64_t stack)
{
    if (interval->state == G_WAITING && interval->why == WHY_UNKNOWN) {
        interval->why = why_from_stack(pass->trace->symbols, tables_stack(&pass->tables, stack));
        interval->guessed = interval->why != WHY_UNKNOWN;
    }
}

static void restate(struct pass *pass, const struct record *event)
{
    bool is_new = event->flags & RECORD_FIRST_SIGHT;
    struct life *life =
        is_new ? add_life(pass, event->target, event->args[0]) : pass_life(pass, event->target);
    struct interval *current = &life->g.current;
    struct start stated = {.state = state_of_status[event->args[2]], .p = event->p};
    if (is_new) {
        open_interval(pass, life, stated);
    } else if (current->state != stated.state) {
        change(pass, life, current->state, stated);
        current->partial_begin = true;
    }
    if (event->type == EV_GO_STATUS_STACK && !current->stack) {
        current->stack = own_stack(pass, life, event->args[3]);
        guess_why(pass, current, event->args[3]);
    }
    if (is_new) {
        backdate(pass, life);
        tell_begin(pass, life);
    }
}

/* A goroutine that is first mentioned after the window was in that state all through it. */
static void follow_late(struct pass *pass, const struct record *record)
{
    if (record->type == RECORD_GENERATION) {
        pass_begin_generation(pass, record);
    } else if (record->flags & RECORD_FIRST_SIGHT) {
        restate(pass, record);
        cut_life(pass, pass_life(pass, record->target));
    }
}

__attribute__((always_inline)) static inline void
wake(struct pass *pass, const struct record *event, struct life *waker, stack_id stack)
{
    struct life *life = pass_life(pass, event->target);
    change(pass, life, G_WAITING,
           (struct start){.state = G_RUNNABLE,
                          .why = WHY_WOKEN,
                          .stack = life->g.current.stack,
                          .waker = waker ? waker->g.id : 0,
                          .waker_slot = event->g,
                          .waker_stack = stack,
                          .p = event->p});
}

__attribute__((always_inline)) static inline void
stop(struct pass *pass, const struct record *event, struct life *life, enum g_state state)
{
    string_id reason = tables_string(&pass->tables, event->args[0]);
    struct start next = {.state = state,
                         .why = meaning_of(pass, reason).why,
                         .reason = reason,
                         .stack = own_stack(pass, life, event->args[1]),
                         .p = event->p};
    if (state == G_RUNNABLE && next.why != WHY_PREEMPTED && next.why != WHY_UNKNOWN)
        next.why = WHY_YIELDED;
    if (event->flags & RECORD_IMPLIED)
        next.why = WHY_COROUTINE;
    change(pass, life, G_RUNNING, next);
}

__attribute__((always_inline)) static inline void go_on(struct pass *pass,
                                                        const struct record *event,
                                                        struct life *life, enum g_state from,
                                                        enum g_state to, enum why why)
{
    change(pass, life, from,
           (struct start){.state = to, .why = why, .stack = life->g.current.stack, .p = event->p});
}

static void label(struct pass *pass, const struct record *event, struct life *life)
{
    string_id text = tables_string(&pass->tables, event->args[0]);
    enum why why = meaning_of(pass, text).why;
    if (life->g.current.state == G_RUNNING && why >= WHY_MARK_DEDICATED && why <= WHY_MARK_IDLE) {
        life->g.current.why = why;
        life->g.current.reason = text;
        life->g.system = true;
    }
}

__attribute__((always_inline)) static inline void follow(struct pass *pass,
                                                         const struct record *event)
{
    struct life *life = pass_life(pass, event->g);
    switch (event->type) {
    case EV_GO_START:
        life = pass_life(pass, event->target);
        go_on(pass, event, life, G_RUNNABLE, G_RUNNING, WHY_UNKNOWN);
        break;
    case EV_GO_BLOCK:
        stop(pass, event, life, G_WAITING);
        break;
    case EV_GO_STOP:
        stop(pass, event, life, G_RUNNABLE);
        break;
    case EV_GO_UNBLOCK:
        wake(pass, event, life, interval_stack(pass, event->args[2]));
        break;
    case EV_GO_SWITCH:
    case EV_GO_SWITCH_DESTROY:
        wake(pass, event, life, 0);
        break;
    case EV_GO_SYSCALL_BEGIN:
        change(pass, life, G_RUNNING,
               (struct start){.state = G_SYSCALL,
                              .stack = own_stack(pass, life, event->args[1]),
                              .p = event->p});
        break;
    case EV_GO_SYSCALL_END:
        go_on(pass, event, life, G_SYSCALL, G_RUNNING, WHY_UNKNOWN);
        break;
    case EV_GO_SYSCALL_END_BLOCKED:
        go_on(pass, event, life, G_SYSCALL, G_RUNNABLE, WHY_SYSCALL_RETURNED);
        break;
    case EV_GO_CREATE:
        create(pass, event, (struct start){.state = G_RUNNABLE, .why = WHY_CREATED});
        break;
    case EV_GO_CREATE_BLOCKED:
        create(pass, event, (struct start){.state = G_WAITING, .why = WHY_COROUTINE});
        break;
    case EV_GO_CREATE_SYSCALL:
        create(pass, event, (struct start){.state = G_SYSCALL});
        break;
    case EV_GO_DESTROY:
    case EV_GO_DESTROY_SYSCALL:
        destroy(pass, life);
        break;
    case EV_GO_STATUS:
    case EV_GO_STATUS_STACK:
        restate(pass, event);
        break;
    case EV_GO_LABEL:
        label(pass, event, life);
        break;
    case EV_HEAP_ALLOC:
        pass->peak_heap_bytes = MAX(pass->peak_heap_bytes, event->args[0]);
        pass->trace->heap_bytes = event->args[0];
        break;
    case EV_CPU_SAMPLE:
        tables_stack(&pass->tables, event->args[0]);
        break;
    default:
        spans_follow(pass, event);
    }
}

static void follow_notice(struct pass *pass, const struct record *record)
{
    if (record->type == RECORD_GENERATION) {
        pass_begin_generation(pass, record);
        return;
    }
    pass->trace->now = record->time;
    if (record->type == RECORD_VANISHED) {
        destroy(pass, pass_life(pass, record->target));
    } else {
        lives_lose_track(pass, (int64_t)record->args[0], false);
        spans_cut(pass, (int64_t)record->args[0]);
    }
}

/* Returns the record after `ahead`. */
static inline const struct record *fetch_target(const struct pass *pass, const struct record *ahead)
{
    const char *life =
        (void *)pass_life(pass, ahead->target < pass->lives->len ? ahead->target : 0);
    life = life ? life : (const char *)pass;
#pragma GCC unroll 4
    for (int line = 0; line < 4; line++)
        __builtin_prefetch(life + line * CACHE_LINE, 1);
    return record_after(ahead);
}

void lives_follow(struct pass *pass, const struct record *first, const struct record *end)
{
    struct trace *trace = pass->trace;
    const struct record *ahead = trace->alive > CACHED_LIVES ? first : end;
    for (int i = 0; i < RECORDS_AHEAD && ahead < end; i++)
        ahead = fetch_target(pass, ahead);
    for (const struct record *record = first; record < end; record = record_after(record)) {
        __builtin_prefetch((const char *)record + PREFETCH_BYTES, 0, 0);
        if (ahead < end)
            ahead = fetch_target(pass, ahead);
        if (G_UNLIKELY(record->time >= pass->next_edge)) {
            pass_cross_edge(pass, record->time);
            if (pass->phase == AFTER_WINDOW) {
                follow_late(pass, record);
                continue;
            }
        }
        if (G_UNLIKELY(record->type < EV_CPU_SAMPLE)) {
            follow_notice(pass, record);
            continue;
        }
        trace->now = record->time;
        trace->events += !(record->flags & RECORD_IMPLIED);
        follow(pass, record);
        if (pass->audience.wants_event[record->type])
            pass_tell_event(pass, record);
    }
}

void lives_enter_window(struct pass *pass)
{
    for (guint slot = 1; slot < pass->lives->len; slot++) {
        struct life *life = pass_life(pass, slot);
        if (life->is_live) {
            backdate(pass, life);
            tell_begin(pass, life);
        }
    }
}

void lives_leave_window(struct pass *pass)
{
    for (guint slot = 1; slot < pass->lives->len; slot++) {
        struct life *life = pass_life(pass, slot);
        if (life->is_live) {
            cut_life(pass, life);
            life->is_live = false;
        }
    }
    idmap_clear(&pass->slots);
}

void lives_lose_track(struct pass *pass, int64_t time, bool waiters_too)
{
    for (guint slot = 1; slot < pass->lives->len; slot++) {
        struct life *life = pass_life(pass, slot);
        if (!life->is_live || (life->g.current.state == G_WAITING && !waiters_too))
            continue;
        struct interval ended = closed_interval(pass, life);
        ended.end = MAX(time, ended.since);
        ended.mark_ns = MIN(ended.mark_ns, ended.end - ended.begin);
        ended.pause_ns = MIN(ended.pause_ns, ended.end - ended.begin);
        ended.partial_end = true;
        open_interval(pass, life, (struct start){.state = G_WAITING, .p = NO_P});
        life->g.current.begin = life->g.current.since = ended.end;
        life->g.current.partial_begin = true;
        tell_interval(pass, &ended);
    }
}

stack_id interval_blame(const struct interval *interval)
{
    if (interval->state != G_RUNNABLE)
        return interval->stack;
    if (interval->why == WHY_CREATED || interval->why == WHY_WOKEN)
        return interval->waker_stack;
    return interval->why == WHY_SYSCALL_RETURNED ? 0 : interval->stack;
}

const struct goroutine *lives_find(struct pass *pass, uint64_t id)
{
    for (guint slot = 1; !pass->keeps_slots && slot < pass->lives->len; slot++)
        if (pass_life(pass, slot)->is_live)
            idmap_put(&pass->slots, pass_life(pass, slot)->g.id, slot);
    pass->keeps_slots = true;
    const struct life *life = pass_life(pass, idmap_get(&pass->slots, id));
    return life ? &life->g : NULL;
}
