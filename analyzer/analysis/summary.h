/* The headline figures of a trace: what `summary` prints, `check` gates on and `diff` compares. */
#pragma once

#include <jansson.h>

#include "analyzer/base/histogram.h"
#include "analyzer/model/model.h"

/* A figure that the input's format cannot record. It is null in JSON. */
enum { NOT_RECORDED = -1 };

/* Final once the pass has run. */
struct summary {
    const struct trace *trace;
    int64_t duration_ns;
    int64_t capacity_ns; /* the duration times the number of Ps */
    int64_t cpu_samples;

    struct {
        int64_t created, ended, alive_at_start, alive_at_end, alive_max;
        int64_t state_ns[G_STATES];
    } goroutines;

    struct {
        struct histogram latency; /* of every G_RUNNABLE interval */
        int64_t preemptions;
        int64_t steals, stolen_goroutines; /* from run queues; NOT_RECORDED by Go */
        int64_t syscalls;
    } sched;

    struct {
        int64_t cycles, forced;  /* that began in the window */
        struct histogram pauses; /* the collector's */
        struct histogram other_pauses;
        struct histogram assists;
        int64_t mark_ns;       /* wall time in mark phases */
        int64_t background_ns; /* dedicated and fractional workers */
        int64_t idle_mark_ns;
        int64_t sweep_ns;
        int64_t cpu_ns; /* pauses times Ps, running assists and background marking */
        int64_t live_max_bytes, heap_max_bytes, goal_max_bytes, allocated_bytes;
    } gc;

    struct {
        int64_t tasks, regions, logs;
    } annotations;
};

/* Subscribes to the next pass over `trace`. */
struct summary *summary_new(struct trace *trace);
void summary_free(struct summary *summary);

typedef struct summary Summary;
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Summary, summary_free)

/* A new object with the keys that docs/commands.md lists for `summary --json`. */
json_t *summary_json(const struct summary *summary);
