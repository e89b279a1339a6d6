/* The profiler's part of each G and M; see waits.c. It starts as zeros. */
#pragma once

#include <stdatomic.h>
#include <stdbool.h>
#include <stdint.h>

/* These hold while the goroutine is G_TIMED. */
struct g_profile {
    int64_t ready_at;
    uint16_t weight; /* how many waits for a P this one stands for; may be 0 */
    bool blocked;    /* the wait that ended at ready_at goes into the block profile */
};

struct m_profile {
    int32_t countdown;  /* goroutines to make runnable before profile_sample_ready */
    uint16_t mean_gap;  /* between latency samples; 0 is as 1 */
    int64_t sampled_at; /* the last of them */
};
