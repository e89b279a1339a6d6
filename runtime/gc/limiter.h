/* The CPU limiter. When the live heap is past the memory limit, assists would take nearly all of
 * the program's time. The limiter then calls them off for part of it, and lets the heap grow. */
#pragma once

#include "runtime/sched/sched.h"

/* Accounts for the time since the last call, and returns whether assists are called off. Called
 * inside the runtime. */
bool limiter_update(struct m *m, int64_t now);

/* The last cycle in which they were, or 0. */
uint64_t limiter_last_cycle(void);
