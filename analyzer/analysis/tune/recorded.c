/* Under GOGC a goal is a fixed multiple of the live heap before it. Under a limit it stays level
 * whatever that heap. Each candidate for GOGC is tried alone and with a level cap, and scored by
 * the goals that it accounts for. Candidates come in the order in which people choose them, and
 * a later one must do clearly better: whole MiB and unknown roots let neighbours fit too. */
#include "analyzer/analysis/tune/recorded.h"

#include <math.h>

#include "analyzer/base/units.h"

enum { MOST_PAIRS = 1500 };

/* A goal, and what the cycle before it found. */
struct pair {
    double live, roots, goal;
};

struct evidence {
    struct pair pairs[MOST_PAIRS];
    unsigned count;
    bool rounded;
    double most_extra_roots;
    double root_swing; /* how far a trace's roots may differ between cycles */
};

struct fit {
    uint64_t gogc;
    double extra_roots, cap;
    unsigned explained, capped;
    unsigned refuted;         /* goals far above what this GOGC allows */
    double capped_room, room; /* above the live heap, summed over the capped goals and over all */
};

double true_bytes(const struct gc_history *history, uint64_t bytes)
{
    return (double)bytes + (history->trace ? 0 : MIB / 2);
}

bool cycle_is_paced(const struct gc_run *run, const struct gc_cycle *cycle)
{
    if (cycle->has_details)
        return cycle->trigger == GC_TRIGGER_GOGC || cycle->trigger == GC_TRIGGER_LIMIT;
    bool follows = cycle > run->cycles && cycle->line.number == cycle[-1].line.number + 1;
    int64_t wait = follows ? cycle->line.start_ns - cycle[-1].line.start_ns : 0;
    return !cycle->line.forced && wait < PACER_FORCE_PERIOD_SECONDS * SECOND;
}

/* Fitted to the goals of Go programs under known limits: see docs/gc-tuning.md. */
double estimate_non_heap(double live_bytes, double goal_bytes, double root_bytes, double gap_share)
{
    return 5 * MIB + gap_share * live_bytes + 0.03 * goal_bytes + 1.5 * root_bytes;
}

static int ascending(const void *left, const void *right)
{
    double a = *(const double *)left, b = *(const double *)right;
    return (a > b) - (a < b);
}

double median(double *values, unsigned count)
{
    qsort(values, count, sizeof *values, ascending);
    return count ? values[count / 2] : 0;
}

static void gather(const struct gc_history *history, const struct gc_run *run,
                   struct evidence *evidence)
{
    size_t stride = run->count / MOST_PAIRS + 1;
    for (size_t i = 0; i < run->count; i += stride) {
        const struct gctrace_cycle *now = &run->cycles[i].line;
        const struct gctrace_cycle *before = i ? &run->cycles[i - 1].line : NULL;
        struct pair pair = {.goal = true_bytes(history, now->goal_bytes)};
        if (!now->goal_bytes || now->goal_bytes == PACER_OFF)
            continue;
        if (before && before->number + 1 == now->number) {
            pair.live = true_bytes(history, before->live_bytes);
            pair.roots = (double)before->root_bytes;
        } else if (history->trace || now->number != 1) {
            continue;
        }
        evidence->pairs[evidence->count++] = pair;
    }
    evidence->rounded = !history->trace;
    evidence->root_swing = MIB / 8.0 + 2048.0 * (double)history->traced.most_goroutines;
    /* Globals, and a few pages of stack for each goroutine. */
    evidence->most_extra_roots =
        history->trace ? 4.0 * MIB + 8192.0 * (double)history->traced.most_goroutines : 2.0 * MIB;
}

static double gogc_goal(const struct fit *fit, const struct pair *pair)
{
    double roots = pair->live > 0 ? pair->roots + fit->extra_roots : 0;
    return (double)pacer_gogc_goal(fit->gogc,
                                   (struct pacer_heap){(uint64_t)pair->live, (uint64_t)roots, 0});
}

static double tolerance(const struct evidence *evidence, const struct fit *fit)
{
    double ratio = (double)fit->gogc / 100;
    if (fit->gogc == PACER_OFF)
        return 0;
    return evidence->rounded ? (1.05 + ratio) * MIB : ratio * evidence->root_swing;
}

static double implied_roots(const struct evidence *evidence, uint64_t gogc)
{
    double implied[MOST_PAIRS], ratio = (double)gogc / 100, sum = 0;
    unsigned count = 0;
    for (const struct pair *at = evidence->pairs; at < evidence->pairs + evidence->count; at++) {
        double roots = (at->goal - at->live) / ratio - at->live - at->roots;
        double slack = evidence->rounded ? (0.5 + 1 / ratio) * MIB : 0;
        if (at->goal > ratio * PACER_MINIMUM_HEAP + (evidence->rounded ? MIB : 0) &&
            roots >= -slack && roots <= evidence->most_extra_roots + slack)
            sum += implied[count++] = roots;
    }
    /* Rounding errors cancel in a mean, while a median of rounded figures is rounded too. */
    double roots = evidence->rounded ? share_of(sum, count) : median(implied, count);
    return CLAMP(roots, 0, evidence->most_extra_roots);
}

/* Memory outside the heap comes and goes, so the level is only roughly level. */
static bool is_at_cap(const struct pair *pair, double cap)
{
    return fabs(pair->goal - MAX(cap, pair->live)) <= 0.12 * cap + MIB;
}

static struct fit try_gogc(const struct evidence *evidence, uint64_t gogc)
{
    struct fit fit = {.gogc = gogc};
    if (gogc != PACER_OFF)
        fit.extra_roots = implied_roots(evidence, gogc);
    const struct pair *short_of_it[MOST_PAIRS];
    double goals[MOST_PAIRS];
    unsigned count = 0;
    for (const struct pair *at = evidence->pairs; at < evidence->pairs + evidence->count; at++) {
        double miss = at->goal - gogc_goal(&fit, at);
        fit.refuted += miss > 0.25 * at->goal + MIB;
        fit.room += MAX(at->goal - at->live, 0);
        if (fabs(miss) <= tolerance(evidence, &fit)) {
            fit.explained++;
        } else if (miss < 0) {
            short_of_it[count] = at;
            goals[count++] = at->goal;
        }
    }
    fit.cap = median(goals, count);
    for (unsigned i = 0; i < count; i++) {
        if (is_at_cap(short_of_it[i], fit.cap)) {
            fit.capped++;
            fit.capped_room += MAX(short_of_it[i]->goal - short_of_it[i]->live, 0);
        }
    }

    /* No limit would have let other goals stand well above it. */
    unsigned above = 0;
    for (const struct pair *at = evidence->pairs; at < evidence->pairs + evidence->count; at++)
        above += at->goal > fit.cap && !is_at_cap(at, fit.cap);
    if ((fit.capped < 2 && gogc != PACER_OFF) || above > fit.capped / 2)
        fit.capped = 0;
    return fit;
}

/* A cap is the looser explanation, so it counts for less. */
static double score(struct fit fit)
{
    return fit.explained + 0.8 * fit.capped;
}

static bool is_better(struct fit fit, struct fit best)
{
    bool simpler =
        fit.refuted <= best.refuted && (fit.refuted < best.refuted || (best.capped && !fit.capped));
    return simpler ? score(fit) >= 0.97 * score(best) && score(fit) > 0
                   : score(fit) > (fit.refuted > best.refuted ? 1.5 : 1.1) * score(best);
}

static double typical_percent(const struct evidence *evidence)
{
    double percents[MOST_PAIRS];
    unsigned count = 0;
    for (const struct pair *at = evidence->pairs; at < evidence->pairs + evidence->count; at++) {
        percents[count++] = at->live > 0 ? 100 * (at->goal - at->live) / (at->live + at->roots)
                                         : 100 * at->goal / PACER_MINIMUM_HEAP;
    }
    return MIN(median(percents, count), INT32_MAX);
}

/* Where the live heap hardly moves, any level goal is some multiple of it. Then only a value that
 * a person would type is believed. */
static bool live_heap_moves(const struct evidence *evidence)
{
    double lives[MOST_PAIRS];
    for (unsigned i = 0; i < evidence->count; i++)
        lives[i] = evidence->pairs[i].live;
    double middle = median(lives, evidence->count);
    double spread = lives[evidence->count * 3 / 4] - lives[evidence->count / 4];
    return spread > (evidence->rounded ? 3.0 * MIB : 0) + 0.01 * middle;
}

static struct fit best_fit(const struct evidence *evidence)
{
    double typical = evidence->count > 2 ? typical_percent(evidence) : 0;
    const double candidates[] = {100,
                                 200,
                                 50,
                                 400,
                                 -1,
                                 300,
                                 150,
                                 25,
                                 75,
                                 80,
                                 500,
                                 800,
                                 1000,
                                 100 * round(typical / 100),
                                 50 * round(typical / 50),
                                 10 * round(typical / 10),
                                 5 * round(typical / 5),
                                 live_heap_moves(evidence) ? round(typical) : 0};
    struct fit best = try_gogc(evidence, PACER_DEFAULT_GOGC);
    for (size_t i = 1; i < G_N_ELEMENTS(candidates); i++) {
        /* Goals that hug the live heap are those of a limit that is too low. */
        if (candidates[i] >= 0 && candidates[i] < 5)
            continue;
        struct fit fit =
            try_gogc(evidence, candidates[i] < 0 ? PACER_OFF : (uint64_t)candidates[i]);
        if (is_better(fit, best))
            best = fit;
    }
    return best;
}

uint64_t limit_for_goal(double goal_bytes, double non_heap_bytes)
{
    struct pacer_heap heap = {.non_heap_bytes = (uint64_t)MIN(non_heap_bytes, 0x1p60)};
    uint64_t low = 0, high = (uint64_t)1 << 42;
    while (low + 1 < high) {
        uint64_t middle = (low + high) / 2;
        *((double)pacer_limit_goal(middle * MIB, heap) < goal_bytes ? &low : &high) = middle;
    }
    return high * MIB;
}

/* Goals stood level at `goal`. That gives the limit or, if it is known, the memory outside the
 * heap. */
static void explain_cap(struct recorded *recorded, double goal, double live, double roots)
{
    double outside = estimate_non_heap(live, goal, roots, USUAL_GAP_SHARE);
    uint64_t *limit = &recorded->settings.limit_bytes;
    if (*limit == PACER_OFF)
        *limit = limit_for_goal(goal, outside);
    else
        recorded->non_heap_scale =
            CLAMP(((double)*limit - (double)limit_for_goal(goal, 0)) / outside, 0.05, 50);
}

/* With GOGC=off, Go's trace gives no goal even when a limit sets one. */
static void infer_from_peaks(const struct gc_history *history, const struct gc_run *run,
                             struct recorded *recorded)
{
    double peaks[MOST_PAIRS], live = 0;
    unsigned count = 0;
    for (size_t i = 0; i < run->count && count < MOST_PAIRS; i++) {
        if (cycle_is_paced(run, &run->cycles[i])) {
            peaks[count++] = true_bytes(history, run->cycles[i].line.end_bytes);
            live += (double)run->cycles[i].line.live_bytes;
        }
    }
    recorded->settings.gogc = PACER_OFF;
    recorded->limit_cycles = recorded->paced_cycles;
    if (count)
        explain_cap(recorded, median(peaks, count), live / count, 0);
}

static void infer(const struct gc_history *history, const struct gc_run *run,
                  struct recorded *recorded)
{
    struct evidence *evidence = &(struct evidence){0};
    gather(history, run, evidence);
    if (!evidence->count) {
        uint64_t goal = run->count ? run->cycles[run->count - 1].line.goal_bytes
                                   : history->traced.last_goal_bytes;
        if (goal == PACER_OFF || (!goal && history->trace))
            infer_from_peaks(history, run, recorded);
        else
            recorded->gogc_is_guess = true;
        return;
    }
    struct fit fit =
        history->stated.has_gogc ? try_gogc(evidence, recorded->settings.gogc) : best_fit(evidence);
    recorded->settings.gogc = fit.gogc;
    recorded->extra_root_bytes = fit.extra_roots;
    recorded->gogc_is_guess = fit.explained <= fit.capped / 20 && fit.gogc != PACER_OFF;
    recorded->gogc_is_guess |= fit.gogc == PACER_OFF && evidence->pairs[0].live > 0;
    recorded->fits = fit.explained + fit.capped >= 0.6 * evidence->count;
    if (!fit.capped)
        return;
    double live = 0, roots = 0, count = 0;
    for (const struct pair *at = evidence->pairs; at < evidence->pairs + evidence->count; at++) {
        if (is_at_cap(at, fit.cap))
            live += at->live, roots += at->roots + fit.extra_roots, count++;
    }
    explain_cap(recorded, fit.cap, share_of(live, count), share_of(roots, count));
    /* The cycles of a short program are mostly small early ones, which count for little. */
    recorded->limit_bound = fit.capped_room > fit.room / 2;
    recorded->limit_cycles =
        (unsigned)lround(recorded->paced_cycles * share_of(fit.capped, fit.capped + fit.explained));
}

struct recorded recorded_settings(const struct gc_history *history, const struct gc_run *run)
{
    const struct stated_settings *stated = &history->stated;
    struct recorded recorded = {
        .settings = {stated->has_gogc ? stated->settings.gogc : PACER_DEFAULT_GOGC,
                     stated->has_limit ? stated->settings.limit_bytes : PACER_OFF},
        .inferred = !stated->has_gogc || !stated->has_limit,
        .fits = true,
        .non_heap_scale = 1};
    for (const struct gc_cycle *at = run->cycles; at < run->cycles + run->count; at++) {
        recorded.paced_cycles += cycle_is_paced(run, at);
        recorded.limit_cycles += at->has_details && at->trigger == GC_TRIGGER_LIMIT;
    }
    if (recorded.inferred || !history->trace || !history->trace->is_weft)
        infer(history, run, &recorded);
    recorded.gogc_is_guess &= !stated->has_gogc;
    recorded.limit_bound |= recorded.limit_cycles > LIMIT_BOUND_SHARE * recorded.paced_cycles;
    return recorded;
}
