/* The larger parts of the page's data, in the compact forms that page.js reads. */
#pragma once

#include <jansson.h>

#include "analyzer/analysis/latency/closeups.h"
#include "analyzer/analysis/profile.h"
#include "analyzer/analysis/timeline.h"

/* {"from", "to", "slice", "gc", "busy", "labels", "closeups"}. `gc` and each P's row of `busy` hold
 * a percentage for each slice of time. In a close-up each P has one list, with four numbers for
 * each tenure: the gap before it, its length, its label and the change in the goroutine's id. */
json_t *chart_json(const struct timeline *timeline, const GPtrArray *closeups,
                   const struct symbols *symbols);

/* A tree of [function, nanoseconds, child...], without its thinnest branches. */
json_t *flame_json(const struct profile *profile);

/* A name that is short enough to repeat many times. */
json_t *name_json(const char *name);
