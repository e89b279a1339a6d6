/* Snapshots that the program takes by itself, when something is slow or a signal asks. */
#pragma once

#include "runtime/base/compiler.h"

#include <weft/trace.h>

enum trigger {
    TRIGGER_TASK,
    TRIGGER_REGION,
    TRIGGER_PAUSE,
    TRIGGER_DELAY,
    TRIGGER_GOROUTINES,
    TRIGGER_SIGNAL,
};

/* In the trace's ticks; INT64_MAX for off. */
extern HIDDEN _Atomic int64_t trigger_limits[TRIGGER_DELAY + 1];

/* Never waits; safe inside the runtime and in a signal handler. */
void trigger_fire(enum trigger trigger);

/* Call it after writing the event that took `ticks`, so that the snapshot holds that. */
static inline void trigger_check(enum trigger trigger, int64_t ticks)
{
    if (unlikely(ticks > load_relaxed(&trigger_limits[trigger])))
        trigger_fire(trigger);
}

/* Called by whoever starts and stops the ring. Stopping waits for a snapshot that is due. */
weft_status triggers_start(const weft_ring_options *options);
void triggers_stop(void);
