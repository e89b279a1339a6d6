/* The trace's clock, in units of TICK_NS on about the scale of CLOCK_MONOTONIC.
 *
 * It reads the processor's counter where the kernel does too, and scales it afresh in each
 * generation, so that tracing starts after a rough calibration and still keeps true time. */
#pragma once

#include "runtime/arch/arch.h"
#include "runtime/os/os.h"
#include "tracer/recording.h"

struct trace_clock {
    uint64_t time, counter; /* at one moment */
    int64_t scale;          /* time for each count, in units of 2^-32; 0 if the counter is unfit */
};

/* Begins the calibration. Call it as long before clock_start as can be. */
void clock_prepare(void);
struct trace_clock clock_start(void);

/* Goes on from `previous` with no jump. */
struct trace_clock clock_continue(const struct trace_clock *previous);

static inline uint64_t clock_at(const struct trace_clock *clock, uint64_t counter)
{
    return clock->time +
           (int64_t)((__int128)(int64_t)(counter - clock->counter) * clock->scale >> 32);
}

static inline uint64_t clock_now(const struct trace_clock *clock)
{
    return __builtin_expect(clock->scale != 0, 1) ? clock_at(clock, arch_ticks())
                                                  : (uint64_t)os_now() / TICK_NS;
}
