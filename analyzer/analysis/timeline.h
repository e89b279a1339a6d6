/* What the plots show: a recording's figures over time, in bounded room. */
#pragma once

#include "analyzer/analysis/gc_history.h"
#include "analyzer/analysis/gc_work.h"
#include "analyzer/analysis/grid.h"
#include "analyzer/analysis/mmu.h"

/* Why a goroutine was runnable, for the latency plot. */
enum delay_cause { DELAY_WOKEN, DELAY_CREATED, DELAY_PREEMPTED, DELAY_OTHER, DELAY_CAUSES };

/* G_WAITING is split by what the goroutine waits for. The runtime's idle ones are in none. */
enum crowd {
    CROWD_RUNNING,
    CROWD_RUNNABLE,
    CROWD_SYSCALL,
    CROWD_GC,
    CROWD_SYNC,
    CROWD_NETWORK,
    CROWD_OTHER,
    CROWDS,
};

/* Band i of the heat map holds latencies from 100 ns * 10^(i / HEAT_BANDS_PER_DECADE) up. The first
 * and the last also hold all that lies beyond them. */
enum { HEAT_FLOOR_NS = 100, HEAT_BANDS_PER_DECADE = 6, HEAT_BANDS = 9 * HEAT_BANDS_PER_DECADE };

struct proc_rows {
    struct row *busy_ns, *steals;
};

/* Final once the pass has run. */
struct timeline {
    const struct trace *trace; /* null for a log, which fills only the collector's figures */
    struct grid grid;
    unsigned slices;
    int64_t end;
    int procs;

    /* A log's runs are laid end to end. Each row is NAN but in a slice where a stretch of the log
     * begins: one that starts a new run, or one that follows missing lines. */
    struct row *run_starts, *gap_ends;

    struct row *heap_least, *heap_most, *live_bytes;
    struct row *goal_bytes;                   /* infinite while there is none */
    struct row *gc_pause_ns, *other_pause_ns; /* the longest */
    struct row *gc_share_ns[GC_WORK_KINDS];   /* time, weighted by the share of the Ps taken */
    struct mmu mmu, pause_mmu;

    struct histogram latency[DELAY_CAUSES];
    struct row *heat[HEAT_BANDS];
    struct row *crowd_ns[CROWDS];
    struct proc_rows per_proc[MAX_PROCS]; /* null for a P that did nothing */
};

/* Subscribes to the next pass over `trace`. */
struct timeline *timeline_new(struct trace *trace);

struct timeline *timeline_of_log(const struct gc_history *history);

void timeline_free(struct timeline *timeline);

typedef struct timeline Timeline;
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Timeline, timeline_free)
