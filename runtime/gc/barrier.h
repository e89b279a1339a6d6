/* The write barrier, for the collector's own stores. */
#pragma once

#include "runtime/sched/sched.h"

/* Stores `value` and returns what it replaced. */
const void *barrier_exchange(struct m *m, const void *const *slot, const void *value);

/* Turn weft_store's slow path on, before the pause that begins marking; and off again. */
void barrier_raise(void);
void barrier_lower(void);
