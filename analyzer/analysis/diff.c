#include "analyzer/analysis/diff.h"

#include <math.h>

#include "analyzer/analysis/gate.h"
#include "analyzer/base/compare.h"

enum { NO_LEDGER = -1, MOST_SITES = 3, SHORTEST_NS = 200 * MILLISECOND };

enum nature { CPU, WAIT, EVENTS, BYTES_MADE, TYPICAL, TAIL, MEMORY, POPULATION };

static const struct {
    enum quantity quantity;
    bool scaled;
    int rank_group;

    /* The ratio that identical runs rarely differ by. A trace's times are by the wall clock, so a
     * busy host stretches them all: identical etcd runs had a p99 of 3 to 34 ms. Counts hold. */
    double usual_spread;

    /* Less than this on both sides, before any scaling and for each second, does not matter. */
    double least;
} natures[] = {
    [CPU] = {QUANTITY_TIME, true, 0, 5, 5 * MILLISECOND},
    [WAIT] = {QUANTITY_TIME, true, 0, 10, 10 * MILLISECOND},
    [EVENTS] = {QUANTITY_COUNT, true, 1, 1.4, 0.5},
    [BYTES_MADE] = {QUANTITY_BYTES, true, 1, 1.5, 1 << 20},
    [TYPICAL] = {QUANTITY_TIME, false, 1, 20, 20 * MICROSECOND},
    [TAIL] = {QUANTITY_TIME, false, 1, 20, MILLISECOND},
    [MEMORY] = {QUANTITY_BYTES, false, 1, 1.5, 4 << 20},
    [POPULATION] = {QUANTITY_COUNT, false, 1, 2, 50},
};

/* A key that starts with "unit." is one of the unit of work's. */
static const struct figure {
    const char *name, *title, *key;
    enum nature nature;
    int ledger;
    const char *part_of;
} figures[] = {
    {"gc_work", "GC work", "gc.cpu_ns", CPU, NO_LEDGER, NULL},
    {"gc_cycles", "cycles", "gc.cycles", EVENTS, NO_LEDGER, "gc_work"},
    {"gc_background", "background marking", "gc.background_ns", CPU, NO_LEDGER, "gc_work"},
    {"gc_assists", "mark assists", "gc.assist_total_ns", CPU, LEDGER_ASSIST, "gc_work"},
    {"gc_pauses", "pauses", "gc.stw_total_ns", WAIT, NO_LEDGER, "gc_work"},
    {"running", "Running time", "ledgers.running", CPU, LEDGER_CPU, NULL},
    {"sched", "Waiting for a P", "ledgers.sched", WAIT, LEDGER_SCHED, NULL},
    {"contention", "Lock and send contention", "ledgers.contention", WAIT, LEDGER_CONTENTION, NULL},
    {"syscall", "Time in syscalls", "ledgers.syscall", WAIT, LEDGER_SYSCALL, NULL},
    {"network", "Requests' network waits", "ledgers.network", WAIT, LEDGER_NETWORK, NULL},
    {"allocated", "Allocation", "gc.allocated_bytes", BYTES_MADE, NO_LEDGER, NULL},
    {"latency_p50", "Latency p50", "unit.p50", TYPICAL, NO_LEDGER, NULL},
    {"latency_p99", "Latency p99", "unit.p99", TAIL, NO_LEDGER, NULL},
    {"sched_p99", "Scheduling delay p99", "sched.latency_ns.p99", TAIL, NO_LEDGER, NULL},
    {"pause_max", "Longest pause", "gc.stw_max_ns", TAIL, NO_LEDGER, NULL},
    {"heap_max", "Peak heap", "gc.heap_max_bytes", MEMORY, NO_LEDGER, NULL},
    {"live_max", "Peak live heap", "gc.live_max_bytes", MEMORY, NO_LEDGER, NULL},
    {"goroutines", "Goroutines at the end", "goroutines.alive_at_end", POPULATION, NO_LEDGER, NULL},
};

/* NAN if the recording does not hold it. */
static double read_figure(const struct recording *recording, const char *unit, const char *key)
{
    json_t *of_unit = json_object_get(figure_at(recording->figures, "units"), unit ? unit : "");
    json_t *figure = g_str_has_prefix(key, "unit.") ? figure_at(of_unit, key + strlen("unit."))
                                                    : figure_at(recording->figures, key);
    return json_is_number(figure) ? json_number_value(figure) : NAN;
}

static double seconds_of(const struct recording *recording)
{
    return MAX(read_figure(recording, NULL, "duration_ns"), 1) / SECOND;
}

static double scale_of(const struct diff *diff, const struct recording *recording)
{
    return diff->per_unit ? read_figure(recording, diff->unit, "unit.count")
                          : seconds_of(recording);
}

/* Student's t that chance exceeds once in a hundred, either way. It is that strict because many
 * figures are tested at once. */
static double critical_t(guint freedom)
{
    static const double table[] = {63.66, 9.92, 5.84, 4.60, 4.03, 3.71, 3.50, 3.36, 3.25, 3.17};
    return freedom <= G_N_ELEMENTS(table) ? table[freedom - 1] : 2.58 + 5.9 / freedom;
}

/* Sums over one side, of logarithms: noise in these figures multiplies. */
struct moments {
    double count, sum, squares;
};

static bool is_significant(const struct moments *side)
{
    double freedom = side[BEFORE].count + side[AFTER].count - 2, scatter = 0;
    for (int i = 0; i < SIDES; i++)
        scatter += MAX(side[i].squares - side[i].sum * side[i].sum / side[i].count, 0);
    double gap = side[AFTER].sum / side[AFTER].count - side[BEFORE].sum / side[BEFORE].count;
    double error = sqrt(scatter / freedom * (1 / side[BEFORE].count + 1 / side[AFTER].count));
    return fabs(gap) > critical_t((guint)freedom) * error;
}

static double ratio_of(const struct change *change)
{
    double low = MIN(change->mean[BEFORE], change->mean[AFTER]);
    double high = MAX(change->mean[BEFORE], change->mean[AFTER]);
    return high > 0 ? high / MAX(low, high * 1e-6) : 1;
}

static bool are_apart(const struct change *change)
{
    return change->most[BEFORE] < change->least[AFTER] ||
           change->most[AFTER] < change->least[BEFORE];
}

static enum certainty judge(const struct change *change, const struct moments *logs, double spread)
{
    bool alone = logs[BEFORE].count + logs[AFTER].count == 2;
    bool apart = are_apart(change);
    if (ratio_of(change) < 1.05)
        return CHANGE_NONE;
    if (!alone && apart && is_significant(logs))
        return CHANGE_SURE;
    if (apart && ratio_of(change) >= spread)
        return CHANGE_LIKELY;
    return alone ? CHANGE_UNKNOWN : CHANGE_NOISE;
}

/* False if some recording does not hold the figure. */
static bool measure(const struct diff *diff, const struct figure *figure, struct change *change)
{
    struct moments logs[SIDES] = {0};
    bool matters = false;
    for (int side = 0; side < SIDES; side++) {
        change->least[side] = INFINITY;
        for (guint i = 0; i < diff->sides[side]->len; i++) {
            const struct recording *recording = diff->sides[side]->pdata[i];
            double value = read_figure(recording, diff->unit, figure->key);
            if (isnan(value))
                return false;
            matters |= value / (change->scaled ? seconds_of(recording) : 1) >=
                       natures[figure->nature].least;
            value /= change->scaled ? scale_of(diff, recording) : 1;
            change->mean[side] += value / diff->sides[side]->len;
            change->least[side] = MIN(change->least[side], value);
            change->most[side] = MAX(change->most[side], value);
            double logarithm = log(MAX(value, 1e-9));
            logs[side] = (struct moments){logs[side].count + 1, logs[side].sum + logarithm,
                                          logs[side].squares + logarithm * logarithm};
        }
    }
    change->certainty =
        matters ? judge(change, logs, natures[figure->nature].usual_spread) : CHANGE_NONE;
    return true;
}

static double site_shift(const struct site_change *site)
{
    return site->ns[AFTER] - site->ns[BEFORE];
}

static int largest_shift_first(const void *left, const void *right)
{
    double a = fabs(site_shift(left)), b = fabs(site_shift(right));
    return COMPARE(b, a);
}

/* False if the ledger is empty, as that of CPU time is in a trace with no samples. */
static bool add_sites(GHashTable *sites, GHashTable *ledger, int side, double weight)
{
    GHashTableIter at;
    void *function, *value;
    for (g_hash_table_iter_init(&at, ledger); g_hash_table_iter_next(&at, &function, &value);) {
        const struct ledger_entry *entry = value;
        struct site_change *site = g_hash_table_lookup(sites, function);
        if (!site)
            g_hash_table_insert(sites, function, site = g_new0(struct site_change, 1));
        site->function = GPOINTER_TO_UINT(function);
        site->stack = entry->heaviest;
        site->ns[side] += entry->ns * weight;
    }
    return g_hash_table_size(ledger) > 0;
}

static void find_sites(const struct diff *diff, int ledger, struct change *change)
{
    g_autoptr(GHashTable) sites = g_hash_table_new_full(NULL, NULL, NULL, g_free);
    for (int side = 0; side < SIDES; side++) {
        for (guint i = 0; i < diff->sides[side]->len; i++) {
            const struct recording *recording = diff->sides[side]->pdata[i];
            double weight = 1 / scale_of(diff, recording) / diff->sides[side]->len;
            if (!add_sites(sites, recording->ledgers[ledger], side, weight) && ledger == LEDGER_CPU)
                return;
        }
    }
    double shift = change->mean[AFTER] - change->mean[BEFORE];
    GList *all = g_list_sort(g_hash_table_get_values(sites), largest_shift_first);
    for (const GList *at = all; at && change->sites->len < MOST_SITES; at = at->next)
        if (site_shift(at->data) / shift >= 0.05)
            g_array_append_vals(change->sites, at->data, 1);
    g_list_free(all);
}

static int weightiest_first(const void *left, const void *right)
{
    const struct change *a = left, *b = right;
    if (a->certainty != b->certainty && !(change_is_real(a) && change_is_real(b)))
        return (int)a->certainty - (int)b->certainty;
    if (a->rank_group != b->rank_group)
        return a->rank_group - b->rank_group;
    return COMPARE(ratio_of(b), ratio_of(a));
}

static struct change blank_change(const struct figure *figure)
{
    return (struct change){figure->name,
                           figure->title,
                           natures[figure->nature].quantity,
                           natures[figure->nature].scaled,
                           .rank_group = natures[figure->nature].rank_group,
                           .part_of = figure->part_of};
}

/* The collector's work is its cycles times the live heap, which no busy host changes. So a change
 * in its time is believed if one of those bears it out. */
static bool is_borne_out(const struct diff *diff, const struct change *change)
{
    for (const struct figure *at = figures; at < figures + G_N_ELEMENTS(figures); at++) {
        struct change count = blank_change(at);
        if ((g_str_equal(at->name, "gc_cycles") || g_str_equal(at->name, "live_max")) &&
            measure(diff, at, &count) && change_is_real(&count) &&
            change_rose(change) == change_rose(&count))
            return true;
    }
    return false;
}

static enum certainty second_look(const struct diff *diff, const struct change *change,
                                  const struct change *whole)
{
    bool doubted = change->certainty == CHANGE_UNKNOWN || change->certainty == CHANGE_NOISE;
    if (!diff->enough)
        return MAX(change->certainty, CHANGE_UNKNOWN);
    if (doubted && g_str_has_prefix(change->name, "gc_") && ratio_of(change) >= 1.4 &&
        are_apart(change) && is_borne_out(diff, change))
        return CHANGE_LIKELY;
    bool is_wall_part = whole && change->quantity == QUANTITY_TIME;
    if (is_wall_part && change->certainty == CHANGE_LIKELY && whole->certainty > CHANGE_LIKELY)
        return whole->certainty == CHANGE_NOISE ? CHANGE_NOISE : CHANGE_UNKNOWN;
    return change->certainty;
}

/* The figures that are parts of `whole`, or with null those that stand alone, in order. */
static GArray *changes_in(const struct diff *diff, const struct change *whole)
{
    GArray *changes = g_array_new(false, false, sizeof(struct change));
    for (const struct figure *at = figures; at < figures + G_N_ELEMENTS(figures); at++) {
        struct change change = blank_change(at);
        if (g_strcmp0(at->part_of, whole ? whole->name : NULL) != 0 || !measure(diff, at, &change))
            continue;
        change.certainty = second_look(diff, &change, whole);
        change.sites = g_array_new(false, false, sizeof(struct site_change));
        if (at->ledger != NO_LEDGER && change.certainty < CHANGE_NONE)
            find_sites(diff, at->ledger, &change);
        g_array_append_val(changes, change);
    }
    g_array_sort(changes, weightiest_first);
    return changes;
}

static void add_changes(struct diff *diff)
{
    g_autoptr(GArray) wholes = changes_in(diff, NULL);
    for (guint i = 0; i < wholes->len; i++) {
        const struct change *whole = &g_array_index(wholes, struct change, i);
        g_autoptr(GArray) parts = changes_in(diff, whole);
        g_array_append_vals(diff->changes, whole, 1);
        g_array_append_vals(diff->changes, parts->data, parts->len);
    }
}

struct diff *diff_new(GPtrArray *before, GPtrArray *after, bool per_second)
{
    struct diff *diff = g_new(struct diff, 1);
    *diff = (struct diff){{before, after},
                          ((struct recording *)before->pdata[0])->unit,
                          .enough = true,
                          .changes = g_array_new(false, false, sizeof(struct change))};
    for (int side = 0; side < SIDES; side++) {
        for (guint i = 0; i < diff->sides[side]->len; i++) {
            const struct recording *recording = diff->sides[side]->pdata[i];
            if (isnan(read_figure(recording, diff->unit, "unit.count")))
                diff->unit = NULL;
            diff->enough &= seconds_of(recording) * SECOND >= SHORTEST_NS;
        }
    }
    diff->per_unit = diff->unit && !per_second;
    add_changes(diff);
    return diff;
}

void diff_free(struct diff *diff)
{
    for (guint i = 0; i < diff->changes->len; i++)
        g_array_unref(g_array_index(diff->changes, struct change, i).sites);
    g_array_unref(diff->changes);
    g_free(diff);
}
