#include "tests/bench/workloads/workloads.h"

#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>

void must(weft_status status)
{
    if (status != WEFT_OK) {
        fprintf(stderr, "workloads: %s\n", weft_status_text(status));
        exit(EXIT_FAILURE);
    }
}

void *must_have(void *pointer)
{
    must(pointer ? WEFT_OK : WEFT_NO_MEMORY);
    return pointer;
}

struct team {
    uint64_t (*body)(size_t i, void *shared);
    void *shared;
    _Atomic uint64_t sum;
    weft_waitgroup running;
};

/* What Go's closure captures. */
struct member {
    struct team *team;
    size_t i;
};

static void run_member(void *arg)
{
    const struct member *member = arg;
    struct team *team = member->team;
    team->sum += team->body(member->i, team->shared);
    weft_waitgroup_done(&team->running);
}

uint64_t fork_join(size_t n, uint64_t (*body)(size_t i, void *shared), void *shared)
{
    struct team team = {.body = body, .shared = shared};
    struct member *members = must_have(malloc(n * sizeof *members));
    weft_waitgroup_add(&team.running, (int)n);
    for (size_t i = 0; i < n; i++) {
        members[i] = (struct member){&team, i};
        must(weft_go(run_member, &members[i]));
    }
    weft_waitgroup_wait(&team.running);
    free(members);
    return team.sum;
}

static int compare_durations(const void *a, const void *b)
{
    int64_t x = *(const int64_t *)a, y = *(const int64_t *)b;
    return (x > y) - (x < y);
}

double quantile_micros(int64_t *nanoseconds, size_t count, double quantile)
{
    qsort(nanoseconds, count, sizeof *nanoseconds, compare_durations);
    return (double)nanoseconds[(size_t)(quantile * (double)(count - 1))] / 1e3;
}
