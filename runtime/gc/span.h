/* The heap is one range of addresses, in pages. A span is a row of pages that holds equal slots of
 * one pool, or one large object, so an object needs no header: its address gives its span, and the
 * span its size, type and mark bit.
 *
 * Invariants:
 *   - A slot holds an object if its span is `full` or its `live` bit is set. A span becomes full
 *     when a P takes it to allocate from; slots that the P never uses are zeroed garbage.
 *   - No span is freed or swept while marking, so any word may be looked up then. */
#pragma once

#include "runtime/base/compiler.h"
#include "runtime/gc/bits.h"

#include <stdalign.h>

enum {
    HEAP_PAGE = 8192,
    WORD = sizeof(void *),
    MIN_SLOT = 16,
    MAX_SLOT = 32768,
    SPAN_SLOTS = HEAP_PAGE / MIN_SLOT,
    SPAN_WORDS = SPAN_SLOTS / 64,
};

/* How the references in a slot are found. */
enum scan { SCAN_NOTHING, SCAN_BY_MASK, SCAN_BY_TYPE };

struct span {
    /* What marking reads comes first, to share a cache line. */
    alignas(64) char *start;
    size_t slot_size;
    uint64_t ref_mask;   /* a bit for each word of a slot */
    uint32_t reciprocal; /* 2^32 / slot_size, rounded up; 0 for a large object */
    uint16_t slots;
    _Atomic bool full;
    _Atomic uint8_t scan; /* enum scan */
    _Atomic uint64_t marks[SPAN_WORDS];

    uint64_t live[SPAN_WORDS]; /* the marks of the last cycle */
    uint32_t pages;
    _Atomic uint32_t swept; /* the sweep generation that last swept or made it */
    struct pool *pool;
    struct span *next; /* in its pool's list of spans with room */
    struct gc_watch *_Atomic watches;
};

struct arena {
    _Atomic size_t bytes; /* that may be touched; it grows after the other fields are set */
    char *base;
    _Atomic uint32_t *heads; /* for each page, 1 + the first page of its span; 0 if it has none */
    struct span *spans;      /* by first page */
};

extern HIDDEN struct arena arena;

struct object {
    struct span *span; /* null for no object */
    size_t index;
};

/* The slot that `address` lies in, which may be free. */
ALWAYS_INLINE struct object slot_at(uintptr_t address)
{
    size_t bytes = load_acquire(&arena.bytes);
    size_t offset = address - (uintptr_t)arena.base;
    uint32_t head = offset < bytes ? load_acquire(&arena.heads[offset / HEAP_PAGE]) : 0;
    if (!head)
        return (struct object){0};
    struct span *span = &arena.spans[head - 1];
    size_t index = (offset - (size_t)(head - 1) * HEAP_PAGE) * span->reciprocal >> 32;
    return (struct object){index < span->slots ? span : NULL, index};
}

ALWAYS_INLINE bool object_is_marked(struct object object)
{
    return load_relaxed(&object.span->marks[object.index / 64]) >> object.index % 64 & 1;
}

ALWAYS_INLINE char *object_start(struct object object)
{
    return object.span->start + object.index * object.span->slot_size;
}

/* Whether there is an object in the slot, and marking has yet to reach it. */
ALWAYS_INLINE bool object_is_white(struct object object)
{
    /* Acquire: a span is blackened before it becomes full. Pairs with span_claim. */
    return object.span &&
           (load_acquire(&object.span->full) || bit_get(object.span->live, object.index)) &&
           !object_is_marked(object);
}

/* The span that starts at `page`, if one does. */
static inline struct span *span_starting_at(size_t page)
{
    return load_acquire(&arena.heads[page]) == page + 1 ? &arena.spans[page] : NULL;
}

static inline size_t span_words(const struct span *span)
{
    return (span->slots + 63) / 64;
}
