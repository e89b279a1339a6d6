#include "analyzer/analysis/gc_history.h"

static void clear_run(void *run)
{
    g_free(((struct gc_run *)run)->source);
}

void gc_history_init(struct gc_history *history, const char *name)
{
    history->name = name;
    history->cycles = g_array_new(false, false, sizeof(struct gc_cycle));
    history->runs = g_array_new(false, false, sizeof(struct gc_run));
    history->traced.payers = g_array_new(false, true, sizeof(struct assist_payer));
    g_array_set_clear_func(history->runs, clear_run);
}

void gc_history_trim(struct gc_history *history)
{
    if (history->cycles->len > GC_HISTORY_MOST_CYCLES)
        g_array_remove_range(history->cycles, 0, history->cycles->len - GC_HISTORY_MOST_CYCLES);
}

/* No real sum comes near the ceiling, which leaves room to add several of them. */
static void add_time(int64_t *sum, int64_t ns)
{
    *sum = MIN(*sum + MIN(ns, INT64_MAX / 8), INT64_MAX / 8);
}

void gc_history_add(struct gc_history *history, const struct gc_cycle *cycle)
{
    const struct gctrace_cycle *line = &cycle->line;
    struct gc_totals *totals = &history->totals;
    totals->cycles++;
    totals->forced += line->forced;
    add_time(&totals->mark_ns, line->mark_ns);
    add_time(&totals->pause_cpu_ns, line->pause_cpu_ns);
    add_time(&totals->assist_cpu_ns, line->assist_cpu_ns);
    add_time(&totals->background_cpu_ns, line->background_cpu_ns);
    add_time(&totals->idle_cpu_ns, line->idle_cpu_ns);
    totals->live_max_bytes = MAX(totals->live_max_bytes, line->live_bytes);
    totals->heap_max_bytes = MAX(totals->heap_max_bytes, line->end_bytes);
    if (line->goal_bytes != PACER_OFF)
        totals->goal_max_bytes = MAX(totals->goal_max_bytes, line->goal_bytes);
    totals->procs = MAX(totals->procs, line->procs);
    histogram_add(&totals->pauses, line->first_pause_ns);
    histogram_add(&totals->pauses, line->last_pause_ns);

    if (history->cycles->len == 2 * GC_HISTORY_MOST_CYCLES)
        gc_history_trim(history);
    g_array_append_vals(history->cycles, cycle, 1);
}

struct gc_history *gc_history_read(struct input *input, struct window window, GError **error)
{
    if (input_kind(input) == INPUT_TEXT)
        return gc_history_of_log(input, window, error);
    g_autoptr(GcHistory) history = gc_history_new(input_trace(input));
    return trace_run(input_trace(input), error) ? g_steal_pointer(&history) : NULL;
}

void gc_history_free(struct gc_history *history)
{
    histogram_clear(&history->totals.pauses);
    g_array_unref(history->cycles);
    g_array_unref(history->runs);
    g_array_unref(history->traced.payers);
    g_free(history);
}
