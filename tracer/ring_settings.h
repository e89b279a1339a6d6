/* The ring's settings as people type them, for the environment and for `weft record` alike. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

#define RING_VARIABLE "WEFT_RING"
#define RING_FILE_VARIABLE "WEFT_RING_FILE"
#define TRIGGERS_VARIABLE "WEFT_TRIGGERS"
#define SNAPSHOTS_VARIABLE "WEFT_SNAPSHOTS"
#define SNAPSHOT_SIGNAL SIGUSR2

/* 0 where nothing was said. */
struct ring_settings {
    uint64_t cap, goroutines, budget_bytes;
    int64_t task_ns, region_ns, pause_ns, delay_ns, interval_ns;
};

enum { RING_PROBLEM_BYTES = 256 };

/* On false, `problem` holds the cause and the remedy. */

/* "64MiB"; "0" and "off" are no ring. */
bool ring_parse_size(const char *text, struct ring_settings *settings,
                     char problem[RING_PROBLEM_BYTES]);

/* "task=100ms,goroutines=10000,interval=1m,budget=1GiB" */
bool ring_parse_triggers(const char *text, struct ring_settings *settings,
                         char problem[RING_PROBLEM_BYTES]);
