#include "analyzer/analysis/recording.h"

#include "analyzer/analysis/profile.h"
#include "analyzer/analysis/summary.h"
#include "analyzer/model/reasons.h"

static const struct {
    const char *name;
    enum profile_kind kind;
} sources[LEDGERS] = {
    {"assist", PROFILE_ASSIST},         {"cpu", PROFILE_CPU},         {"sched", PROFILE_SCHED},
    {"contention", PROFILE_CONTENTION}, {"syscall", PROFILE_SYSCALL}, {"network", PROFILE_NET},
};

struct recording *recording_of_figures(json_t *figures)
{
    struct recording *recording = g_new0(struct recording, 1);
    recording->figures = figures;
    for (int i = 0; i < LEDGERS; i++)
        recording->ledgers[i] = g_hash_table_new_full(NULL, NULL, NULL, g_free);
    return recording;
}

void recording_free(void *data)
{
    struct recording *recording = data;
    for (int i = 0; i < LEDGERS; i++)
        g_hash_table_unref(recording->ledgers[i]);
    json_decref(recording->figures);
    g_free(recording->unit);
    g_free(recording);
}

/* Most waiting for the network is a server with nothing to do. Only that of requests counts. */
static bool counts(const struct profile *profile, const struct profile_sample *sample,
                   const struct work_unit *unit)
{
    const char *group = symbols_string(profile->symbols, sample->group);
    if (profile->kind == PROFILE_NET)
        return sample->task ||
               (unit && unit->type == UNIT_GOROUTINE && g_str_equal(group, unit->name));
    return !is_system_function(group);
}

static double fill_ledger(GHashTable *ledger, const struct profile *profile,
                          const struct work_unit *unit)
{
    double total_ns = 0;
    for (guint i = 0; i < profile->samples->len; i++) {
        const struct profile_sample *sample =
            &g_array_index(profile->samples, struct profile_sample, i);
        if (!counts(profile, sample, unit))
            continue;
        const struct frame *site = symbols_site(profile->symbols, sample->stack);
        void *key = GUINT_TO_POINTER(site ? site->function : 0);
        struct ledger_entry *entry = g_hash_table_lookup(ledger, key);
        if (!entry)
            g_hash_table_insert(ledger, key, entry = g_new0(struct ledger_entry, 1));
        double ns = (double)sample->amount;
        entry->ns += ns;
        total_ns += ns;
        if (ns > entry->heaviest_ns)
            *entry = (struct ledger_entry){entry->ns, ns, sample->stack};
    }
    return total_ns;
}

static json_t *units_json(const struct work *work)
{
    json_t *units = json_object();
    for (guint i = work->units->len; i > 0; i--) {
        const struct work_unit *unit = work->units->pdata[i - 1];
        g_autofree char *option = unit_option(unit);
        if (unit->latency.count >= FEWEST_CASES)
            json_object_set_new(units, option, histogram_json(&unit->latency));
    }
    return units;
}

static struct recording *boil_down(const struct summary *summary, const struct work *work,
                                   struct profile *const *profiles)
{
    struct recording *recording = recording_of_figures(summary_json(summary));
    const struct work_unit *unit = work_choose(work);
    if (unit && (unit->type < UNIT_LOOP || work->request.unit))
        recording->unit = unit_option(unit);
    json_t *totals = json_object();
    for (int i = 0; i < LEDGERS; i++)
        json_object_set_new(totals, sources[i].name,
                            json_real(fill_ledger(recording->ledgers[i], profiles[i], unit)));
    int64_t own_ns = summary->goroutines.state_ns[G_RUNNING] - summary->gc.background_ns -
                     summary->gc.idle_mark_ns - summary->gc.assists.total;
    json_object_set_new(totals, "running", json_integer(MAX(own_ns, 0)));
    json_object_set_new(recording->figures, "ledgers", totals);
    json_object_set_new(recording->figures, "units", units_json(work));
    return recording;
}

struct recording *recording_of_trace(struct trace *trace, const char *unit, GError **error)
{
    g_autoptr(Summary) summary = summary_new(trace_twin(trace));
    struct work *work =
        work_new(trace, (struct work_request){unit, .history_steps = BRIEF_HISTORY});
    struct profile *profiles[LEDGERS];
    for (int i = 0; i < LEDGERS; i++)
        profile_subscribe(profiles[i] = profile_new(sources[i].kind, trace->symbols), trace);
    struct recording *recording =
        trace_run(trace, error) ? boil_down(summary, work, profiles) : NULL;
    for (int i = 0; i < LEDGERS; i++)
        profile_free(profiles[i]);
    work_free(work);
    return recording;
}
