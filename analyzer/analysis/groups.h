/* Goroutines by start function, with where their time went, and tasks and regions by name. */
#pragma once

#include <jansson.h>

#include "analyzer/base/histogram.h"
#include "analyzer/model/model.h"

/* The states' times add up to `lifetime_ns`, and the reasons' to the time spent waiting. */
struct goroutine_group {
    string_id name;
    bool system;
    int64_t count, created, alive_at_end;
    int64_t lifetime_ns;
    int64_t state_ns[G_STATES];
    int64_t waiting_ns[WHY_COUNT];
    struct histogram lifetimes; /* of those that both began and ended in the window */
};

struct span_group {
    string_id name;
    struct histogram durations; /* of those that both began and ended in the window */
    int64_t partial;            /* how many did not */
};

/* Names past so many, as when each holds a request's id, are counted under "(others)". */
enum { MAX_SPAN_NAMES = 10000 };

/* Final once the pass has run. */
struct groups {
    const struct trace *trace;
    GPtrArray *goroutines;      /* most running time first */
    GPtrArray *tasks, *regions; /* most total time first */
};

/* Subscribes to the next pass over `trace`. */
struct groups *groups_new(struct trace *trace);
void groups_free(struct groups *groups);

typedef struct groups Groups;
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Groups, groups_free)

json_t *groups_json(const struct groups *groups);
