/* Which cases of a unit are kept. For work.c alone. */
#pragma once

#include "analyzer/analysis/latency/work.h"

struct work_unit *unit_new(enum unit_type type, const char *name);
void unit_free(void *unit);

/* Counts the case, and keeps it if it is slow or is drawn. */
void unit_add(struct work_unit *unit, const struct work_case *one);
