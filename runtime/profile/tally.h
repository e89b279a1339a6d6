/* Sums kept by stack. Finding and adding are lock-free and safe in a signal handler.
 *
 * A tally is one lazily committed mapping: a hash index, then buckets, which never move or go. Once
 * it is full, new stacks share one bucket, so totals stay right. Zero is empty. */
#pragma once

#include "formats/pprof.h"
#include "runtime/trace/callers.h"

/* What tells buckets apart besides their stacks. It has no padding. */
struct origin {
    const char *name; /* an allocation's type, or what stands for a missing stack; static text */
    uint64_t bytes;   /* of each allocation */
    uint32_t rate, boxed;
};

struct bucket {
    _Atomic int64_t values[PPROF_MAX_VALUES];
    uint32_t next, older, depth; /* in its chain, and among all */
    struct origin origin;
    uint64_t flags, pcs[]; /* as in struct callers */
};

struct tally {
    struct tally_memory *_Atomic memory;
};

/* Finds or makes the bucket; `callers` may be null. Null only if the tally could not be mapped. */
struct bucket *tally_find(struct tally *tally, const struct callers *callers, struct origin origin);

/* The same for a stack of any depth. */
struct bucket *tally_find_stack(struct tally *tally, uint64_t flags, const uint64_t *pcs,
                                size_t depth, struct origin origin);

/* Adds to the first two values of `bucket`, unless it is null. */
void bucket_add(struct bucket *bucket, int64_t count, int64_t amount);

/* Steps through the buckets: start with null, and stop at null. Others may be adding meanwhile. */
struct bucket *tally_next(const struct tally *tally, const struct bucket *bucket);

/* Adds the first two values of each bucket in `from`, times `sign`. */
void tally_add(struct tally *sum, const struct tally *from, int sign);

/* Returns false without memory. Afterwards tally_find cannot fail. */
bool tally_prepare(struct tally *tally);

/* Nobody else may be using it. */
void tally_clear(struct tally *tally);
