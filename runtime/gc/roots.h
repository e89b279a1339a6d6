/* The roots: goroutines' stacks (stacks.c) and registered ranges (ranges.c). Call these inside the
 * runtime. */
#pragma once

#include "runtime/gc/mark.h"

/* Brings a few stacks into the cache and returns true, if there are so few that a pause can scan
 * them. */
bool stacks_prepare(void);

/* Each makes its roots unscanned. The world must be stopped. With `now`, stacks_begin tries to scan
 * all at once, and returns whether it did. */
bool stacks_begin(struct m *m, bool now);
void ranges_begin(void);

/* Each scans a few roots, and returns false if it could not. */
bool stacks_scan_some(struct m *m, struct marker *marker);
bool ranges_scan_some(struct marker *marker);

bool stacks_remain(void);
bool ranges_remain(void);

/* Bytes scanned since the last call to the begin function. */
uint64_t stacks_scanned_bytes(void);
uint64_t ranges_scanned_bytes(void);

/* Visits every root, scanned or not. The world must be stopped. */
void stacks_visit(struct m *m, root_visitor *visit, void *state);
void ranges_visit(bool precise, root_visitor *visit, void *state);

/* As gc_add_root_range, for a range that holds nothing yet. */
struct root_range;
void ranges_add(struct m *m, struct root_range *range);
