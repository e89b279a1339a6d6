/* Time or counts by stack and labels: what `pprof` writes, and what flame graphs and diffs read. */
#pragma once

#include "analyzer/model/model.h"

/* In the order of profile_kind_names. */
enum profile_kind {
    PROFILE_SCHED,      /* waiting for a P, at the stack that made the goroutine runnable */
    PROFILE_SYNC,       /* every wait on a channel, a select, a lock, a wait group or a condition */
    PROFILE_CONTENTION, /* of those, waits for a lock, and sends that had to wait for room */
    PROFILE_NET,
    PROFILE_SYSCALL,
    PROFILE_ASSIST,
    PROFILE_STW,
    PROFILE_PREEMPT, /* from a preemption until the goroutine runs again */
    PROFILE_STEAL,   /* `amount` is goroutines */
    PROFILE_CPU,
    PROFILE_WALL,      /* all of every goroutine's time */
    PROFILE_GOROUTINE, /* alive at the end of the window; no `amount` */
};

extern const char *const profile_kind_names[]; /* null-terminated */

/* A trace does not say how often it was sampled. This is the rate that both runtimes use. */
enum { CPU_SAMPLE_NS = 10000000 };

struct profile_sample {
    stack_id stack;
    string_id group, reason, task; /* each 0 if there is none */
    bool during_gc;                /* a wait that spans the edge of a mark phase is split */
    int64_t count;
    int64_t amount; /* nanoseconds, except as noted above */
};

struct profile {
    enum profile_kind kind;
    struct symbols *symbols;
    GArray *samples; /* of struct profile_sample, with distinct keys; complete after each pass */
    int64_t duration_ns, wall_clock_ns;
    string_id program;
};

struct profile *profile_new(enum profile_kind kind, struct symbols *symbols);
void profile_free(struct profile *profile);

typedef struct profile Profile;
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Profile, profile_free)

/* Adds the next pass over `trace`, which must use the profile's symbols. */
void profile_subscribe(struct profile *profile, struct trace *trace);
