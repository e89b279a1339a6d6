/* Address space for stacks, with guards that fault.
 *
 * Linux 6.13 marks guards in the page tables, with no limit. Before that each guard is a mapping of
 * its own, until stacks hold half of vm.max_map_count; then userfaultfd write-protects them, where
 * it is allowed; then stacks are refused, or with GODEBUG=unguardedstacks=1 go unguarded.
 *
 * The caller keeps calls to guard_map from overlapping. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <sys/uio.h>
#include <weft/base.h>

enum guard_kind { GUARD_MARKER = 1, GUARD_MAPPING, GUARD_USERFAULT, GUARD_NONE };

/* Maps room for `stacks` stacks, and promises that a guard of `*kind` can be had for each. */
weft_status guard_map(size_t bytes, size_t stacks, char **memory, enum guard_kind *kind);

/* Returns false if the kernel is out of memory. */
bool guard_install(enum guard_kind kind, char *start, size_t bytes);

/* Installs many guards of GUARD_MARKER, and commits the `pages` that their stacks will touch first,
 * for less than a call and a fault each. Returns false, as before Linux 6.15, if any is lacking. */
bool guard_install_markers(const struct iovec *ranges, const struct iovec *pages, size_t count);
