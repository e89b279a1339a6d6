/* Each check returns its evidence, or null if the trouble is not there. docs/gc-tuning.md lists the
 * thresholds. */
#include "analyzer/analysis/tune/tuning.h"

#include <math.h>

#include "analyzer/base/units.h"

static double measured(const struct tuning *tuning, enum figure figure)
{
    return tuning->current.figures[figure].value;
}

static double cycles_per_second(const struct tuning *tuning)
{
    return share_of(measured(tuning, FIGURE_CYCLES) * 1e9, tuning->predictor.workload.duration_ns);
}

static char *check_thrashing(const struct tuning *tuning)
{
    const struct gc_run *run = tuning->run;
    double tight = 0, room = 0;
    for (const struct gc_cycle *at = run->cycles + 1; at < run->cycles + run->count; at++) {
        double goal = (double)(at->line.goal_bytes ? at->line.goal_bytes : at->line.end_bytes);
        double live = (double)at[-1].line.live_bytes;
        if (cycle_is_paced(run, at) && goal < live * (1 + TIGHT_ROOM))
            tight++, room += MAX(goal - live, 0);
    }
    if (!tuning->limit_bound || tight <= THRASHING_SHARE * tuning->recorded->paced_cycles)
        return NULL;
    int64_t limiter_ns = tuning->history->traced.limiter_ns;
    g_autofree char *limiter =
        g_strdup_printf(" The CPU limiter was on for %s.", DURATION(limiter_ns));
    return g_strdup_printf("%.0f of %u cycles had only about %s of room above the live heap, and "
                           "marking ran %s of the time.%s",
                           tight, tuning->recorded->paced_cycles, BYTES(room / tight),
                           PERCENT(tuning->current.mark_share), limiter_ns ? limiter : "");
}

static char *check_limit(const struct tuning *tuning)
{
    if (!tuning->limit_bound)
        return NULL;
    return g_strdup_printf("The limit set the goal of %u of %u cycles, at up to %s of live heap. "
                           "A higher GOGC would not change those.",
                           tuning->recorded->limit_cycles, tuning->recorded->paced_cycles,
                           BYTES(tuning_most_live(tuning)));
}

static char *check_assists(const struct tuning *tuning)
{
    double assists = measured(tuning, FIGURE_ASSIST_CPU);
    double share = share_of(assists, measured(tuning, FIGURE_GC_CPU));
    if (share < 0.25 || assists < 0.003 * tuning->predictor.workload.capacity_ns)
        return NULL;
    GString *text = g_string_new(NULL);
    g_string_printf(text,
                    "Goroutines did %s of the collector's work themselves, %s of CPU, "
                    "because they allocate faster than background workers mark.",
                    PERCENT(share), DURATION(assists));
    const GArray *payers = tuning->history->traced.payers;
    if (payers->len) {
        g_autofree char *site = symbols_describe_site(
            tuning->history->trace->symbols, g_array_index(payers, struct assist_payer, 0).stack);
        g_string_append_printf(text, " %s paid most.", site);
    } else if (!tuning->history->trace) {
        g_string_append(text, " A trace would name the stacks that paid.");
    }
    return g_string_free(text, false);
}

static char *check_tiny_heap(const struct tuning *tuning)
{
    double rate = cycles_per_second(tuning), live = tuning->predictor.live_bytes;
    if (live > 32.0 * MIB || rate < 5 || tuning->limit_bound ||
        tuning_paced_cycles(tuning) < MAX(0.5 * measured(tuning, FIGURE_CYCLES), FEWEST_CYCLES))
        return NULL;
    return g_strdup_printf("A live heap of %s is collected %.0f times a second, and each cycle "
                           "stops the world twice. A little more memory buys far fewer.",
                           BYTES(live), rate);
}

static char *check_forced(const struct tuning *tuning)
{
    const struct gc_totals *totals = &tuning->history->totals;
    if (totals->forced < 2 || (double)totals->forced < 0.2 * (double)totals->cycles)
        return NULL;
    return g_strdup_printf("The program asked for %s of %s cycles, through runtime.GC, "
                           "debug.FreeOSMemory or the like. No setting removes those.",
                           COUNT(totals->forced), COUNT(totals->cycles));
}

enum { PARTS = 5, LEAST_PER_PART = 2 };

/* The floor of each fifth of the run, since a leak lifts the floor and a burst does not. The first
 * fifth is left out as the program's start. */
static char *check_growth(const struct tuning *tuning)
{
    const struct gc_run *run = tuning->run;
    if (run->count < PARTS * LEAST_PER_PART)
        return NULL;
    const struct gctrace_cycle *floors[PARTS] = {NULL};
    for (size_t i = 0; i < run->count; i++) {
        const struct gctrace_cycle **floor = &floors[i * PARTS / run->count];
        if (!*floor || run->cycles[i].line.live_bytes < (*floor)->live_bytes)
            *floor = &run->cycles[i].line;
    }
    for (int part = 2; part < PARTS; part++) {
        if ((double)floors[part]->live_bytes <= 1.02 * (double)floors[part - 1]->live_bytes)
            return NULL;
    }
    const struct gctrace_cycle *from = floors[1], *to = &run->cycles[run->count - 1].line;
    double growth = (double)floors[PARTS - 1]->live_bytes - (double)from->live_bytes;
    if (growth < 0.25 * (double)from->live_bytes || growth < 4.0 * MIB ||
        to->live_bytes <= from->live_bytes)
        return NULL;
    return g_strdup_printf(
        "It rose steadily from %s to %s in %s. If that is a leak, and not a "
        "program still filling up, no setting will hold it: take a heap profile.",
        BYTES(true_bytes(tuning->history, from->live_bytes)),
        BYTES(true_bytes(tuning->history, to->live_bytes)),
        DURATION(to->start_ns - from->start_ns));
}

static char *check_pauses(const struct tuning *tuning)
{
    const struct histogram *pauses = &tuning->history->totals.pauses;
    if (pauses->max < 10 * MILLISECOND && histogram_quantile(pauses, 0.9) < 2 * MILLISECOND)
        return NULL;
    return g_strdup_printf("The longest took %s and the median %s. Long ones come from a thread "
                           "that is slow to stop, not from the heap's size: a setting makes them "
                           "rarer, not shorter.",
                           DURATION(pauses->max), DURATION(histogram_quantile(pauses, 0.5)));
}

/* A pause waits for every thread, so threads that the kernel is not running show as pauses that are
 * often long, and as workers that get far less than their quarter of the mark phase. */
static char *check_starved(const struct tuning *tuning)
{
    const struct gc_history *history = tuning->history;
    const struct gc_totals *totals = &history->totals;
    double capacity = tuning->predictor.workload.capacity_ns;
    double busy = (double)(history->traced.running_ns + totals->background_cpu_ns);
    double queue = share_of((double)history->traced.runnable_ns, capacity);
    if (share_of(busy, capacity) >= 0.9 && queue >= 1) {
        return g_strdup_printf("The Ps were busy %s of the time, with %.1f goroutines queued for "
                               "each. Whatever GC takes comes straight out of the program's work.",
                               PERCENT(MIN(share_of(busy, capacity), 1)), queue);
    }
    int64_t slow = histogram_quantile(&totals->pauses, 0.85);
    if (totals->cycles >= FEWEST_CYCLES && slow >= 2 * MILLISECOND) {
        return g_strdup_printf("One pause in seven took %s or more, where tens of microseconds are "
                               "usual: threads are waiting for a core. Look for a CPU quota below "
                               "GOMAXPROCS (%u), or a busy host.",
                               DURATION(slow), totals->procs);
    }
    return NULL;
}

void tuning_diagnose(struct tuning *tuning)
{
    static const struct {
        const char *name, *title;
        char *(*check)(const struct tuning *tuning);
    } checks[] = {
        {"thrashing", "Thrashing at the memory limit", check_thrashing},
        {"limit_bound", "Bound by the memory limit", check_limit},
        {"assist_bound", "Bound by assists", check_assists},
        {"tiny_heap", "A tiny heap, collected too often", check_tiny_heap},
        {"forced_cycles", "Forced cycles", check_forced},
        {"growing_heap", "A growing live heap", check_growth},
        {"long_pauses", "Long pauses", check_pauses},
        {"cpu_starved", "Starved of CPU", check_starved},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(checks); i++) {
        struct diagnosis found = {checks[i].name, checks[i].title, checks[i].check(tuning)};
        if (found.evidence)
            g_array_append_val(tuning->diagnoses, found);
    }
    tuning->current.thrashes = tuning_diagnosis(tuning, "thrashing");
}

const struct diagnosis *tuning_diagnosis(const struct tuning *tuning, const char *name)
{
    for (unsigned i = 0; i < tuning->diagnoses->len; i++) {
        const struct diagnosis *diagnosis = &g_array_index(tuning->diagnoses, struct diagnosis, i);
        if (strcmp(diagnosis->name, name) == 0)
            return diagnosis;
    }
    return NULL;
}
