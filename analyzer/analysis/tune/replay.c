#include "analyzer/analysis/tune/replay.h"

#include <math.h>

#include "analyzer/analysis/tune/marking.h"
#include "analyzer/base/units.h"

/* No two runs trigger at quite the same heap or find quite the same amount live. */
#define TRIGGER_JITTER 0.05
#define LIVE_JITTER 0.05

/* A cycle that finds the heap past its goal may go a tenth further. So however tight a limit is,
 * the program gets nearly that much done in each. */
#define LEAST_STEP_SHARE 0.08

/* The limiter lets the collector run ahead of the program by this much for each P. */
#define LIMITER_CREDIT_NS 1e9

#define TIMER_NS (PACER_FORCE_PERIOD_SECONDS * 1e9)

enum cause { CAUSE_HEAP, CAUSE_TIMER, CAUSE_PROGRAM };

struct rerun {
    const struct stretch *stretch;
    struct pacer_settings settings;
    GRand *random;
    double non_heap_scale, gap_share, crowding;
    double *figures;

    const struct point *behind; /* the last point passed */
    double end_bytes;           /* where the work ends */
    double here[TRAITS];
    enum cause cause; /* of the cycle that begins here */

    /* As the last cycle left things. */
    double marked_at_bytes, marked_at_ns, live, runway, goal, limiter_debt_ns;
    struct pacer_history cons_marks;
};

static double jitter(struct rerun *rerun, double spread)
{
    return 1 + g_rand_double_range(rerun->random, -spread, spread);
}

static double non_heap(const struct rerun *rerun, double heap)
{
    if (rerun->here[NON_HEAP_BYTES] > 0)
        return rerun->here[NON_HEAP_BYTES];
    return rerun->non_heap_scale *
           estimate_non_heap(rerun->live, heap, rerun->here[ROOT_BYTES], rerun->gap_share);
}

/* Sets the goal, and returns true if it is the limit's. */
static bool plan(struct rerun *rerun)
{
    struct pacer_heap heap = {(uint64_t)rerun->live,
                              rerun->live > 0 ? (uint64_t)rerun->here[ROOT_BYTES] : 0, 0};
    uint64_t by_gogc = pacer_gogc_goal(rerun->settings.gogc, heap);
    uint64_t goal = MIN(by_gogc, rerun->settings.limit_bytes);
    /* Memory outside the heap grows with the heap, a little, so the two settle in a few rounds. */
    for (int round = 0; rerun->settings.limit_bytes != PACER_OFF && round < 3; round++) {
        heap.non_heap_bytes = (uint64_t)non_heap(rerun, (double)goal);
        goal = pacer_goal(rerun->settings, heap);
    }
    rerun->goal = (double)MIN(goal, (uint64_t)1 << 62);
    return goal < by_gogc;
}

static double fraction_to(const struct point *from, enum trait trait, double value)
{
    double span = from[1].traits[trait] - from->traits[trait];
    if (value > from[1].traits[trait])
        return INFINITY;
    return span > 0 ? MAX(value - from->traits[trait], 0) / span : 0;
}

/* Moves on to where the next cycle begins: at the trigger, at a cycle that the program forces, or
 * when the timer runs out. False if the work ends first. */
static bool advance(struct rerun *rerun, double trigger_at_bytes)
{
    const struct point *last = rerun->stretch->points + rerun->stretch->count - 1;
    double deadline = rerun->settings.gogc == PACER_OFF ? INFINITY : rerun->marked_at_ns + TIMER_NS;
    for (; rerun->behind < last; rerun->behind++) {
        const struct point *from = rerun->behind;
        double by_heap = fraction_to(from, AT_BYTES, trigger_at_bytes);
        double part = MIN(by_heap, fraction_to(from, AT_NS, deadline));
        if (part > 1 && !from[1].forced)
            continue;
        for (int i = 0; i < TRAITS; i++)
            rerun->here[i] = from->traits[i] + MIN(part, 1) * (from[1].traits[i] - from->traits[i]);
        rerun->cause = part > 1 ? CAUSE_PROGRAM : part < by_heap ? CAUSE_TIMER : CAUSE_HEAP;
        rerun->behind += part >= 1;
        return rerun->here[AT_BYTES] <= rerun->end_bytes;
    }
    return false;
}

/* The gap between the recorded cycles around here, in one trait. */
static double local_span(const struct rerun *rerun, enum trait trait)
{
    const struct point *from =
        MIN(rerun->behind, rerun->stretch->points + rerun->stretch->count - 2);
    return from[1].traits[trait] - from->traits[trait];
}

/* How much the program allocates for each nanosecond of its own CPU time. Between cycles it may
 * also have been idle, which only a mark phase shows. */
static double bytes_per_program_ns(const struct rerun *rerun)
{
    const double *here = rerun->here;
    double procs = rerun->stretch->procs, capacity = local_span(rerun, AT_NS) * procs;
    double overall_ns = MAX(capacity - here[MARK_CPU_NS], capacity * (1 - PACER_LIMITER_SHARE));
    double marking_ns = MAX(procs * here[UNAIDED_NS] - here[MARK_CPU_NS], 0);
    return MAX(share_of(local_span(rerun, AT_BYTES), overall_ns),
               share_of(here[UNAIDED_BYTES], marking_ns));
}

/* What the pacer lets the program allocate while marking. `before` was allocated since the last. */
static double allowed_by_assists(const struct rerun *rerun, double before, bool by_limit)
{
    const double least_pace = 0.05;
    double unaided = rerun->here[UNAIDED_BYTES];
    double allowed = MAX(rerun->goal - rerun->live - before, 0) * rerun->here[OVERRUN];
    if (by_limit)
        allowed = MAX(allowed, LEAST_STEP_SHARE * rerun->goal - before);
    return CLAMP(allowed, unaided * least_pace, unaided);
}

/* The same, or more if the limiter sees the collector take over half of the CPU and turns assists
 * off. */
static double allowed_by_limiter(struct rerun *rerun, double before, double allowed)
{
    const double *here = rerun->here;
    double procs = rerun->stretch->procs, bytes_per_ns = bytes_per_program_ns(rerun);
    double cost = marking_replay(here, procs, allowed, rerun->crowding).cost_ns;
    double fair_bytes = bytes_per_ns * cost * (1 - PACER_LIMITER_SHARE) / PACER_LIMITER_SHARE;
    rerun->limiter_debt_ns += cost - share_of(before + allowed, bytes_per_ns);
    bool limited = rerun->limiter_debt_ns > LIMITER_CREDIT_NS * procs && bytes_per_ns > 0;
    rerun->limiter_debt_ns = CLAMP(rerun->limiter_debt_ns, 0, LIMITER_CREDIT_NS * procs);
    return limited ? CLAMP(fair_bytes - before, allowed, here[UNAIDED_BYTES]) : allowed;
}

static void note_heap(struct rerun *rerun, double heap)
{
    double *memory = &rerun->figures[FIGURE_MEMORY];
    *memory = MAX(*memory, heap + non_heap(rerun, heap));
}

/* Where cycles come far closer than the recorded ones, one stands for many. */
static double repeats(const struct rerun *rerun, double step_bytes)
{
    const double steps_per_point = 8;
    double fitting = rerun->cause == CAUSE_TIMER ? local_span(rerun, AT_NS) / TIMER_NS
                                                 : local_span(rerun, AT_BYTES) / step_bytes;
    return rerun->cause == CAUSE_PROGRAM ? 1 : MAX(floor(fitting / steps_per_point), 1);
}

/* The least that the program gets done in a cycle. One that allocates in large lumps may have been
 * recorded with none inside a mark phase, but back-to-back phases do not stop it. */
static double least_step(const struct rerun *rerun, bool by_limit)
{
    const double least_runway = 64 << 10;
    double rate = share_of(local_span(rerun, AT_BYTES), local_span(rerun, AT_NS));
    double meanwhile = MIN(rate * rerun->here[UNAIDED_NS], LEAST_STEP_SHARE * rerun->goal);
    return by_limit ? MAX(meanwhile, least_runway) : least_runway;
}

static void collect(struct rerun *rerun, bool by_limit)
{
    const double *here = rerun->here;
    double *figures = rerun->figures;
    double before = MAX(here[AT_BYTES] - rerun->marked_at_bytes, 0), start = rerun->live + before;
    double allocated =
        allowed_by_limiter(rerun, before, allowed_by_assists(rerun, before, by_limit));
    struct marking marking =
        marking_replay(here, rerun->stretch->procs, allocated, rerun->crowding);
    double step = MAX(before + allocated, least_step(rerun, by_limit)),
           times = repeats(rerun, step);

    figures[FIGURE_CYCLES] += times;
    by_limit &= rerun->cause == CAUSE_HEAP;
    figures[FIGURE_LIMIT_CYCLES] += times * by_limit;
    figures[FIGURE_TIGHT_CYCLES] +=
        times * (by_limit && rerun->goal < rerun->live * (1 + TIGHT_ROOM));
    figures[FIGURE_GC_CPU] += times * marking.cost_ns;
    figures[FIGURE_ASSIST_CPU] += times * marking.assist_cpu_ns;
    figures[FIGURE_PAUSE_NS] += times * here[PAUSE_NS];
    figures[FIGURE_MARK_NS] += times * marking.wall_ns;
    figures[FIGURE_PEAK_HEAP] = MAX(figures[FIGURE_PEAK_HEAP], start + allocated);
    note_heap(rerun, start + allocated);

    double reachable = MIN(here[REACHABLE_BYTES] * jitter(rerun, LIVE_JITTER), start);
    double cons_mark = pacer_remember(&rerun->cons_marks, here[CONS_MARK]);
    rerun->runway = (double)pacer_runway(cons_mark, (uint64_t)(reachable + here[ROOT_BYTES]));
    rerun->live = MIN(reachable + allocated, 0x1p60);
    rerun->marked_at_bytes = MAX(rerun->marked_at_bytes, here[AT_BYTES] - before) + times * step;
    rerun->marked_at_bytes -= times * unused_bytes(step, rerun->stretch->procs);
    rerun->marked_at_ns = here[AT_NS] + (rerun->cause == CAUSE_TIMER ? (times - 1) * TIMER_NS : 0);
}

static double bytes_to_trigger(const struct rerun *rerun)
{
    uint64_t runway = (uint64_t)MIN(rerun->runway, rerun->goal);
    return (double)pacer_trigger((uint64_t)rerun->goal, (uint64_t)rerun->live, runway) -
           rerun->live;
}

static void begin(struct rerun *rerun)
{
    const struct stretch *stretch = rerun->stretch;
    const double *last = stretch->points[stretch->count - 1].traits;
    double tail = last[AT_BYTES] - stretch->points[stretch->count - 2].traits[AT_BYTES];
    rerun->end_bytes =
        last[AT_BYTES] - (stretch->open_ended ? g_rand_double(rerun->random) * tail : 0);
    rerun->behind = stretch->points;
    memcpy(rerun->here, stretch->points->traits, sizeof rerun->here);
    rerun->marked_at_ns = rerun->here[AT_NS];
    rerun->marked_at_bytes = -stretch->first_heap_bytes;
    if (stretch->from_start)
        return;

    /* Under way already, and anywhere between two cycles. */
    const double *here = rerun->here;
    double phase = g_rand_double(rerun->random);
    rerun->live = here[REACHABLE_BYTES];
    rerun->runway = (double)pacer_runway(here[CONS_MARK], (uint64_t)rerun->live);
    plan(rerun);
    rerun->live += MIN(here[UNAIDED_BYTES], 0.3 * (rerun->goal - rerun->live));
    plan(rerun);
    bool collects = rerun->settings.gogc != PACER_OFF || rerun->settings.limit_bytes != PACER_OFF;
    rerun->marked_at_bytes = collects ? -phase * bytes_to_trigger(rerun)
                                      : MIN(rerun->live - stretch->first_heap_bytes, 0);
    rerun->marked_at_ns -= phase * TIMER_NS;
}

static void replay_stretch(struct rerun *rerun)
{
    double cycles_before = rerun->figures[FIGURE_CYCLES];
    begin(rerun);
    for (;;) {
        bool by_limit = plan(rerun);
        double distance = bytes_to_trigger(rerun) * jitter(rerun, TRIGGER_JITTER);
        distance = MIN(distance, rerun->goal - rerun->live);
        if (!advance(rerun, rerun->marked_at_bytes + distance))
            break;
        collect(rerun, by_limit);
    }
    double heap = rerun->live + MAX(rerun->end_bytes - rerun->marked_at_bytes, 0);
    note_heap(rerun, heap);
    if (rerun->figures[FIGURE_CYCLES] == cycles_before)
        rerun->figures[FIGURE_PEAK_HEAP] = MAX(rerun->figures[FIGURE_PEAK_HEAP], heap);
}

struct outcome replay(const struct workload *workload, const struct pacer_settings *settings,
                      uint32_t seed, double luck)
{
    /* Each estimate may be off by this factor either way. */
    const double non_heap_doubt = 1.15, gap_doubt = 7, crowding_doubt = 3;
    struct outcome outcome = {0};
    g_autoptr(GRand) random = g_rand_new_with_seed(seed);
    for (unsigned i = 0; i < workload->stretches->len; i++) {
        const struct stretch *stretch = &g_array_index(workload->stretches, struct stretch, i);
        const struct pacer_settings *own = &stretch->recorded->settings;
        /* A limit that was inferred with the estimate has the same error, and the two cancel. */
        bool cancels = !settings || settings->limit_bytes == own->limit_bytes;
        double lean = cancels ? 0 : 2 * luck - 1;
        replay_stretch(&(struct rerun){
            .stretch = stretch,
            .settings = settings ? *settings : *own,
            .random = random,
            .non_heap_scale = stretch->recorded->non_heap_scale * pow(non_heap_doubt, lean),
            .gap_share = USUAL_GAP_SHARE * pow(gap_doubt, lean),
            .crowding = stretch->crowding * pow(crowding_doubt, g_rand_double_range(random, -1, 1)),
            .figures = outcome.figures});
    }
    return outcome;
}
