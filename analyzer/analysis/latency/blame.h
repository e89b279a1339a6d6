/* Splits the time of one case among causes, by walking its critical path backwards: through a wait
 * to the goroutine that ended it, and through a wait for a P to whatever held the Ps. */
#pragma once

#include "analyzer/analysis/latency/history.h"

/* The names are JSON values, and the ids of findings. */
#define CAUSES(X)                     \
    X(RUNNING, "running")             \
    X(TOO_FEW_PROCS, "too_few_procs") \
    X(CPU_HOG, "cpu_hog")             \
    X(HOST, "host")                   \
    X(ASSIST, "assist")               \
    X(MARKING, "marking")             \
    X(PAUSE, "pause")                 \
    X(MARK_PHASE, "mark_phase")       \
    X(LOCK, "lock")                   \
    X(CHANNEL, "channel")             \
    X(NETWORK, "network")             \
    X(SYSCALL, "syscall")             \
    X(SLEEP, "sleep")                 \
    X(UNKNOWN, "unknown")

#define AS_ENUM(name, text) CAUSE_##name,
enum cause { CAUSES(AS_ENUM) CAUSE_COUNT };
#undef AS_ENUM

const char *cause_name(enum cause cause);

/* A goroutine at some point of the path. */
struct actor {
    uint64_t g; /* 0 if there is none */
    string_id group;
    stack_id stack;
    enum doing doing;
};

struct blame {
    int64_t ns, mark_ns; /* in all, and inside mark phases */
    enum cause cause;
    struct actor own;    /* the case's own goroutine */
    struct actor last;   /* the one that it waited for in the end, if it waited for any */
    struct actor holder; /* of the P that was wanted, or the one that held up the pause */

    /* The wait that makes this a CAUSE_LOCK or a CAUSE_CHANNEL; it may be further down the path. */
    struct actor edge;
};

/* The goroutine at the very end of the path. */
static inline const struct actor *blame_culprit(const struct blame *blame)
{
    return blame->holder.g ? &blame->holder : blame->last.g ? &blame->last : &blame->own;
}

/* One request, or whatever else the unit of work is. */
struct work_case {
    int64_t begin, end;
    uint64_t g; /* that ended it */
    uint64_t task;
    step_id last;
    uint32_t draw; /* random, for sampling */

    /* Until then its goroutine was busy with earlier tasks, and this one sat in a queue. */
    int64_t queued_until;
    stack_id queued_at;

    bool has_trace_id;
    uint64_t trace_id[2], span_id;

    /* Set by blame_case. The blames' times add up to the case's. */
    GArray *blames;
    int64_t mark_ns;
};

static inline int64_t case_ns(const struct work_case *one)
{
    return one->end - one->begin;
}

/* Returns how many steps it took. */
int blame_case(const struct history *history, struct work_case *one);
