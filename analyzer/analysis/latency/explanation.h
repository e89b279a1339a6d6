/* What sets the slowest cases of a unit of work apart from the typical ones. */
#pragma once

#include "analyzer/analysis/latency/work.h"

/* What the case's own goroutine was doing. The names are JSON keys. */
#define PARTS(X)                                \
    X(RUNNING, "running", "running")            \
    X(SCHED, "sched", "waiting for a P")        \
    X(ASSIST, "assist", "mark assists")         \
    X(PAUSE, "pause", "pauses")                 \
    X(LOCK, "lock", "locks")                    \
    X(CHANNEL, "channel", "channels and joins") \
    X(NETWORK, "network", "network")            \
    X(SYSCALL, "syscall", "syscalls")           \
    X(SLEEP, "sleep", "sleep and timers")       \
    X(UNKNOWN, "unknown", "not known")

#define AS_ENUM(name, ...) PART_##name,
enum part { PARTS(AS_ENUM) PART_COUNT };
#undef AS_ENUM

/* The mean time that a case spends on something. */
struct split {
    double slow_ns, typical_ns;
};

static inline double extra_ns(struct split split)
{
    return split.slow_ns - split.typical_ns;
}

/* Blames that agree in their sites, added up. */
struct evidence {
    struct split time;
    struct blame example;
};

enum { MOST_EVIDENCE = 3 };

struct weighed_cause {
    struct split time;
    struct split whole; /* with what was put down to CAUSE_MARK_PHASE instead */
    enum cause cause;
    struct evidence evidence[MOST_EVIDENCE]; /* the weightiest first */
    int evidence_count;
    struct evidence usual; /* the weightiest in a typical case */
};

enum judgement {
    JUDGED_TOO_LITTLE, /* too few cases to tell */
    JUDGED_EVEN,       /* the slowest are much like the rest */
    JUDGED_MIXED,      /* no cause stands out */
    JUDGED_NOISE,      /* one does, but by no more than the host's own delays could explain */
    JUDGED_CLEAR,
};

struct explanation {
    const struct work *work;
    const struct work_unit *unit; /* null if there is none */
    enum judgement judgement;

    unsigned slow_cases, typical_cases; /* that were compared */
    unsigned episodes;                  /* separate stretches of time that the slow ones fall in */
    struct split total, in_mark;
    struct split parts[PART_COUNT];           /* these add up to `total` */
    struct weighed_cause causes[CAUSE_COUNT]; /* and so do these: the weightiest first */

    const struct weighed_cause *second; /* that is about as weighty as the first, or null */
    bool tied_to_mark; /* the slow cases lie in mark phases far more than the typical ones */
    double noise_ns;   /* how long the host is apt to keep a thread waiting */

    /* A cause that takes most of even a typical case, where it need not. Null if there is none. */
    const struct weighed_cause *steady;

    GPtrArray *worst; /* of struct work_case, the slowest first */
};

/* After the pass. `unit` may be null. */
struct explanation *explanation_new(struct work *work, struct work_unit *unit);
void explanation_free(struct explanation *explanation);

/* The share of the extra time that goes to the family of `cause`. */
double explanation_share(const struct explanation *self, enum cause cause);

/* The cause that takes most of a typical case. */
const struct weighed_cause *explanation_usual(const struct explanation *self);

bool cause_is_collector(enum cause cause);

/* The same for causes that are weighed together against the others. */
enum cause cause_family(enum cause cause);

/* The case's weightiest blame within its weightiest cause, and that cause's time. */
const struct blame *case_main_blame(const struct work_case *one, int64_t *cause_ns);
