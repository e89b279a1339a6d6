/* Finds the units of work in a trace, times them all, and keeps enough cases of each to compare
 * the slowest with the typical. */
#pragma once

#include "analyzer/analysis/latency/blame.h"

/* From the best evidence of a request to the poorest. */
enum unit_type {
    UNIT_TASK,
    UNIT_REGION,
    UNIT_GOROUTINE, /* from its creation to its end */
    UNIT_LOOP,      /* a long-lived goroutine, from leaving its idle wait to coming back to it */
    UNIT_WAIT,      /* no work at all, but each wait of one sort */
    UNIT_TYPES,
};

enum wait_unit { WAITS_FOR_PROC, WAITS_FOR_LOCK, WAITS_TO_SEND, WAITS_OVERRUN, WAIT_UNITS };

enum {
    FEWEST_CASES = 20, /* to compare */
    WORST_CASES = 10,
    WORST_PAUSES = 5,
};

struct work_unit {
    enum unit_type type;
    const char *name;
    stack_id idle_stack; /* of a loop */
    bool serves_socket;  /* a loop that idles on the network */
    struct histogram latency;

    /* Of goroutines: how many ended before their parent, and the group of the last such parent. */
    uint64_t nested;
    string_id parent_group;

    /* Each of struct work_case. */
    GArray *worst;   /* the very slowest, but only one of those that were slow together */
    GArray *slow;    /* the slowest of those whose draw is at most `draw_limit` */
    GArray *sample;  /* a fair sample of all */
    GArray *matched; /* those with the trace id that was asked for */
    uint32_t draw_limit;
};

struct work_request {
    const char *unit; /* "TYPE", "NAME" or "TYPE:NAME"; null to choose one */
    bool by_trace_id;
    uint64_t trace_id[2];
    uint32_t history_steps; /* a power of two */
};

enum { BRIEF_HISTORY = 1 << 19, LONG_HISTORY = 1 << 20 };

struct work {
    const struct trace *trace;
    struct history *history;
    struct work_request request;
    GPtrArray *units; /* once the pass has run, the likeliest first */
    struct work_unit *waits[WAIT_UNITS];
    uint64_t blame_steps; /* taken so far */

    /* If set, called during the pass before the older part of the history is dropped. */
    void (*on_review)(void *reviewer, const struct work *work);
    void *reviewer;
};

/* Subscribes to the next pass over `trace`. */
struct work *work_new(struct trace *trace, struct work_request request);
void work_free(struct work *work);

const char *unit_type_name(enum unit_type type);

/* What --unit takes to pick it. For g_free. */
char *unit_option(const struct work_unit *unit);

/* The unit that was asked for, or else the likeliest. Null if there is none. */
struct work_unit *work_choose(const struct work *work);

/* Blames those of the unit's cases that are not yet; more sparingly if it is not the `chosen`. */
void work_blame(struct work *work, struct work_unit *unit, bool chosen);
