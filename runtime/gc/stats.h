/* What the collector has done: for weft_read_mem_stats, for the pacer and for GODEBUG=gctrace=1. */
#pragma once

#include "formats/events.h"

#include <stdint.h>

enum cpu_kind { CPU_PAUSE, CPU_ASSIST, CPU_BACKGROUND, CPU_IDLE, CPU_KINDS };

struct allocated {
    uint64_t bytes, objects;
};

struct cycle_report {
    uint64_t number;
    enum gc_trigger trigger;
    int procs;
    int64_t began, ended, first_pause, last_pauses;
    uint64_t cpu[CPU_KINDS];
    uint64_t heap_at_start, heap_at_end, goal;
    uint64_t live_bytes, live_objects, stack_bytes, global_bytes;
    uint64_t work, doubts;
    struct allocated allocated; /* ever, at its end */
};

void stats_init(void);

/* Nanoseconds since the runtime started, summed over Ps. Any thread may call these. */
void stats_add_cpu(enum cpu_kind kind, int64_t nanoseconds);
uint64_t stats_cpu(enum cpu_kind kind);
void stats_read_cpu(uint64_t cpu[CPU_KINDS]);

/* All that was ever allocated. */
struct allocated stats_allocated(void);

/* The world must be stopped. */
void stats_record(const struct cycle_report *report);

/* When the last cycle ended, or the runtime started. Called inside the runtime. */
int64_t stats_last_cycle_time(void);

void stats_print(const struct cycle_report *report);

void stats_count_assist(void);

/* weft_read_mem_stats, inside the runtime or on a thread that runs no goroutine. Needs no P. */
struct weft_mem_stats;
void stats_read(struct weft_mem_stats *out);
