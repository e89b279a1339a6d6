/* The collector's part of each G and P. It starts as zeros; a G's is zeroed again for each
 * goroutine. */
#pragma once

#include "runtime/base/lock.h"

#include <stdint.h>

struct g_gc {
    _Atomic bool holds_nothing; /* one of the collector's own, whose stack is not a root */
};

/* A P's free slots; see alloc.c. The counts are of all that was ever allocated on the P. */
struct allocator {
    struct run *runs; /* by pool id; those from run_count on are stale */
    uint32_t run_count;
    _Atomic uint64_t bytes, objects;
    uint64_t check_at;  /* the value of `bytes` at which allocation next takes its slow path */
    uint64_t sample_at; /* likewise for the sampler */
    uint64_t published; /* how much of `bytes` the pacer has been told of */
};

/* A P's grey objects and its tally for the cycle; see mark.h. */
struct marker {
    struct lock lock;
    struct grey_chunk *greys;
    uint64_t marked_bytes, marked_objects;
    uint64_t work; /* bytes scanned that the pacer has not been told of */
};

struct p_gc {
    struct allocator allocator;
    struct marker marker;

    /* See worker.c. */
    struct g *_Atomic parked_worker;
    bool has_worker, just_worked;
    _Atomic uint8_t worker_mode;
};
