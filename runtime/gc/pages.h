/* The heap's pages, and the memory of the collector's own tables. Call these inside the runtime. */
#pragma once

#include "runtime/gc/span.h"

struct page_counts {
    _Atomic size_t used, resident, ever_used; /* used <= resident <= ever_used */
    _Atomic size_t table_bytes;
};

extern HIDDEN struct page_counts page_counts;

/* Returns a span with its `start` and `pages` set and all else zero, or null. Only its first
 * `*dirty_bytes` need zeroing. Nothing can look it up before pages_publish. */
struct span *pages_take(size_t count, size_t *dirty_bytes);
void pages_publish(struct span *span);
void pages_free(struct span *span);

/* Whether so many bytes could fit even in an empty heap. */
bool pages_could_hold(size_t bytes);

/* Gives the system back some free pages, at most `most` or 2 MiB, and says how many.
 */
size_t pages_release(size_t most);

/* Zeroed memory that is never freed. When there is none, the first returns null and the second is
 * fatal. */
void *table_try_alloc(size_t bytes);
void *table_alloc(size_t bytes);

/* All that the collector holds besides the heap's pages. */
size_t table_bytes(void);
