/* `summary --json` of any input, with its findings: what `summary` prints and `check` gates on. */
#pragma once

#include "analyzer/analysis/summary.h"
#include "analyzer/report/findings.h"

/* Adds "findings" to the summary's keys. It is null if there was not enough to tell. */
json_t *overview_json(const struct summary *summary, const struct findings *findings,
                      const char *operands);

/* Makes a pass over a trace, or reads a log. Findings take time, and are null unless wanted. */
json_t *overview_read(struct input *input, struct window window, bool with_findings,
                      GError **error);
