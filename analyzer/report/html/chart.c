#include <math.h>

#include "analyzer/base/idmap.h"
#include "analyzer/report/html/data.h"
#include "analyzer/report/wording.h"

enum { MOST_LABELS = 2000, MOST_ROWS = 256, MOST_PERIODS = 5000, LONGEST_NAME = 160 };

struct labels {
    const struct symbols *symbols;
    json_t *list; /* of [kind, group, site] */
    struct idmap indexes;
};

json_t *name_json(const char *name)
{
    return json_taking(g_utf8_strlen(name, -1) > LONGEST_NAME
                           ? g_utf8_substring(name, 0, LONGEST_NAME)
                           : g_strdup(name));
}

static json_int_t label_of(struct labels *labels, struct tenure tenure)
{
    static const char *const kinds[DOINGS] = {
        [DOING_ASSIST] = "assist", [DOING_MARK] = "mark", [DOING_SYSCALL] = "syscall"};
    uint64_t key = (uint64_t)tenure.stack << 32 | (uint64_t)tenure.group << 4 | tenure.doing;
    if (!idmap_get(&labels->indexes, key) && labels->indexes.count >= MOST_LABELS) {
        tenure.stack = 0;
        tenure.group = labels->indexes.count >= 2 * MOST_LABELS ? 0 : tenure.group;
        key = (uint64_t)tenure.group << 4 | tenure.doing;
    }
    if (!idmap_get(&labels->indexes, key)) {
        g_autofree char *at = word_at(labels->symbols, tenure.stack);
        json_array_append_new(labels->list,
                              json_pack("[soo]", kinds[tenure.doing] ? kinds[tenure.doing] : "run",
                                        name_json(word_group(labels->symbols, tenure.group)),
                                        name_json(at)));
        idmap_put(&labels->indexes, key, json_array_size(labels->list));
    }
    return (json_int_t)idmap_get(&labels->indexes, key) - 1;
}

/* As text, since a million JSON values take longer to make than the trace does to read. */
static json_t *tenures_json(struct labels *labels, const struct periods *tenures,
                            struct period time)
{
    GString *out = g_string_new(NULL);
    int64_t clock = time.begin;
    uint64_t g = 0;
    for (size_t i = tenures->first; i < tenures->limit; i++) {
        struct tenure tenure = *(const struct tenure *)periods_at(tenures, i);
        int64_t begin = MAX(tenure.time.begin, clock), end = MIN(tenure.time.end, time.end);
        if (end < begin)
            continue;
        char numbers[96];
        g_string_append_len(out, numbers,
                            snprintf(numbers, sizeof numbers, ",%lld,%lld,%lld,%lld",
                                     (long long)(begin - clock), (long long)(end - begin),
                                     label_of(labels, tenure), (long long)(tenure.g - g)));
        clock = end;
        g = tenure.g;
    }
    json_t *json = json_string(out->str + (out->len > 0));
    g_string_free(out, true);
    return json;
}

static json_t *periods_json(const struct periods *periods, struct period time, guint most)
{
    json_t *list = json_array();
    for (size_t i = periods->first; i < MIN(periods->limit, periods->first + most); i++) {
        struct period period = period_at(periods, i);
        if (period.begin < time.end)
            json_array_append_new(list, json_pack("[II]", (json_int_t)period.begin,
                                                  (json_int_t)MIN(period.end, time.end)));
    }
    return list;
}

static json_t *closeup_json(struct labels *labels, const struct closeup *closeup, guint siblings)
{
    json_t *procs = json_array();
    for (int p = 0; p < MIN(closeup->proc_count, MOST_ROWS); p++)
        json_array_append_new(procs, tenures_json(labels, &closeup->tenures[p], closeup->time));
    return json_pack("{sI sI so so so}", "from", (json_int_t)closeup->time.begin, "to",
                     (json_int_t)closeup->time.end, "procs", procs, "pauses",
                     periods_json(&closeup->pauses, closeup->time, 2 * MOST_PERIODS / siblings),
                     "marks",
                     periods_json(&closeup->marks, closeup->time, MOST_PERIODS / siblings));
}

/* The sum of `rows`, any of which may be null. */
static json_t *shares_json(const struct timeline *timeline, struct row *const *rows, int count)
{
    json_t *shares = json_array();
    for (unsigned slice = 0; slice < timeline->slices; slice++) {
        double ns = 0;
        for (int i = 0; i < count; i++)
            ns += rows[i] ? rows[i]->values[slice] : 0;
        json_array_append_new(shares, json_integer((json_int_t)MIN(
                                          ceil(ldexp(100 * ns, -(int)timeline->grid.shift)), 100)));
    }
    return shares;
}

json_t *chart_json(const struct timeline *timeline, const GPtrArray *closeups,
                   const struct symbols *symbols)
{
    struct labels labels = {symbols, json_array(), {0}};
    json_t *busy = json_array(), *details = json_array();
    for (int p = 0; p < MIN(timeline->procs, MOST_ROWS); p++)
        json_array_append_new(busy, shares_json(timeline, &timeline->per_proc[p].busy_ns, 1));
    for (guint i = 0; i < closeups->len; i++)
        json_array_append_new(details, closeup_json(&labels, closeups->pdata[i], closeups->len));
    idmap_clear(&labels.indexes);
    return json_pack("{sI sI sI so so so so}", "from", (json_int_t)timeline->grid.origin, "to",
                     (json_int_t)timeline->end, "slice", (json_int_t)1 << timeline->grid.shift,
                     "gc", shares_json(timeline, timeline->gc_share_ns, GC_WORK_KINDS), "busy",
                     busy, "labels", labels.list, "closeups", details);
}
