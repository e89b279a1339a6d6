/* What `summary` says of a gctrace log. */
#pragma once

#include <jansson.h>
#include <stdio.h>

#include "analyzer/analysis/gc_history.h"

/* The keys of a trace's summary, null wherever a log does not record them, and `runs`. */
json_t *log_summary_json(const struct gc_history *history);

void log_summary_print(const struct gc_history *history, FILE *out);
