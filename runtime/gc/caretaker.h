/* The caretaker: one goroutine that sweeps in the background, returns free pages to the system and
 * collects when nothing else has for two minutes. Call these inside the runtime. */
#pragma once

#include "runtime/sched/sched.h"

/* In nanoseconds. Only tests change them, before the first allocation. */
extern HIDDEN struct caretaker_periods {
    int64_t release, collect;
} caretaker_periods;

/* Starts it, if it is not running. */
void caretaker_start(struct m *m);

/* Has it look for work, if it was started. */
void caretaker_wake(struct m *m);
