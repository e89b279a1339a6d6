/* A trace as Perfetto's timeline: a track for each P and goroutine, the collector's phases,
 * counters, and arrows for wakeups and steals. */
#pragma once

#include <stdio.h>

#include "analyzer/model/model.h"

/* Makes two passes, so the input must be rereadable. */
bool export_perfetto(struct trace *trace, FILE *out, GError **error);
