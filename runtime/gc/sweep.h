/* Sweeping: after marking, each span's marks become its record of which slots are in use. Only
 * bitmaps are touched. Call these inside the runtime. */
#pragma once

#include "runtime/sched/sched.h"

enum { SWEEP_BATCH_PAGES = 256 };

/* In span->swept: a large object that is still being zeroed. */
#define SWEEP_UNBORN UINT32_MAX

/* Goes up by one at the end of each mark phase, which leaves every span unswept. */
uint32_t sweep_generation(void);

/* The world must be stopped. */
void sweep_begin(void);

/* Sweeps a batch of pages. Returns false if none was left. */
bool sweep_some(struct m *m);

/* Whether every batch has been begun; with the world stopped, they are then all done. */
bool sweep_is_drained(void);

/* Returns once generation `generation` is wholly swept. May pause. */
void sweep_finish(struct m *m, uint32_t generation);
