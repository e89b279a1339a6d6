#include "analyzer/analysis/findings.h"

#include <string.h>

#include "analyzer/analysis/tune/tuning.h"
#include "analyzer/base/units.h"

const char *finding_name(const struct finding *finding)
{
    switch (finding->kind) {
    case FINDING_THRASHING:
        return "memory_limit";
    case FINDING_PILE:
        return finding->pile->is_leak ? "leak" : "backlog";
    case FINDING_ASSISTS:
        return cause_name(CAUSE_ASSIST);
    case FINDING_HOLDUP:
        return cause_name(CAUSE_PAUSE);
    default:
        return cause_name(finding->cause->cause);
    }
}

static double duration_ns(const struct findings *findings)
{
    return (double)(findings->trace->end - findings->trace->begin);
}

static bool is_found(const struct findings *findings, enum cause cause)
{
    for (guint i = 0; i < findings->list->len; i++) {
        const struct finding *found = &g_array_index(findings->list, struct finding, i);
        if (found->cause ? cause_family(found->cause->cause) == cause_family(cause)
            : found->kind == FINDING_HOLDUP
                ? cause == CAUSE_PAUSE
                : found->kind == FINDING_ASSISTS && cause_is_collector(cause))
            return true;
    }
    return false;
}

static void add(struct findings *findings, struct finding finding)
{
    g_array_append_val(findings->list, finding);
}

/* The tuner replays the pacer many times, so it is asked only when there is a sign of trouble. */
static void ask_tuner(struct findings *findings, enum finding_kind kind, const char *diagnosis)
{
    g_autoptr(Tuning) tuning = tuning_new(findings->gc, &(struct tuning_request){0});
    const struct diagnosis *found = tuning_diagnosis(tuning, diagnosis);
    if (found && findings->leaks->long_enough)
        add(findings, (struct finding){kind, .evidence = g_strdup(found->evidence)});
}

static void find_thrashing(struct findings *findings)
{
    if ((double)findings->gc->totals.mark_ns >= 0.2 * duration_ns(findings))
        ask_tuner(findings, FINDING_THRASHING, "thrashing");
}

static void find_heavy_assists(struct findings *findings)
{
    double assist_ns = (double)findings->gc->totals.assist_cpu_ns;
    if (assist_ns >= 0.15 * (double)findings->gc->traced.running_ns &&
        assist_ns >= 0.1 * duration_ns(findings) && !is_found(findings, CAUSE_ASSIST))
        ask_tuner(findings, FINDING_ASSISTS, "assist_bound");
}

static void find_piles(struct findings *findings, bool leaks)
{
    for (guint i = 0; i < findings->leaks->piles->len; i++) {
        const struct pile *pile = &g_array_index(findings->leaks->piles, struct pile, i);
        if (pile->is_leak == leaks)
            add(findings, (struct finding){FINDING_PILE, .pile = pile});
    }
}

static struct holdup worst_holdup(const struct history *history)
{
    g_autoptr(GHashTable) by_group = g_hash_table_new_full(NULL, NULL, NULL, g_free);
    struct holdup worst = {0};
    for (guint i = 0; i < history->long_pauses->len; i++) {
        const struct pause *pause = &g_array_index(history->long_pauses, struct pause, i);
        const char *group = group_name(history->trace->symbols, pause->holder_group);
        if (!pause->holder || g_str_has_prefix(group, "runtime.gcBg"))
            continue;
        struct holdup *holdup = g_hash_table_lookup(by_group, group);
        if (!holdup)
            g_hash_table_insert(by_group, (char *)group, holdup = g_new0(struct holdup, 1));
        holdup->count++;
        holdup->total_ns += pause->held_ns;
        if (pause->held_ns > holdup->longest.held_ns)
            holdup->longest = *pause;
        if (holdup->total_ns > worst.total_ns)
            worst = *holdup;
    }
    return worst;
}

/* A thread that the host set aside also stops late, but not for as long, nor always the same. */
static void find_holdup(struct findings *findings)
{
    const struct history *history = findings->work->history;
    struct holdup holdup = worst_holdup(history);
    double all_ns = 0, mean_ns = share_of((double)holdup.total_ns, holdup.count);
    for (guint i = 0; i < history->long_pauses->len; i++)
        all_ns += (double)pause_ns(&g_array_index(history->long_pauses, struct pause, i));
    double least_ns = MAX(5 * MILLISECOND, 3 * findings->explanation->noise_ns);
    if ((double)holdup.total_ns >= all_ns / 2 && mean_ns >= least_ns * (holdup.count < 3 ? 4 : 1))
        add(findings, (struct finding){FINDING_HOLDUP, .holdup = holdup});
}

static void add_cause(struct findings *findings, enum finding_kind kind,
                      const struct explanation *explanation, const struct weighed_cause *cause)
{
    if (!is_found(findings, cause->cause))
        add(findings, (struct finding){kind, .explanation = explanation, .cause = cause});
}

static void find_slowness(struct findings *findings, const struct explanation *explanation)
{
    if (explanation->judgement == JUDGED_CLEAR)
        add_cause(findings, FINDING_TAIL, explanation, explanation->causes);
    if (explanation->second)
        add_cause(findings, FINDING_TAIL, explanation, explanation->second);
    if (explanation->steady)
        add_cause(findings, FINDING_STEADY, explanation, explanation->steady);
}

/* With no requests to time, a sort of wait counts if some goroutine is nearly always in it. */
static void find_crowded_waits(struct findings *findings)
{
    for (int i = WAITS_TO_SEND; i >= 0; i--) {
        struct work_unit *unit = findings->work->waits[i];
        if ((double)unit->latency.total < 0.5 * duration_ns(findings))
            continue;
        findings->waits[i] = explanation_new(findings->work, unit);
        find_slowness(findings, findings->waits[i]);
    }
}

/* Hogs on every P delay a request before it begins, where its own time does not show it. */
static void find_blinding_hogs(struct findings *findings)
{
    struct work_unit *unit = findings->work->waits[WAITS_OVERRUN];
    if ((double)unit->latency.total < 0.15 * duration_ns(findings))
        return;
    const struct explanation *overruns = findings->waits[WAITS_OVERRUN] =
        explanation_new(findings->work, unit);
    if (overruns->steady && overruns->steady->cause == CAUSE_CPU_HOG)
        add_cause(findings, FINDING_STEADY, overruns, overruns->steady);
    else if (overruns->judgement == JUDGED_CLEAR && overruns->causes->cause == CAUSE_CPU_HOG)
        add_cause(findings, FINDING_TAIL, overruns, overruns->causes);
}

void findings_conclude(struct findings *findings)
{
    struct work_unit *unit = work_choose(findings->work);
    findings->explanation = explanation_new(findings->work, unit);
    find_thrashing(findings);
    find_holdup(findings);
    find_piles(findings, true);
    find_slowness(findings, findings->explanation);
    find_heavy_assists(findings);
    find_blinding_hogs(findings);
    bool has_requests = unit && unit->type < UNIT_LOOP && unit->latency.count >= FEWEST_CASES;
    if (!findings->work->request.unit && !has_requests && findings->leaks->long_enough)
        find_crowded_waits(findings);
    find_piles(findings, false);
    findings->enough =
        findings->list->len ||
        (findings->leaks->long_enough && findings->explanation->judgement != JUDGED_TOO_LITTLE);
}

struct findings *findings_new(struct trace *trace, struct work_request request)
{
    struct findings *findings = g_new0(struct findings, 1);
    findings->trace = trace;
    findings->work = work_new(trace, request);
    findings->leaks = leaks_new(trace);
    findings->gc = gc_history_new(trace);
    gc_history_skip_ahead(findings->gc);
    findings->list = g_array_new(false, false, sizeof(struct finding));
    return findings;
}

void findings_free(struct findings *findings)
{
    for (guint i = 0; i < findings->list->len; i++)
        g_free(g_array_index(findings->list, struct finding, i).evidence);
    g_array_unref(findings->list);
    for (int i = 0; i < WAIT_UNITS; i++)
        explanation_free(findings->waits[i]);
    explanation_free(findings->explanation);
    gc_history_free(findings->gc);
    leaks_free(findings->leaks);
    work_free(findings->work);
    g_free(findings);
}
