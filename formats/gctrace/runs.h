/* Sorts cycles into runs, a run being the life of one process. */
#pragma once

#include "formats/gctrace/gctrace.h"
#include "formats/gctrace/text.h"

struct runs *runs_new(gctrace_sink *sink, void *context);

void runs_add(struct runs *runs, const struct gctrace_cycle *cycle, const struct source *source);

/* Marks as forced the latest cycle that `source` wrote, if it is among the last few. */
void runs_mark_forced(struct runs *runs, const struct source *source);

/* Delivers what is held back and frees `runs`. Leaves `damaged_lines` 0. */
struct gctrace_totals runs_end(struct runs *runs);
