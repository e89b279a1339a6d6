/* Goroutines that pile up. docs/diagnosing.md gives the rules. */
#pragma once

#include "analyzer/model/model.h"

struct pile {
    /* False for a backlog: they do finish, but more slowly than they arrive. */
    bool is_leak;

    string_id group;
    stack_id creation_stack, wait_stack; /* no wait_stack if they are running */
    enum why why;

    uint64_t count;    /* that began in the recording and are still there */
    uint64_t older;    /* that wait at the same place, but began before it */
    uint64_t finished; /* of all that were started by the same go statement */
    double per_second;
    int64_t first_born, last_born;
};

/* Final once the pass has run. */
struct leaks {
    const struct trace *trace;
    bool long_enough; /* to tell a leak from a burst */
    bool conclusive;  /* long enough, and goroutines were being started */
    uint64_t alive_at_start, alive_at_end, created;
    GArray *piles; /* of struct pile, the largest first */
};

/* Subscribes to the next pass over `trace`. */
struct leaks *leaks_new(struct trace *trace);
void leaks_free(struct leaks *leaks);

typedef struct leaks Leaks;
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Leaks, leaks_free)
