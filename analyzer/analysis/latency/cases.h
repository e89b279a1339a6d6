/* What work.c, cases.c and choice.c share. */
#pragma once

#include "analyzer/analysis/latency/work.h"

struct work_unit *unit_new(enum unit_type type, const char *name);
void unit_free(void *data);

/* Leaves it as if it had had no cases. */
void unit_forget(struct work_unit *unit);

/* Counts the case, and keeps it if it is slow or is drawn. */
void unit_add(struct work_unit *unit, const struct work_case *one);

/* Sorts the units by type, and then by the time spent in them. */
void work_rank(struct work *work);
