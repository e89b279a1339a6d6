/* The collector's cycles, in one form whether they come from a trace or from a gctrace log. */
#pragma once

#include "analyzer/base/histogram.h"
#include "analyzer/model/model.h"
#include "formats/gctrace/gctrace.h"
#include "formats/pacer.h"

enum {
    MIB = 1 << 20,
    GC_HISTORY_MOST_CYCLES = 200000, /* past this, only the latest are kept one by one */
};

struct gc_cycle {
    /* From a trace the sizes are exact, times count from its start, and a goal of 0 is unknown. */
    struct gctrace_cycle line;

    /* Only a weft trace has these. */
    bool has_details;
    enum gc_trigger trigger;
    uint64_t non_heap_bytes;
};

/* One process's part of the recording. A trace has exactly one, maybe with no cycles. */
struct gc_run {
    char *source;                  /* who wrote it, by the log's prefixes, or "" */
    const struct gc_cycle *cycles; /* in order, but a log may skip some */
    size_t count;
    int64_t begin_ns, end_ns;
};

/* Of all whole cycles, kept or not. */
struct gc_totals {
    uint64_t cycles, forced;
    int64_t mark_ns;
    int64_t pause_cpu_ns, assist_cpu_ns, background_cpu_ns, idle_cpu_ns;
    uint64_t live_max_bytes, heap_max_bytes, goal_max_bytes;
    uint32_t procs; /* the most that any run had */
    struct histogram pauses;
};

struct assist_payer {
    stack_id stack;
    int64_t ns;
    uint64_t count;
};

/* Settings that are known and need not be inferred: a weft trace's latest, or the user's word. */
struct stated_settings {
    bool has_gogc, has_limit;
    struct pacer_settings settings;
};

struct gc_history {
    const char *name;          /* of the input */
    const struct trace *trace; /* null for a log */
    bool complete;
    struct gc_totals totals;
    struct stated_settings stated;
    GArray *cycles; /* of struct gc_cycle, by run and then in order */
    GArray *runs;   /* of struct gc_run: those of which cycles are kept */

    struct {
        uint64_t runs, damaged_lines, repeated_lines;
        int64_t duration_ns; /* from each run's first cycle to its last, summed */
    } log;

    struct {
        /* The heap and its goal before the first whole cycle, and at the end. */
        uint64_t first_heap_bytes, first_goal_bytes, last_heap_bytes, last_goal_bytes;
        uint64_t most_goroutines;
        int64_t running_ns, runnable_ns; /* of the program's own goroutines */
        int64_t limiter_ns;              /* only weft records it */

        GArray *payers; /* of struct assist_payer, one for each site, the heaviest first */
    } traced;
};

/* Subscribes to the next pass over `trace`, and is final once that has run. */
struct gc_history *gc_history_new(struct trace *trace);

/* Lets that pass skip ahead to the window, after which the first cycle's goal may be unknown. */
void gc_history_skip_ahead(struct gc_history *history);

/* Reads an INPUT_TEXT as a gctrace log and warns of any damage. The window applies to each run's
 * own clock. Fails if there is no cycle in it. */
struct gc_history *gc_history_of_log(struct input *input, struct window window, GError **error);

/* Either of those, as the input demands, with a pass of its own. */
struct gc_history *gc_history_read(struct input *input, struct window window, GError **error);

void gc_history_free(struct gc_history *history);

typedef struct gc_history GcHistory;
G_DEFINE_AUTOPTR_CLEANUP_FUNC(GcHistory, gc_history_free)

/* What the cycle cost the program: pauses times Ps, assists and background marking. */
static inline int64_t gc_cycle_cpu_ns(const struct gctrace_cycle *line)
{
    return line->pause_cpu_ns + line->assist_cpu_ns + line->background_cpu_ns;
}

static inline int64_t gc_cycle_end_ns(const struct gctrace_cycle *line)
{
    return line->start_ns + line->first_pause_ns + line->mark_ns + line->last_pause_ns;
}

static inline int64_t gc_totals_cpu_ns(const struct gc_totals *totals)
{
    return totals->pause_cpu_ns + totals->assist_cpu_ns + totals->background_cpu_ns;
}

/* For the two readers. `history` is zeroed memory from g_malloc, which they may make larger. */
void gc_history_init(struct gc_history *history, const char *name);
void gc_history_add(struct gc_history *history, const struct gc_cycle *cycle);

/* Drops all but the latest GC_HISTORY_MOST_CYCLES. */
void gc_history_trim(struct gc_history *history);
