/* The runtime's figures. docs/live.md lists them.
 *
 * Neither call parks, stops the world or needs a P. */
#ifndef WEFT_METRICS_H
#define WEFT_METRICS_H

#include <stdio.h>
#include <weft/gc.h>

/* Bucket i counts the waits of at most WEFT_LATENCY_FLOOR << i nanoseconds that no earlier bucket
 * counts. The last has no upper bound. */
enum { WEFT_LATENCY_FLOOR = 128, WEFT_LATENCY_BUCKETS = 28 };

typedef struct weft_metrics {
    uint64_t goroutines, goroutines_created; /* the program's own */
    uint64_t procs, threads;                 /* GOMAXPROCS, and the threads of the process */
    uint64_t steals;                         /* takings from another P's run queue */
    uint64_t preemptions;

    /* How long runnable goroutines waited to run: estimates, from a sample. */
    uint64_t latencies[WEFT_LATENCY_BUCKETS], latency_total_ns;

    weft_mem_stats memory;
} weft_metrics;

WEFT_API void weft_read_metrics(weft_metrics *metrics);

/* Writes them, and the process's own, in Prometheus's text format, and flushes `out`. Returns
 * WEFT_NO_MEMORY or the errno value of a failed write. */
WEFT_API weft_status weft_metrics_write(FILE *out);

#endif
