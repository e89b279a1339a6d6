/* Pools: the spans of one type and one slot size. Every type without references shares the pools of
 * plain bytes. Call these inside the runtime. */
#pragma once

#include "runtime/base/lock.h"
#include "runtime/gc/span.h"

#include <weft/type.h>

/* Slots grow by 16 bytes up to 256, and then in eight steps for each doubling. */
enum { SIZE_CLASSES = 72, MAX_POOLS = 1 << 17 };

struct pool {
    const weft_type *type;
    uint32_t id;               /* never 0 */
    uint32_t slot_size, pages; /* 0 in a pool of large objects */
    enum scan scan;
    uint64_t ref_mask;

    struct lock lock;
    uint32_t generation; /* `roomy` is empty unless this is the sweep generation */
    struct span *roomy;  /* swept spans that have free slots */
};

/* The pools of a type's arrays: their ids by size class, 0 until made. */
struct weft_layout {
    const weft_type *type;
    _Atomic uint32_t ids[SIZE_CLASSES + 1]; /* the last is for large objects */
};

/* `size` is from 1 to MAX_SLOT. */
ALWAYS_INLINE size_t size_class(size_t size)
{
    if (size <= 256)
        return (size - 1) / 16;
    int shift = 60 - __builtin_clzll(size - 1);
    return (size_t)(shift - 4) * 8 + ((size - 1) >> shift);
}

/* The pool for one value of `type`, whose id is then type->pool unless the value is large; and the
 * pool for an array or a value with a tail, of `size` bytes in all. */
struct pool *pool_of_value(weft_type *type);
struct pool *pool_of_array(weft_type *type, size_t size);

void pool_put(struct pool *pool, struct span *span, uint32_t generation);
struct span *pool_take(struct pool *pool, uint32_t generation);

typedef void ref_visitor(void *state, const char *first, const char *end);

ALWAYS_INLINE void visit_fields(const weft_type *type, const char *value, const char *from,
                                const char *end, ref_visitor *visit, void *state)
{
    for (const struct weft_ref_field *field = type->refs; field->size; field++) {
        const char *low = value + field->offset, *high = low + field->size;
        if (low < end && high > from)
            visit(state, low < from ? from : low, high > end ? end : high);
    }
}

/* Visits the rows of references that an object of `type` has in [from, end). */
ALWAYS_INLINE void visit_refs(const weft_type *type, const char *object, const char *from,
                              const char *end, ref_visitor *visit, void *state)
{
    if (type->tail) {
        visit_fields(type, object, from, end, visit, state);
        object += type->tail_offset;
        from = from < object ? object : from;
        type = type->tail;
    }
    if (from >= end || !type->refs[0].size)
        return;
    if (type->refs[0].size == type->size) {
        visit(state, from, end);
        return;
    }
    for (const char *at = from - (size_t)(from - object) % type->size; at < end; at += type->size)
        visit_fields(type, at, from, end, visit, state);
}
