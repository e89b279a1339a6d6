/* The C twins of the Go workloads in tests/bench/peers. Each does the same work through the public
 * API only, and gives the same `check`. */
#pragma once

#include <weft.h>

enum { MAX_FIGURES = 4 };

struct result {
    uint64_t ops, check;
    struct figure {
        const char *name; /* null after the last */
        double value;
    } figures[MAX_FIGURES];
};

/* The workloads, each as X(name, function). */
#define WORKLOADS(X)              \
    X("yield", run_yield)         \
    X("spawn", run_spawn)         \
    X("skynet", run_skynet)       \
    X("pingpong", run_pingpong)   \
    X("queue", run_queue)         \
    X("select", run_select)       \
    X("mutex", run_mutex)         \
    X("timers", run_timers)       \
    X("cancel", run_cancel)       \
    X("echo", run_echo)           \
    X("parked", run_parked)       \
    X("trees", run_trees)         \
    X("pauses", run_pauses)       \
    X("scavenge", run_scavenge)   \
    X("call", run_call)           \
    X("assert", run_assert)       \
    X("convert", run_convert)     \
    X("box", run_box)             \
    X("cache", run_cache)         \
    X("hogs", run_hogs)           \
    X("empty", run_empty)         \
    X("idle", run_idle)           \
    X("select64", run_select64)   \
    X("poll", run_poll)           \
    X("elements", run_elements)   \
    X("makechan", run_makechan)   \
    X("reset", run_reset)         \
    X("afterfunc", run_afterfunc) \
    X("rwlock", run_rwlock)       \
    X("semaphore", run_semaphore) \
    X("cond", run_cond)           \
    X("once", run_once)           \
    X("contexts", run_contexts)   \
    X("errors", run_errors)       \
    X("syscall", run_syscall)     \
    X("handoff", run_handoff)     \
    X("locked", run_locked)       \
    X("bytes", run_bytes)         \
    X("large", run_large)         \
    X("barrier", run_barrier)

#define DECLARE(name, function) struct result function(double scale);
WORKLOADS(DECLARE)
#undef DECLARE

/* Runs body(0, shared) to body(n - 1, shared), each in a goroutine, and sums what they return. */
uint64_t fork_join(size_t n, uint64_t (*body)(size_t i, void *shared), void *shared);

/* These end the program on failure. */
void must(weft_status status);
void *must_have(void *pointer);

double resident_bytes(void);

/* Sorts the durations and returns the given quantile in microseconds. */
double quantile_micros(int64_t *nanoseconds, size_t count, double quantile);

static inline size_t scaled(size_t n, double scale)
{
    size_t count = (size_t)((double)n * scale);
    return count ? count : 1;
}

/* xorshift64: the same sequence in any language. */
static inline uint64_t next_random(uint64_t x)
{
    x ^= x << 13;
    x ^= x >> 7;
    return x ^ x << 17;
}
