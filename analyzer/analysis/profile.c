#include "analyzer/analysis/profile.h"

#include <string.h>

#include "analyzer/base/idmap.h"

const char *const profile_kind_names[] = {"sched",  "sync",      "contention", "net",   "syscall",
                                          "assist", "stw",       "preempt",    "steal", "cpu",
                                          "wall",   "goroutine", NULL};

/* A goroutine older than the trace shows its group late. Until then its samples go under a
 * stand-in, which is this bit and an index into `late_groups`. */
#define STAND_IN 0x80000000u

struct builder {
    struct profile profile; /* first, so that a profile leads back to its builder */
    struct subscriber subscriber;
    const struct trace *trace;
    struct idmap indexes; /* hash of a sample's key -> its index + 1 */
    GArray *late_groups;
    struct idmap idle_stacks; /* stack -> 1 + whether a wait on a semaphore there is idling */
    struct idmap callers;     /* stack -> 1 + the same without the runtime's leaves */
    string_id whys[WHY_COUNT], states[G_STATES];
};

static bool same_key(const struct profile_sample *a, const struct profile_sample *b)
{
    return ((a->stack ^ b->stack) | (a->group ^ b->group) | (a->reason ^ b->reason) |
            (a->task ^ b->task) | (a->during_gc ^ b->during_gc)) == 0;
}

static inline void add(struct builder *builder, struct profile_sample sample)
{
    GArray *samples = builder->profile.samples;
    uint64_t hash =
        ((uint64_t)sample.group << 32 | sample.stack) +
        ((uint64_t)sample.task << 32 | sample.reason << 1 | sample.during_gc) * 0xff51afd7ed558ccd;
    for (uint64_t index; (index = idmap_get(&builder->indexes, hash)); hash += 1ull << 61 | 1) {
        struct profile_sample *known = &g_array_index(samples, struct profile_sample, index - 1);
        if (same_key(known, &sample)) {
            known->count += sample.count;
            known->amount += sample.amount;
            return;
        }
    }
    g_array_append_vals(samples, (struct profile_sample[]){sample}, 1);
    idmap_put(&builder->indexes, hash, samples->len);
}

static string_id stand_in_for(struct builder *builder, const struct goroutine *g)
{
    string_id *stand_in = goroutine_data(&builder->subscriber, g);
    if (!*stand_in) {
        *stand_in = STAND_IN | builder->late_groups->len;
        g_array_set_size(builder->late_groups, builder->late_groups->len + 1);
    }
    return *stand_in;
}

/* One occurrence, now, with the labels of `g`, which may be null. */
static inline struct profile_sample sample_of(struct builder *builder, const struct goroutine *g,
                                              stack_id stack, string_id reason, int64_t amount)
{
    return (struct profile_sample){
        .stack = stack,
        .group = !g         ? 0
                 : g->group ? g->group
                            : stand_in_for(builder, g),
        .reason = reason,
        .task = g ? g->task_name : 0,
        .during_gc = builder->trace->marking,
        .count = 1,
        .amount = amount,
    };
}

static string_id reason_of(const struct builder *builder, const struct interval *interval)
{
    enum profile_kind kind = builder->profile.kind;
    bool by_state =
        interval->state == G_RUNNABLE && (kind == PROFILE_WALL || kind == PROFILE_GOROUTINE);
    if (by_state || interval->why == WHY_UNKNOWN)
        return builder->states[interval->state];
    return interval->why == WHY_OTHER ? interval->reason : builder->whys[interval->why];
}

static inline void add_time(struct builder *builder, const struct interval *interval,
                            stack_id stack, int64_t length)
{
    struct profile_sample sample =
        sample_of(builder, interval->g, stack, reason_of(builder, interval), length);
    int64_t in_gc = MIN(interval->mark_ns, length);
    sample.during_gc = in_gc > length / 2;
    if (G_UNLIKELY(in_gc > 0 && in_gc < length)) {
        struct profile_sample lesser = sample;
        lesser.during_gc = !sample.during_gc;
        lesser.count = 0;
        lesser.amount = lesser.during_gc ? in_gc : length - in_gc;
        sample.amount -= lesser.amount;
        add(builder, lesser);
    }
    add(builder, sample);
}

static void add_delay(void *self, const struct interval *interval)
{
    add_time(self, interval, interval_blame(interval), interval->end - interval->since);
}

/* Wait groups and turns to read a socket use the same semaphores as locks do. */
static bool is_idle_stack(struct builder *builder, stack_id stack)
{
    static const char *const idlers[] = {"WaitGroup", "waitgroup", "wait_group", "errgroup",
                                         "(*FD).readLock"};
    enum { FRAMES_TO_SEE = 4 };
    if (!idmap_get(&builder->idle_stacks, stack)) {
        bool idle = false;
        for (size_t depth = 0; depth < FRAMES_TO_SEE; depth++) {
            const char *function = symbols_function(builder->profile.symbols, stack, depth);
            if (strstr(function, "Mutex).") || strstr(function, "mutex_"))
                break;
            for (size_t i = 0; i < G_N_ELEMENTS(idlers); i++)
                idle |= strstr(function, idlers[i]) != NULL;
        }
        idmap_put(&builder->idle_stacks, stack, 1 + idle);
    }
    return idmap_get(&builder->idle_stacks, stack) - 1;
}

/* A receive, a select or a condition is how a goroutine waits for work. A send that never ends is a
 * leak, or a producer that nobody needs. */
static bool is_contention(struct builder *builder, const struct interval *interval)
{
    if (interval->why == WHY_CHAN_SEND)
        return !interval->partial_end;
    return interval->why == WHY_SYNC && !is_idle_stack(builder, interval->stack);
}

static void add_selected_delay(void *self, const struct interval *interval)
{
    struct builder *builder = self;
    enum why why = interval->why;
    enum profile_kind kind = builder->profile.kind;
    bool selected = kind == PROFILE_SYNC      ? why >= WHY_CHAN_SEND && why <= WHY_COND
                    : kind == PROFILE_NET     ? why == WHY_NETWORK
                    : kind == PROFILE_PREEMPT ? why == WHY_PREEMPTED
                                              : is_contention(builder, interval);
    if (selected && !interval->guessed)
        add_delay(self, interval);
}

static stack_id caller_of(struct builder *builder, stack_id id)
{
    struct symbols *symbols = builder->profile.symbols;
    if (!idmap_get(&builder->callers, id)) {
        struct stack stack = symbols_stack(symbols, id);
        const struct frame *site = symbols_site(symbols, id);
        for (; site && symbols_frame(symbols, stack.frames[0]) != site; stack.depth--)
            stack.frames++;
        idmap_put(&builder->callers, id, 1 + symbols_intern_stack(symbols, stack));
    }
    return idmap_get(&builder->callers, id) - 1;
}

/* A trace has no stack for running time. It goes to the code that next called the runtime. */
static void add_wall_time(void *self, const struct interval *interval)
{
    stack_id stack = interval->stack, next = interval->g->current.stack;
    if (interval->state == G_RUNNING)
        stack = caller_of(self, next ? next : stack);
    add_time(self, interval, stack, interval->end - interval->begin);
}

static void add_span(void *self, const struct span *span)
{
    struct builder *builder = self;
    struct profile_sample sample = sample_of(builder, span_goroutine(builder->trace, span),
                                             span->stack, span->name, span->end - span->begin);
    sample.during_gc |= span->kind == SPAN_ASSIST || span->for_gc;
    add(builder, sample);
}

static void add_event(void *self, const struct event *event)
{
    struct builder *builder = self;
    if (event->type == EV_CPU_SAMPLE)
        add(builder, sample_of(builder, event->g, event->stack, 0, CPU_SAMPLE_NS));
    else
        add(builder, sample_of(builder, trace_goroutine(builder->trace, event->args[3]),
                               event->stack, 0, (int64_t)event->args[2]));
}

static void end_goroutine(void *self, const struct goroutine *g)
{
    struct builder *builder = self;
    const struct interval *current = &g->current;
    if (builder->profile.kind == PROFILE_GOROUTINE && current->state != G_GONE)
        add(builder, sample_of(builder, g, current->stack, reason_of(builder, current), 0));
    string_id stand_in = *(string_id *)goroutine_data(&builder->subscriber, g);
    if (stand_in)
        g_array_index(builder->late_groups, string_id, stand_in & ~STAND_IN) = g->group;
}

static string_id intern(struct symbols *symbols, const char *text)
{
    return symbols_intern_string(symbols, text, strlen(text));
}

static void finish(void *self)
{
    struct builder *builder = self;
    struct profile *profile = self;
    const struct trace *trace = builder->trace;
    g_autoptr(GArray) drafts = profile->samples;
    profile->samples = g_array_new(false, false, sizeof(struct profile_sample));
    idmap_clear(&builder->indexes);
    for (guint i = 0; i < drafts->len; i++) {
        struct profile_sample sample = g_array_index(drafts, struct profile_sample, i);
        if (sample.group & STAND_IN)
            sample.group = g_array_index(builder->late_groups, string_id, sample.group & ~STAND_IN);
        add(builder, sample);
    }
    g_array_set_size(builder->late_groups, 0);

    profile->duration_ns += trace->end - trace->begin;
    if (!profile->wall_clock_ns && trace->wall_clock_ns)
        profile->wall_clock_ns = trace->wall_clock_ns + trace->begin;
    if (!profile->program && trace->program)
        profile->program = intern(profile->symbols, trace->program);
}

static const struct subscriber subscriptions[] = {
    [PROFILE_SCHED] = {.states = BIT(G_RUNNABLE), .interval = add_delay, .skips_ahead = true},
    [PROFILE_SYNC] = {.states = BIT(G_WAITING), .interval = add_selected_delay},
    [PROFILE_CONTENTION] = {.states = BIT(G_WAITING), .interval = add_selected_delay},
    [PROFILE_NET] = {.states = BIT(G_WAITING), .interval = add_selected_delay},
    [PROFILE_SYSCALL] = {.states = BIT(G_SYSCALL), .interval = add_delay},
    [PROFILE_ASSIST] = {.spans = BIT(SPAN_ASSIST), .span_end = add_span, .skips_ahead = true},
    [PROFILE_STW] = {.spans = BIT(SPAN_PAUSE), .span_end = add_span, .skips_ahead = true},
    [PROFILE_PREEMPT] = {.states = BIT(G_RUNNABLE),
                         .interval = add_selected_delay,
                         .skips_ahead = true},
    [PROFILE_STEAL] = {.events = {[EV_STEAL] = true}, .event = add_event, .skips_ahead = true},
    [PROFILE_CPU] = {.events = {[EV_CPU_SAMPLE] = true}, .event = add_event, .skips_ahead = true},
    [PROFILE_WALL] = {.states = ALL_BITS, .interval = add_wall_time},
    [PROFILE_GOROUTINE] = {0},
};

struct profile *profile_new(enum profile_kind kind, struct symbols *symbols)
{
    struct builder *builder = g_new0(struct builder, 1);
    builder->profile.kind = kind;
    builder->profile.symbols = symbols_ref(symbols);
    builder->profile.samples = g_array_new(false, false, sizeof(struct profile_sample));
    builder->late_groups = g_array_new(false, true, sizeof(string_id));
    for (enum why why = 0; why < WHY_COUNT; why++)
        builder->whys[why] = intern(symbols, why_name(why));
    for (enum g_state state = 0; state < G_STATES; state++)
        builder->states[state] = intern(symbols, g_state_name(state));
    return &builder->profile;
}

void profile_subscribe(struct profile *profile, struct trace *trace)
{
    struct builder *builder = (struct builder *)profile;
    builder->trace = trace;
    builder->subscriber = subscriptions[profile->kind];
    builder->subscriber.self = builder;
    builder->subscriber.goroutine_bytes = sizeof(string_id);
    builder->subscriber.goroutine_end = end_goroutine;
    builder->subscriber.finish = finish;
    trace_subscribe(trace, &builder->subscriber);
}

void profile_free(struct profile *profile)
{
    struct builder *builder = (struct builder *)profile;
    if (!builder)
        return;
    idmap_clear(&builder->indexes);
    idmap_clear(&builder->idle_stacks);
    idmap_clear(&builder->callers);
    g_array_unref(builder->late_groups);
    g_array_unref(profile->samples);
    symbols_unref(profile->symbols);
    g_free(builder);
}
