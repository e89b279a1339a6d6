/* Background mark workers, one goroutine for each P. Call these inside the runtime. */
#pragma once

#include "runtime/sched/sched.h"

/* Starts any that are missing. Only one thread may call it at a time. */
void workers_start(struct m *m);

/* The world must be stopped. */
void workers_begin_marking(int64_t now);
