/* The goroutines behind the connections: one that sweeps out expired keys, and a few that run the
 * commands which go over the whole store, so that a flood of those cannot crowd out the rest. */
#pragma once

#include <weft.h>

weft_error *workers_start(void);

/* Has a worker call `job(arg)`, and parks until it has. */
void workers_run(void (*job)(void *), void *arg);

/* Nobody may be in workers_run, or call it later. */
void workers_stop(void);
