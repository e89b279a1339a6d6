#include "analyzer/analysis/latency/closeups.h"

#include "analyzer/base/units.h"

static void closeup_free(void *data)
{
    struct closeup *closeup = data;
    for (int p = 0; p < closeup->proc_count; p++)
        periods_clear(&closeup->tenures[p]);
    periods_clear(&closeup->pauses);
    periods_clear(&closeup->marks);
    g_free(closeup->tenures);
    g_free(closeup);
}

static size_t tenures_within(const struct history *history, struct period time)
{
    size_t count = 0;
    for (int p = 0; p < history->proc_limit; p++) {
        struct periods part = periods_within(&history->procs[p].tenures, time);
        count += part.limit - part.first;
    }
    return count;
}

static struct closeup *take(const struct history *history, struct period time, int64_t weight_ns)
{
    while (tenures_within(history, time) > MOST_CLOSEUP_TENURES && time.end > time.begin)
        time.begin += (time.end - time.begin) / 8 + 1;
    struct closeup *closeup = g_new(struct closeup, 1);
    *closeup = (struct closeup){time,
                                weight_ns,
                                tenures_within(history, time),
                                history->proc_limit,
                                g_new(struct periods, history->proc_limit),
                                periods_copy(periods_within(&history->pauses, time)),
                                periods_copy(periods_within(&history->marks, time))};
    for (int p = 0; p < history->proc_limit; p++)
        closeup->tenures[p] = periods_copy(periods_within(&history->procs[p].tenures, time));
    return closeup;
}

static GArray *outliers_of(const struct work *work)
{
    GArray *outliers = g_array_new(false, false, sizeof(struct period));
    const GArray *pauses = work->history->long_pauses;
    for (guint i = 0; i < pauses->len; i++)
        g_array_append_val(outliers, g_array_index(pauses, struct pause, i).time);
    g_array_sort(outliers, period_longest_first);
    g_array_set_size(outliers, MIN(outliers->len, WORST_PAUSES));
    const struct work_unit *unit = work_choose(work);
    for (guint i = 0; unit && i < unit->worst->len; i++) {
        const struct work_case *one = &g_array_index(unit->worst, struct work_case, i);
        g_array_append_val(outliers, ((struct period){one->begin, one->end}));
    }
    g_array_sort(outliers, period_longest_first);
    return outliers;
}

/* The close-up that shows as much of `outlier` as any still could. */
static struct closeup *find_cover(GPtrArray *closeups, const struct history *history,
                                  struct period outlier)
{
    for (guint i = 0; i < closeups->len; i++) {
        struct closeup *closeup = closeups->pdata[i];
        int64_t length = outlier.end - outlier.begin;
        bool from_start = closeup->time.begin <= outlier.begin || closeup->weight_ns == length ||
                          outlier.begin < history->kept_from;
        if (from_start && closeup->time.begin < outlier.end && closeup->time.end >= outlier.end)
            return closeup;
    }
    return NULL;
}

/* Leaves those that an outlier needs, the weightiest first. */
static void on_review(void *self, const struct work *work)
{
    GPtrArray *closeups = self;
    const struct history *history = work->history;
    g_autoptr(GArray) outliers = outliers_of(work);
    guint needed = 0, index;
    for (guint i = 0; i < outliers->len; i++) {
        struct period outlier = g_array_index(outliers, struct period, i);
        int64_t length = outlier.end - outlier.begin, margin = MAX(length / 4, 100 * MICROSECOND);
        struct period time = {
            MAX(outlier.begin - margin, MAX(history->kept_from, work->trace->begin)),
            MIN(outlier.end + margin, work->trace->now)};
        struct closeup *closeup = find_cover(closeups, history, outlier);
        if (!closeup && time.begin < outlier.end)
            g_ptr_array_add(closeups, closeup = take(history, time, length));
        if (closeup && g_ptr_array_find(closeups, closeup, &index) && index >= needed)
            g_ptr_array_insert(closeups, (int)needed++, g_ptr_array_steal_index(closeups, index));
    }
    g_ptr_array_set_size(closeups, (int)needed);
}

GPtrArray *closeups_new(struct work *work)
{
    GPtrArray *closeups = g_ptr_array_new_with_free_func(closeup_free);
    work->on_review = on_review;
    work->reviewer = closeups;
    return closeups;
}

void closeups_conclude(GPtrArray *closeups, const struct work *work)
{
    struct period all = {work->trace->begin, work->trace->end};
    if (!work->history->kept_from && tenures_within(work->history, all) <= MOST_CLOSEUP_TENURES) {
        g_ptr_array_set_size(closeups, 0);
        g_ptr_array_add(closeups, take(work->history, all, 0));
        return;
    }
    on_review(closeups, work);
    for (size_t i = 0, total = 0; i < closeups->len;) {
        size_t count = ((struct closeup *)closeups->pdata[i])->tenure_count;
        if (i > 0 && total + count > MOST_CLOSEUP_TENURES) {
            g_ptr_array_remove_index(closeups, i);
        } else {
            total += count;
            i++;
        }
    }
}
