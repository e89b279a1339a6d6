/* Memory buys CPU at a falling rate, so the advice is the least memory that makes GC cheap enough,
 * or else the cheapest GC that the memory allows. GOGC=off is never proposed: a high GOGC under
 * the same limit does as well, and still collects if the limit is lost from the environment. */
#include "analyzer/analysis/tune/tuning.h"

#include <math.h>

#include "analyzer/base/units.h"

/* With no budget given, GC is worth tuning above the first two and cheap enough below the others.
 */
#define COSTLY_CPU_SHARE 0.02
#define COSTLY_MARK_SHARE 0.10
#define CHEAP_CPU_SHARE 0.005
#define CHEAP_MARK_SHARE 0.03

#define WORTHWHILE_SAVING 0.15
#define SAFE_ROOM 0.3 /* the least that a limit leaves above the largest live heap */

/* Of a container, what is left for memory that the runtime does not count: code, C, the kernel's.
 */
#define UNCOUNTED_SHARE 0.1
enum { LEAST_UNCOUNTED_BYTES = 16 * MIB };

/* To three digits or so, and a whole number of MiB. */
static uint64_t round_size(double bytes, double (*direction)(double))
{
    double step = MIB * exp2(MAX(floor(log2(MAX(bytes / MIB, 1))) - 6, 0));
    return (uint64_t)(direction(MIN(bytes, 0x1p60) / step) * step);
}

static uint64_t limit_within(uint64_t memory_bytes)
{
    double memory = (double)memory_bytes;
    return round_size(MAX(memory - MAX(UNCOUNTED_SHARE * memory, LEAST_UNCOUNTED_BYTES), 0), floor);
}

static uint64_t container_for(double limit)
{
    return round_size(MAX(limit / (1 - UNCOUNTED_SHARE), limit + LEAST_UNCOUNTED_BYTES) * 1.02,
                      ceil);
}

/* The limit that leaves `room` above the largest live heap. */
static double limit_leaving(const struct tuning *tuning, double room)
{
    const struct gc_history *history = tuning->history;
    double live = tuning_most_live(tuning);
    double goal = MAX(live * (1 + room), PACER_MINIMUM_HEAP), outside = 0;
    for (unsigned i = 0; i < history->cycles->len; i++) {
        const struct gc_cycle *cycle = &g_array_index(history->cycles, struct gc_cycle, i);
        double estimate =
            tuning->recorded->non_heap_scale *
            estimate_non_heap(live, goal, (double)cycle->line.root_bytes, USUAL_GAP_SHARE);
        outside = MAX(outside, cycle->has_details ? (double)cycle->non_heap_bytes : estimate);
    }
    return (double)limit_for_goal(goal, outside);
}

/* What the process would take if it ran on, as a service does after its recording ends. */
static double lasting_memory(const struct tuning *tuning, const struct prediction *prediction)
{
    double heap = tuning_grown_heap(tuning, prediction->settings);
    return MAX(figure_of(prediction, FIGURE_MEMORY), isinf(heap) ? 0 : heap);
}

/* With no container size to go by: half as much again and more for a small heap, less for a large.
 */
static double memory_allowance(const struct tuning *tuning)
{
    if (tuning->request.memory_bytes || tuning->request.cpu_budget > 0)
        return INFINITY;
    double now = lasting_memory(tuning, &tuning->current);
    return now + MAX(MIN(1.7 * now, 2048.0 * MIB + 0.5 * now), 64.0 * MIB);
}

static bool is_costly(const struct tuning *tuning)
{
    const struct prediction *now = &tuning->current;
    if (tuning->request.cpu_budget > 0)
        return now->cpu_share > tuning->request.cpu_budget;
    return now->cpu_share >= COSTLY_CPU_SHARE || now->mark_share >= COSTLY_MARK_SHARE ||
           (now->cpu_share > CHEAP_CPU_SHARE &&
            (now->thrashes || tuning_diagnosis(tuning, "tiny_heap")));
}

static bool is_cheap(const struct tuning *tuning, const struct prediction *prediction)
{
    if (tuning->request.cpu_budget > 0)
        return prediction->cpu_share <= tuning->request.cpu_budget;
    return prediction->cpu_share <= CHEAP_CPU_SHARE && prediction->mark_share <= CHEAP_MARK_SHARE;
}

static struct prediction add_option(struct tuning *tuning, struct pacer_settings settings)
{
    struct prediction option = predict(&tuning->predictor, settings);
    g_array_append_val(tuning->options, option);
    return option;
}

/* True if the limit paces nearly every cycle, or the recorded work holds too few to tell. */
static bool outruns_gogc(struct prediction option)
{
    double cycles = figure_of(&option, FIGURE_CYCLES);
    return cycles <= 1 || figure_of(&option, FIGURE_LIMIT_CYCLES) >= 0.97 * cycles;
}

/* Under a limit that already paces the program, and no container size, the limit is the knob.
 * Either list ends where the other setting takes over. */
static void list_options(struct tuning *tuning)
{
    static const uint64_t percents[] = {50, 100, 150, 200, 300, 400, 600, 800, 1600, 3200, 6400};
    static const double factors[] = {1.25, 1.5, 2, 2.5, 4, 8};
    struct pacer_settings option = tuning->current.settings;
    if (tuning->limit_bound && !tuning->request.memory_bytes) {
        double base =
            MAX((double)option.limit_bytes, limit_leaving(tuning, SAFE_ROOM) / factors[0]);
        for (size_t i = 0; i < G_N_ELEMENTS(factors); i++) {
            option.limit_bytes = round_size(base * factors[i], ceil);
            if (add_option(tuning, option).figures[FIGURE_LIMIT_CYCLES].value == 0)
                break;
        }
        return;
    }
    if (tuning->request.memory_bytes)
        option.limit_bytes = limit_within(tuning->request.memory_bytes);
    for (size_t i = 0; i < G_N_ELEMENTS(percents); i++) {
        option.gogc = percents[i];
        if (outruns_gogc(add_option(tuning, option)) && option.gogc > PACER_DEFAULT_GOGC)
            break;
    }
}

/* The first option that is cheap enough, or else the first that comes near the cheapest. */
static const struct prediction *best_option(const struct tuning *tuning)
{
    const double near = 1.08;
    const struct prediction *options = (void *)tuning->options->data, *best = NULL;
    for (const struct prediction *at = options; at < options + tuning->options->len; at++) {
        bool unsafe = at->settings.limit_bytes != PACER_OFF &&
                      (double)at->settings.limit_bytes < limit_leaving(tuning, SAFE_ROOM);
        bool too_large = lasting_memory(tuning, at) > memory_allowance(tuning);
        if (unsafe || (too_large && (best || !tuning->current.thrashes)))
            continue;
        if (is_cheap(tuning, at))
            return at;
        if (!best || figure_of(at, FIGURE_GC_CPU) * near < figure_of(best, FIGURE_GC_CPU))
            best = at;
    }
    return best;
}

static void conclude(struct tuning *tuning, enum verdict_kind kind, char *verdict, char *reason)
{
    tuning->kind = kind;
    tuning->verdict = verdict;
    tuning->reason = reason;
}

static char *describe_cost(const struct tuning *tuning)
{
    const struct prediction *now = &tuning->current;
    return g_strdup_printf("GC takes %s of the CPU and is marking %s of the time",
                           PERCENT(now->cpu_share), PERCENT(now->mark_share));
}

static void append_memory_terms(GString *reason, const struct tuning *tuning)
{
    const struct prediction *advised = &tuning->advised;
    uint64_t memory = tuning->request.memory_bytes, limit = advised->settings.limit_bytes;
    uint64_t recorded = tuning->current.settings.limit_bytes;
    if (!memory && !tuning->history->stated.has_limit && limit > recorded) {
        g_string_append_printf(reason,
                               " The present limit is only estimated, at %s: if yours is higher, "
                               "raise it by %s instead.",
                               BYTES(recorded), BYTES(limit - recorded));
    }
    if (memory) {
        g_string_append_printf(reason,
                               " The limit leaves %s of the container for memory that the "
                               "runtime does not count.",
                               BYTES(memory - limit));
    } else {
        struct estimate size = advised->figures[FIGURE_MEMORY];
        double most = MIN(lasting_memory(tuning, advised) + size.high - size.value, (double)limit);
        g_string_append_printf(reason,
                               " Give the process %s or more, or pass --memory for a "
                               "setting that fits what it has.",
                               BYTES(container_for(tuning->limit_bound ? (double)limit : most)));
    }
}

static void advise_change(struct tuning *tuning, const struct prediction *advised)
{
    const struct prediction *now = &tuning->current;
    tuning->advised = *advised;
    tuning->setting = settings_text(advised->settings);
    double saving = 1 - share_of(figure_of(advised, FIGURE_GC_CPU), figure_of(now, FIGURE_GC_CPU));
    double price = lasting_memory(tuning, advised) - lasting_memory(tuning, now);
    bool grows_on = lasting_memory(tuning, advised) > figure_of(advised, FIGURE_MEMORY);
    g_autofree char *cost = describe_cost(tuning);
    GString *reason = g_string_new(NULL);
    g_string_printf(
        reason,
        "%s. For the same work, cycles would go from %.0f to %.0f, GC to %s of the CPU, "
        "and memory at its peak from %s to %s.",
        cost, figure_of(now, FIGURE_CYCLES), figure_of(advised, FIGURE_CYCLES),
        PERCENT(advised->cpu_share), BYTES(figure_of(now, FIGURE_MEMORY)),
        BYTES(figure_of(advised, FIGURE_MEMORY)));
    append_memory_terms(reason, tuning);
    if (tuning->request.cpu_budget > 0 && !is_cheap(tuning, advised)) {
        g_string_append_printf(reason,
                               " No safe setting meets the budget of %s; this comes nearest.",
                               PERCENT(tuning->request.cpu_budget));
    }
    char *verdict =
        saving > 0.01 || !tuning->request.memory_bytes
            ? g_strdup_printf("%s: about %.0f%% less GC CPU, for %s%s %s memory.",
                              advised->settings.limit_bytes > now->settings.limit_bytes
                                  ? "Raise the memory limit"
                                  : "Let the heap grow further",
                              100 * saving, grows_on ? "up to " : "", BYTES(fabs(price)),
                              price < 0 ? "less" : "more")
            : g_strdup_printf("Set a memory limit: the process would not fit safely in %s.",
                              BYTES(tuning->request.memory_bytes));
    conclude(tuning, VERDICT_CHANGE, verdict, g_string_free(reason, false));
}

static void advise_guard(struct tuning *tuning, struct prediction guarded)
{
    g_autofree char *cost = describe_cost(tuning);
    GString *reason = g_string_new(cost);
    tuning->advised = guarded;
    tuning->setting = settings_text(guarded.settings);
    g_string_append(reason, ". The limit would act only if the heap outgrew this recording.");
    append_memory_terms(reason, tuning);
    conclude(tuning, VERDICT_GUARD,
             g_strdup("GC is not the problem. Keep GOGC, and add a limit only as a guard."),
             g_string_free(reason, false));
}

static void advise_more_memory(struct tuning *tuning)
{
    conclude(
        tuning, VERDICT_MORE_MEMORY,
        g_strdup_printf("No setting is safe in %s: give the process %s or more.",
                        BYTES(tuning->request.memory_bytes),
                        BYTES(container_for(limit_leaving(tuning, 0.5)))),
        g_strdup_printf("The live heap reaches %s. A limit that fits would sit so close to it "
                        "that a little growth would keep the collector running without a break.",
                        BYTES(tuning_most_live(tuning))));
}

static void advise_no_setting(struct tuning *tuning)
{
    g_autofree char *cost = describe_cost(tuning);
    bool forced = tuning_diagnosis(tuning, "forced_cycles");
    conclude(tuning, VERDICT_NO_SETTING,
             g_strdup(forced ? "No setting will help while the program forces its own cycles."
                             : "No setting will help much without more memory."),
             g_strconcat(cost,
                         forced ? ". Remove the calls that force them, and record again."
                                : ". Allocate less, keep less alive, or pass a larger --memory.",
                         NULL));
}

static void advise_nothing(struct tuning *tuning)
{
    g_autofree char *cost = describe_cost(tuning);
    bool others =
        tuning_diagnosis(tuning, "long_pauses") || tuning_diagnosis(tuning, "growing_heap");
    conclude(
        tuning, VERDICT_FINE,
        g_strdup(others
                     ? "GC's settings are not the problem: change neither, but see the diagnosis."
                     : "GC is not the problem: nothing should change."),
        g_strconcat(cost, tuning->request.cpu_budget > 0 ? ", which is within the budget." : ".",
                    NULL));
}

/* A long quiet stretch is evidence too: it shows that GC is rare. */
static bool shows_too_little(const struct tuning *tuning)
{
    const struct gc_totals *totals = &tuning->history->totals;
    double enough_ns = tuning->history->trace ? 5e9 : PACER_FORCE_PERIOD_SECONDS * 1e9;
    return tuning_paced_cycles(tuning) < FEWEST_CYCLES &&
           (totals->forced || is_costly(tuning) ||
            tuning->predictor.workload.duration_ns < enough_ns);
}

static void ask_for_more(struct tuning *tuning)
{
    const struct gc_totals *totals = &tuning->history->totals;
    bool forced = totals->forced && !tuning_paced_cycles(tuning);
    conclude(tuning, VERDICT_TOO_LITTLE,
             g_strdup(forced
                          ? "The program forced its cycles, so no setting would have changed them."
                          : "There are too few GC cycles here to advise from."),
             g_strdup_printf("%s under real load until the heap's growth has set off ten cycles or "
                             "more. GODEBUG=gctrace=1 is cheap enough to leave on for hours.",
                             forced ? "Record without the calls that force them," : "Record"));
}

void tuning_advise(struct tuning *tuning)
{
    const struct prediction *now = &tuning->current;
    uint64_t memory = tuning->request.memory_bytes;
    list_options(tuning);
    if (memory && (double)limit_within(memory) < limit_leaving(tuning, SAFE_ROOM)) {
        g_array_set_size(tuning->options, 0);
        advise_more_memory(tuning);
        return;
    }
    if (shows_too_little(tuning)) {
        ask_for_more(tuning);
        return;
    }
    const struct prediction *best = best_option(tuning);
    bool helps = best && figure_of(best, FIGURE_GC_CPU) <=
                             (1 - WORTHWHILE_SAVING) * figure_of(now, FIGURE_GC_CPU);
    bool meets_budget = best && tuning->request.cpu_budget > 0 && is_cheap(tuning, best);
    bool outgrows = memory && figure_of(now, FIGURE_MEMORY) > (double)limit_within(memory) &&
                    now->settings.limit_bytes > limit_within(memory);
    if (is_costly(tuning) && best && (helps || meets_budget || outgrows)) {
        advise_change(tuning, best);
    } else if (is_costly(tuning)) {
        advise_no_setting(tuning);
    } else if (memory && now->settings.limit_bytes > limit_within(memory)) {
        struct prediction guarded = predict(
            &tuning->predictor, (struct pacer_settings){now->settings.gogc, limit_within(memory)});
        if (outgrows)
            advise_change(tuning, &guarded);
        else
            advise_guard(tuning, guarded);
    } else {
        advise_nothing(tuning);
    }
}
