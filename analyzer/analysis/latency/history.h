/* The recent past of every goroutine and every P, in bounded room, so that the time of a request
 * can be traced backwards through the goroutines that it waited for.
 *
 * Each goroutine's steps form a chain, newest first, through one ring. A wait also points at the
 * step in which its waker ended it, and a goroutine's first step at its parent's. A second pass
 * over the trace would need no bound, but `summary` must answer from a pipe, in one pass. */
#pragma once

#include "analyzer/analysis/latency/periods.h"
#include "analyzer/analysis/latency/places.h"
#include "analyzer/base/histogram.h"

enum doing {
    DOING_UNKNOWN,
    DOING_RUN,
    DOING_READY, /* waiting for a P */
    DOING_ASSIST,
    DOING_MARK,    /* as one of the collector's workers */
    DOING_GC_WAIT, /* for the collector to let it go on */
    DOING_PAUSE,   /* never in a step: pauses are kept apart */
    DOING_LOCK,
    DOING_SEND,
    DOING_RECEIVE,
    DOING_JOIN, /* waiting for goroutines that do its work */
    DOING_NETWORK,
    DOING_SYSCALL,
    DOING_SLEEP,
    DOINGS,
};

/* Counts up from 1, and may wrap. 0 is none. */
typedef uint32_t step_id;

/* It lasts until the next step of the same goroutine begins. */
struct step {
    int64_t begin;
    uint64_t g;
    step_id previous, waker;
    stack_id stack, waker_stack;
    string_id group;
    uint8_t doing;
};

/* A stretch for which one goroutine kept a P. */
struct tenure {
    struct period time;
    uint64_t g;
    string_id group;
    stack_id stack; /* at its end */
    uint8_t doing;
    bool in_long_burst; /* or else cut short by a preemption, and so perhaps in one */
};

/* How a group uses its Ps. A burst is all the running from one wait or yield to the next. */
struct habits {
    int64_t running_ns, long_ns;
    uint64_t bursts, long_bursts;
    uint64_t lasting_bursts; /* that are long even without their longest tenure */
};

struct pause {
    struct period time;
    string_id reason;

    /* The last goroutine to stop, if waiting for it took most of the pause; else 0. */
    uint64_t holder;
    string_id holder_group;
    stack_id holder_stack;
    int64_t held_ns;
};

static inline int64_t pause_ns(const struct pause *pause)
{
    return pause->time.end - pause->time.begin;
}

/* For sorting periods, or pauses. */
int period_longest_first(const void *left, const void *right);

enum { LONG_PAUSE_NS = 1000000, MOST_LONG_PAUSES = 100000, MOST_SLEEP_SITES = 16 };

struct proc_history {
    struct periods tenures;
    struct tenure *open; /* the last, if it has not ended */
};

/* Whether a P is free, and if so whether a goroutine is ready for it. */
enum supply { SUPPLY_SLACK, SUPPLY_STALLED, SUPPLY_FULL };

struct history {
    struct subscriber subscriber;
    const struct trace *trace;
    struct places places;

    struct step *steps;
    uint32_t capacity; /* a power of two */
    step_id newest;
    int64_t kept_from; /* tenures before this may have been dropped */
    struct periods pauses, marks;

    /* Called after an interval, each time that a quarter of the steps have been written anew. */
    void (*review)(void *reviewer);
    void *reviewer;
    step_id last_review;

    int64_t late_ns; /* of the wait that has just ended, the part that was one for a P */
    int ready, occupied;
    enum supply supply;
    int64_t supply_since;
    struct period full; /* the latest time, give or take brief gaps, when no P was free */

    /* Of all of the trace. */
    GArray *long_pauses; /* in the end, the longest first */
    GArray *habits;      /* of struct habits, by group */
    int64_t mark_ns, running_ns;

    /* What the host does to threads shows in how long goroutines stay ready while a P is free, and
     * in how long the sleeps of one site take. */
    struct histogram stalls, sleeps[MOST_SLEEP_SITES];
    int sleep_sites;

    int proc_limit; /* above every P seen */
    struct proc_history procs[MAX_PROCS];
};

/* Subscribes to the next pass. Set `review` before that. Whoever reads it in a callback must
 * subscribe later. */
struct history *history_new(struct trace *trace, uint32_t capacity);
void history_free(struct history *history);

static inline step_id history_latest(const struct history *history, const struct goroutine *g)
{
    return *(step_id *)goroutine_data(&history->subscriber, g);
}

/* Null if there is none, or if it has been overwritten. */
static inline struct step *history_step(const struct history *history, step_id id)
{
    bool kept = id && history->newest - id < history->capacity;
    return kept ? &history->steps[id & (history->capacity - 1)] : NULL;
}
