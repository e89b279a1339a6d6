/* The recent past of every goroutine and every P, in bounded room, so that the time of a request
 * can be traced backwards through the goroutines that it waited for.
 *
 * Each goroutine's steps form a chain, newest first, through one ring. A wait also points at the
 * step in which its waker ended it, and a goroutine's first step at its parent's. A second pass
 * over the trace would need no bound, but `summary` must answer from a pipe, in one pass. */
#pragma once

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
    int64_t begin, end; /* INT64_MAX while it lasts */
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
};

struct period {
    int64_t begin, end;
};

struct pause {
    struct period time;
    string_id reason;
    bool for_gc;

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

enum { LONG_PAUSE_NS = 1000000, MOST_LONG_PAUSES = 100000 };

struct history {
    struct subscriber subscriber;
    const struct trace *trace;
    struct places places;

    struct step *steps;
    uint32_t capacity; /* a power of two */
    step_id newest;
    int64_t kept_from; /* tenures before this may have been dropped */

    GArray *tenures[MAX_PROCS]; /* of struct tenure, by P, in order; null for an unused P */
    int proc_limit;             /* above every P seen */
    GArray *pauses;             /* of struct pause, in order */
    GArray *long_pauses;        /* from all of the trace; in the end, the longest first */
    GArray *marks;              /* of struct period, in order */

    GArray *habits;              /* of struct habits, by group */
    int64_t mark_ns, running_ns; /* in all of the trace */

    /* How long goroutines stayed ready while a P was free: the host's doing, not the program's. */
    struct histogram stalls;

    int ready, occupied;
    int64_t stall_begin; /* -1 if there is none now */
    struct period full;  /* the latest time, give or take brief gaps, when no P was free */
    bool was_full;
};

/* Subscribes to the next pass. Whoever reads it in a callback must subscribe later. */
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

/* Drops the tenures, pauses and marks that are older than every step. */
void history_trim(struct history *history);

/* The index of the first element to end after `time`. Each must start with a struct period's two
 * fields. */
guint periods_after(GArray *periods, int64_t time);
struct period period_at(GArray *periods, guint index);
int64_t periods_overlap(GArray *periods, int64_t begin, int64_t end);
