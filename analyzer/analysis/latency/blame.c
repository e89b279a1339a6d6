#include "analyzer/analysis/latency/blame.h"

#include "analyzer/base/units.h"

enum {
    MOST_STEPS = 8000, /* past these waits are not followed, and past four times as many all ends */
    HINTED_PROCS = 16,
    MOST_DEPTH = 500,
    SAMPLES_PER_CASE = 32, /* of the Ps, were it all one wait for them */
    SAMPLE_GAP_NS = 50 * MICROSECOND,
    IDLE_GAP_NS = 100 * MICROSECOND,
    RECENT_BLAMES = 24, /* that a new one may be merged with */
};

struct walk {
    const struct history *history;
    struct work_case *one;
    string_id group;       /* of the goroutine that ended the case */
    int steps, side_steps; /* along the path, and looking aside from it */
    size_t pause_hint, mark_hint, tenure_hints[HINTED_PROCS];
    unsigned turn; /* of the Ps, in sampling them */
};

/* How the walk got where it is. `own.g` is 0 while it is on the case's own goroutines. */
struct route {
    struct actor own, edge;
    int depth;
};

const char *cause_name(enum cause cause)
{
#define AS_NAME(name, text) text,
    return (const char *[]){CAUSES(AS_NAME)}[cause];
#undef AS_NAME
}

static bool same_actor(struct actor a, struct actor b)
{
    return a.group == b.group && a.stack == b.stack && a.doing == b.doing;
}

/* A goroutine that is slow in its own right makes the wait for it the cause. One that is held up
 * by the runtime, or by the world outside, passes that on. But a lock's waker may have held it for
 * only a moment, so less is passed on through a lock. */
static enum cause cause_through(struct actor edge, enum cause cause)
{
    bool by_runtime = cause == CAUSE_ASSIST || cause == CAUSE_MARKING || cause == CAUSE_PAUSE ||
                      cause == CAUSE_CPU_HOG;
    if (!edge.g || by_runtime)
        return cause;
    if (edge.doing == DOING_LOCK)
        return CAUSE_LOCK;
    bool by_outside = cause == CAUSE_NETWORK || cause == CAUSE_SYSCALL;
    if (cause == CAUSE_TOO_FEW_PROCS ||
        ((by_outside || cause == CAUSE_HOST) && edge.doing == DOING_RECEIVE))
        return cause;
    return CAUSE_CHANNEL;
}

static void charge(struct walk *walk, const struct route *route, struct actor actor,
                   struct actor holder, enum cause cause, int64_t begin, int64_t end)
{
    if (begin >= end)
        return;
    int64_t mark_ns =
        walk->one->mark_ns
            ? periods_overlap(&walk->history->marks, (struct period){begin, end}, &walk->mark_hint)
            : 0;
    struct blame blame = {end - begin, mark_ns, .own = actor, .holder = holder,
                          .edge = route->edge};
    blame.cause = cause_through(route->edge, cause);
    if (route->own.g) {
        blame.own = route->own;
        blame.last = actor;
    }
    GArray *blames = walk->one->blames;
    for (guint i = blames->len; i > 0 && blames->len - i < RECENT_BLAMES; i--) {
        struct blame *old = &g_array_index(blames, struct blame, i - 1);
        if (old->cause == blame.cause && same_actor(old->own, blame.own) &&
            same_actor(old->last, blame.last) && same_actor(old->holder, blame.holder) &&
            same_actor(old->edge, blame.edge)) {
            old->ns += blame.ns;
            old->mark_ns += blame.mark_ns;
            return;
        }
    }
    g_array_append_val(blames, blame);
}

/* A hog runs in long bursts by habit, and not because the host once set its thread aside. Work like
 * the case's own is only load, unless a few odd ones among it go on and on. */
static bool is_hog(const struct walk *walk, string_id group)
{
    const GArray *all = walk->history->habits;
    const struct habits *habits =
        group < all->len ? &g_array_index(all, struct habits, group) : NULL;
    return habits && habits->long_ns > habits->running_ns / 2 &&
           (group != walk->group || (habits->long_bursts < habits->bursts / 10 &&
                                     habits->lasting_bursts * 2 >= habits->long_bursts));
}

static enum cause cause_of_tenure(const struct walk *walk, const struct tenure *tenure)
{
    if (tenure->doing == DOING_ASSIST)
        return CAUSE_ASSIST;
    if (tenure->doing == DOING_MARK)
        return CAUSE_MARKING;
    int64_t ns = MIN(tenure->time.end, walk->history->trace->now) - tenure->time.begin;
    if (tenure->doing == DOING_SYSCALL)
        return ns > IDLE_GAP_NS ? CAUSE_SYSCALL : CAUSE_TOO_FEW_PROCS;
    return tenure->in_long_burst && is_hog(walk, tenure->group) ? CAUSE_CPU_HOG
                                                                : CAUSE_TOO_FEW_PROCS;
}

/* What held `p` at `time`, or null if it was free. */
static const struct tenure *tenure_at(struct walk *walk, int p, int64_t time)
{
    const struct periods *tenures = &walk->history->procs[p].tenures;
    size_t *hint = &walk->tenure_hints[p % HINTED_PROCS];
    size_t index = *hint = periods_after(tenures, time, *hint ? *hint : tenures->limit);
    if (index == tenures->limit)
        return NULL;
    const struct tenure *next = periods_at(tenures, index);
    int64_t gap_begin = index > tenures->first ? period_at(tenures, index - 1).end : -IDLE_GAP_NS;
    return next->time.begin > time && next->time.begin - gap_begin > IDLE_GAP_NS ? NULL : next;
}

static void charge_ready(struct walk *walk, const struct route *route, struct actor actor,
                         int64_t begin, int64_t end)
{
    const struct history *history = walk->history;
    int procs = CLAMP(history->trace->procs, 1, MAX_PROCS);
    if (begin < history->kept_from) {
        charge(walk, route, actor, (struct actor){0}, CAUSE_UNKNOWN, begin,
               MIN(end, history->kept_from));
        begin = MIN(end, history->kept_from);
    }
    int64_t samples = 1 + (end - begin) / MAX(case_ns(walk->one) / SAMPLES_PER_CASE, SAMPLE_GAP_NS);
    for (int64_t i = 0, from = begin, to; i < samples; i++, from = to) {
        to = i + 1 == samples ? end : from + (end - begin) / samples;
        const struct tenure *tenure =
            tenure_at(walk, (int)(walk->turn++ % procs), from + (to - from) / 2);
        struct actor holder = {0};
        if (tenure && tenure->g != actor.g)
            holder = (struct actor){tenure->g, tenure->group, tenure->stack, tenure->doing};
        enum cause cause = holder.g ? cause_of_tenure(walk, tenure) : CAUSE_HOST;
        if (cause == CAUSE_TOO_FEW_PROCS)
            holder = (struct actor){holder.g, holder.group, 0, DOING_RUN};
        if (cause == CAUSE_MARKING)
            holder.stack = 0;
        charge(walk, route, actor, holder, cause, from, to);
    }
    walk->steps += (int)samples;
}

static void charge_unpaused(struct walk *walk, const struct route *route, struct actor actor,
                            int64_t begin, int64_t end)
{
    static const uint8_t causes[DOINGS] = {
        [DOING_UNKNOWN] = CAUSE_UNKNOWN, [DOING_RUN] = CAUSE_RUNNING,
        [DOING_ASSIST] = CAUSE_ASSIST,   [DOING_GC_WAIT] = CAUSE_MARKING,
        [DOING_LOCK] = CAUSE_LOCK,       [DOING_SEND] = CAUSE_CHANNEL,
        [DOING_RECEIVE] = CAUSE_CHANNEL, [DOING_JOIN] = CAUSE_UNKNOWN,
        [DOING_NETWORK] = CAUSE_NETWORK, [DOING_SYSCALL] = CAUSE_SYSCALL,
        [DOING_SLEEP] = CAUSE_SLEEP,
    };
    if (begin >= end)
        return;
    if (actor.doing == DOING_READY)
        charge_ready(walk, route, actor, begin, end);
    else
        charge(walk, route, actor, (struct actor){0}, causes[actor.doing], begin, end);
}

/* A pause costs a goroutine only the time in which it could otherwise have run. */
static void charge_step(struct walk *walk, const struct route *route, struct actor actor,
                        int64_t begin, int64_t end)
{
    const struct periods *pauses = &walk->history->pauses;
    bool could_run = actor.doing >= DOING_RUN && actor.doing <= DOING_GC_WAIT;
    if (could_run)
        walk->pause_hint = periods_after(pauses, begin, walk->pause_hint);
    for (size_t i = walk->pause_hint; could_run && i < pauses->limit; i++) {
        const struct pause *pause = periods_at(pauses, i);
        if (pause->time.begin >= end)
            break;
        int64_t from = MAX(begin, pause->time.begin), to = MIN(end, pause->time.end);
        charge_unpaused(walk, route, actor, begin, from);
        struct actor holder = {0}, paused = {actor.g, actor.group, 0, DOING_PAUSE};
        if (pause->holder)
            holder =
                (struct actor){pause->holder, pause->holder_group, pause->holder_stack, DOING_RUN};
        charge(walk, route, paused, holder, CAUSE_PAUSE, from, to);
        begin = to;
    }
    charge_unpaused(walk, route, actor, begin, end);
}

static void walk_back(struct walk *walk, const struct route *route, step_id id, stack_id seen_at,
                      int64_t begin, int64_t end);

/* Whether `step` belongs to a goroutine that `parent` made to do the work that it now waits for. */
static bool works_for(struct walk *walk, const struct step *step, uint64_t parent)
{
    enum { MOST_STEPS_BACK = 64 };
    uint64_t g = step->g;
    int back = 0;
    for (; step && step->g == g && step->begin >= walk->one->begin && back < MOST_STEPS_BACK;
         back++)
        step = history_step(walk->history, step->previous);
    walk->side_steps += back;
    return step && step->g == parent;
}

static void follow(struct walk *walk, const struct route *route, struct actor waiter,
                   const struct step *wait, int64_t begin, int64_t end)
{
    const struct step *waker = history_step(walk->history, wait->waker);
    if (!waker || route->depth >= MOST_DEPTH || walk->steps >= MOST_STEPS) {
        charge_step(walk, route, waiter, begin, end);
        return;
    }
    struct route next = {route->own.g ? route->own : waiter, route->edge, route->depth + 1};
    bool delegated = waiter.doing == DOING_JOIN ||
                     (waiter.doing == DOING_RECEIVE && works_for(walk, waker, waiter.g));
    bool gives_way =
        !route->edge.g || (route->edge.doing == DOING_RECEIVE && waiter.doing != DOING_RECEIVE);
    if (!delegated && gives_way)
        next.edge = waiter;
    walk_back(walk, &next, wait->waker, wait->waker_stack, begin, end);
}

/* `seen_at` is where the goroutine stood at `end`: the best clue to where it had been running. */
static void walk_back(struct walk *walk, const struct route *route, step_id id, stack_id seen_at,
                      int64_t begin, int64_t end)
{
    struct actor actor = {.g = walk->one->g};
    for (const struct step *step; end > begin && (step = history_step(walk->history, id));
         id = step->previous) {
        if (actor.g != step->g && actor.group) {
            if (route->edge.doing == DOING_LOCK)
                break; /* its parent did not hold the lock */
            seen_at = 0;
        }
        actor = (struct actor){step->g, step->group, step->stack, step->doing};
        if (step->doing == DOING_RUN && seen_at)
            actor.stack = seen_at;
        seen_at = step->doing == DOING_RUN ? actor.stack : step->stack;
        if (++walk->steps > 4 * MOST_STEPS)
            break;
        if (step->begin >= end)
            continue;
        int64_t from = MAX(begin, step->begin);
        if (step->waker && step->doing >= DOING_LOCK)
            follow(walk, route, actor, step, from, end);
        else
            charge_step(walk, route, actor, from, end);
        end = from;
    }
    actor = (struct actor){.g = actor.g, .group = actor.group};
    charge(walk, route, actor, (struct actor){0}, CAUSE_UNKNOWN, begin, end);
}

int blame_case(const struct history *history, struct work_case *one)
{
    const struct step *last = history_step(history, one->last);
    struct walk walk = {history, one, last ? last->group : 0, .turn = one->draw};
    one->blames = g_array_new(false, false, sizeof(struct blame));
    one->mark_ns =
        periods_overlap(&history->marks, (struct period){one->begin, one->end}, &walk.mark_hint);

    int64_t started = CLAMP(one->queued_until, one->begin, one->end);
    struct actor queued = {one->g, walk.group, one->queued_at, DOING_SEND};
    walk_back(&walk, &(struct route){0}, one->last, 0, started, one->end);
    walk_back(&walk, &(struct route){queued, queued, 1}, one->last, 0, one->begin, started);
    return walk.steps + walk.side_steps;
}
