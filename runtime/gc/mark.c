#include "runtime/gc/mark.h"

#include "runtime/debug/fatal.h"
#include "runtime/gc/pages.h"
#include "runtime/gc/poison.h"
#include "runtime/gc/pool.h"
#include "runtime/gc/roots.h"

#include <string.h>

enum {
    CHUNK_GREYS = 255,
    PIECE = 4096,       /* a larger object is scanned in pieces of this size */
    SHARE_STEP = 8192,  /* bytes scanned between looks at whether others lack work */
    PREFETCH_DEPTH = 8, /* objects on their way from memory while one is scanned */
    PENDING_DEPTH = 8,  /* likewise references, while their spans are */
};

/* An object to scan from `from` on. */
struct grey {
    const char *from;
    struct span *span;
};

struct grey_chunk {
    struct grey_chunk *next;
    size_t count;
    struct grey greys[CHUNK_GREYS];
};

static struct {
    alignas(ARCH_CACHE_LINE) struct lock lock;
    struct grey_chunk *_Atomic shared;
    struct grey_chunk *spare;

    alignas(ARCH_CACHE_LINE) _Atomic int busy;
    _Atomic uint64_t work;
} mark;

static struct grey_chunk *chunk_make(void)
{
    lock_acquire(&mark.lock);
    struct grey_chunk *chunk = mark.spare;
    if (chunk)
        mark.spare = chunk->next;
    lock_release(&mark.lock);
    return chunk ? chunk : table_alloc(sizeof *chunk);
}

/* Shares the `count` oldest greys, which in a deep structure lead to the most work. */
static NOINLINE void share(struct grey_chunk *own, size_t count)
{
    struct grey_chunk *chunk = chunk_make();
    chunk->count = count;
    own->count -= count;
    memcpy(chunk->greys, own->greys, count * sizeof(struct grey));
    memmove(own->greys, own->greys + count, own->count * sizeof(struct grey));
    lock_acquire(&mark.lock);
    chunk->next = load_relaxed(&mark.shared);
    store_relaxed(&mark.shared, chunk);
    lock_release(&mark.lock);
}

/* Trades the marker's empty chunk for a shared one. */
static bool take_shared(struct marker *marker)
{
    INVARIANT(!marker->greys->count);
    if (!load_relaxed(&mark.shared))
        return false;
    lock_acquire(&mark.lock);
    struct grey_chunk *chunk = load_relaxed(&mark.shared);
    if (chunk) {
        store_relaxed(&mark.shared, chunk->next);
        marker->greys->next = mark.spare;
        mark.spare = marker->greys;
        marker->greys = chunk;
    }
    lock_release(&mark.lock);
    return chunk;
}

struct marker *marker_open(struct m *m)
{
    struct marker *marker = &m->p->gc.marker;
    lock_acquire(&marker->lock);
    if (!marker->greys)
        marker->greys = chunk_make();
    return marker;
}

void marker_close(struct marker *marker)
{
    lock_release(&marker->lock);
}

ALWAYS_INLINE void push(struct marker *marker, struct grey grey)
{
    struct grey_chunk *chunk = marker->greys;
    if (unlikely(chunk->count == CHUNK_GREYS))
        share(chunk, CHUNK_GREYS / 2);
    chunk->greys[chunk->count++] = grey;
}

/* A stale word may name a free slot, which must stay unmarked: its contents are garbage. */
ALWAYS_INLINE void shade(struct marker *marker, struct object object)
{
    struct span *span = object.span;
    if (!span || !object_is_white(object))
        return;
    uint64_t bit = (uint64_t)1 << object.index % 64;
    if (atomic_fetch_or_explicit(&span->marks[object.index / 64], bit, memory_order_relaxed) & bit)
        return;
    marker->marked_bytes += span->slot_size;
    marker->marked_objects++;
    if (load_relaxed(&span->scan) != SCAN_NOTHING)
        push(marker, (struct grey){object_start(object), span});
}

void mark_object(struct m *m, struct object object)
{
    struct marker *marker = marker_open(m);
    shade(marker, object);
    marker_close(marker);
}

ALWAYS_INLINE uintptr_t load_ref(const char *ref)
{
    return __atomic_load_n((const uintptr_t *)ref, __ATOMIC_RELAXED);
}

void mark_refs(struct marker *marker, const void *low, const void *high)
{
    for (uintptr_t at = round_up((uintptr_t)low, WORD); at + WORD <= (uintptr_t)high; at += WORD)
        shade(marker, slot_at(load_ref((const char *)at)));
}

void mark_conservatively(struct marker *marker, const void *low, const void *high)
{
    for (uintptr_t at = round_up((uintptr_t)low, WORD); at + WORD <= (uintptr_t)high; at += WORD) {
        uintptr_t word = poison_peek((const uintptr_t *)at);
        if (word - (uintptr_t)arena.base > load_relaxed(&arena.bytes))
            continue;
        shade(marker, slot_at(word));
        struct object before = slot_at(word - 1);
        if (before.span && before.span->reciprocal) /* a large object has a byte to spare */
            shade(marker, before);
    }
}

/* References that wait to be shaded while their spans come from memory. */
struct pending {
    struct marker *marker;
    size_t count;
    uintptr_t words[PENDING_DEPTH]; /* null where there is none */
};

/* Shades the reference that has waited longest. Most spans are of one page. */
ALWAYS_INLINE void shade_later(struct pending *pending, uintptr_t word)
{
    uintptr_t page = (word - (uintptr_t)arena.base) / HEAP_PAGE;
    __builtin_prefetch((void *)((uintptr_t)arena.heads + page * sizeof *arena.heads));
    __builtin_prefetch((void *)((uintptr_t)arena.spans + page * sizeof *arena.spans));
    uintptr_t *place = &pending->words[pending->count++ % PENDING_DEPTH], oldest = *place;
    *place = word;
    if (oldest)
        shade(pending->marker, slot_at(oldest));
}

static void shade_pending(struct pending *pending)
{
    for (uintptr_t *word = pending->words; word < pending->words + PENDING_DEPTH; *word++ = 0)
        if (*word)
            shade(pending->marker, slot_at(*word));
}

ALWAYS_INLINE void shade_row_later(void *pending, const char *first, const char *end)
{
    for (const char *ref = first; ref < end; ref += WORD) {
        uintptr_t word = load_ref(ref);
        if (word)
            shade_later(pending, word);
    }
}

static NOINLINE size_t scan_by_type(struct pending *pending, struct grey grey)
{
    struct marker *marker = pending->marker;
    size_t index = (size_t)(grey.from - grey.span->start) * grey.span->reciprocal >> 32;
    const char *object = object_start((struct object){grey.span, index});
    const char *end = object + grey.span->slot_size;
    if (end - grey.from > PIECE) {
        end = grey.from + PIECE;
        push(marker, (struct grey){end, grey.span});
    }
    visit_refs(grey.span->pool->type, object, grey.from, end, shade_row_later, pending);
    return end - grey.from;
}

static void mark_found(struct marker *marker, struct span *span, const uint64_t *found,
                       unsigned words, size_t count)
{
    for (; words; words &= words - 1) {
        int word = __builtin_ctz(words);
        uint64_t old =
            atomic_fetch_or_explicit(&span->marks[word], found[word], memory_order_relaxed);
        if (unlikely(old & found[word]))
            count -= __builtin_popcountll(old & found[word]);
    }
    marker->marked_objects += count;
    marker->marked_bytes += count * span->slot_size;
}

/* Objects that were made together lie together. So this goes on to whatever the grey one leads to
 * in its own span, with no look-up and no queue, and marks those afterwards a word at a time.
 * Another P may scan one of them meanwhile, which does no harm. */
ALWAYS_INLINE size_t scan_by_mask(struct pending *pending, struct grey grey)
{
    struct span *span = grey.span;
    const char *start = span->start;
    const size_t size = span->slot_size, bytes = span->slots * size, reciprocal = span->reciprocal;
    const uint64_t ref_mask = span->ref_mask;
    const bool full = load_acquire(&span->full);
    uint64_t found[SPAN_WORDS] = {0};
    uint16_t queue[SPAN_SLOTS];
    unsigned words = 0;
    size_t scanned = 0, count = 0;
    for (const char *object = grey.from;; object = start + queue[scanned++] * size) {
        for (uint64_t mask = ref_mask; mask; mask &= mask - 1) {
            uintptr_t word = load_ref(object + (size_t)__builtin_ctzll(mask) * WORD);
            size_t offset = word - (uintptr_t)start, index = offset * reciprocal >> 32;
            if (offset >= bytes || (!full && !bit_get(span->live, index))) {
                if (word)
                    shade_later(pending, word);
            } else if (!((found[index / 64] | load_relaxed(&span->marks[index / 64])) >>
                             index % 64 &
                         1)) {
                found[index / 64] |= (uint64_t)1 << index % 64;
                words |= 1u << index / 64;
                queue[count++] = index;
                __builtin_prefetch((const void *)word);
            }
        }
        if (scanned == count)
            break;
    }
    mark_found(pending->marker, span, found, words, count);
    return (count + 1) * size;
}

ALWAYS_INLINE size_t scan(struct pending *pending, struct grey grey)
{
    bool by_mask = load_relaxed(&grey.span->scan) == SCAN_BY_MASK;
    return likely(by_mask) ? scan_by_mask(pending, grey) : scan_by_type(pending, grey);
}

/* Scans the marker's own greys. Each waits in a short queue after its prefetch (Cher, Hosking and
 * Vijaykumar, 2004). */
static void drain(struct marker *marker, uint64_t budget)
{
    struct grey_chunk *chunk = marker->greys;
    struct grey queue[PREFETCH_DEPTH];
    struct pending pending = {.marker = marker};
    size_t head = 0, tail = 0, work = 0;
    do {
        if (head == tail && !chunk->count)
            shade_pending(&pending);
        while (chunk->count && tail - head < PREFETCH_DEPTH) {
            struct grey grey = chunk->greys[--chunk->count];
            __builtin_prefetch(grey.from);
            queue[tail++ % PREFETCH_DEPTH] = grey;
        }
        if (head == tail)
            break;
        work += scan(&pending, queue[head++ % PREFETCH_DEPTH]);
    } while (work < budget);
    shade_pending(&pending);
    while (head != tail)
        push(marker, queue[--tail % PREFETCH_DEPTH]);
    marker->work += work;
}

static void share_if_wanted(struct marker *marker)
{
    if (marker->greys->count < 2 || load_relaxed(&mark.shared))
        return;
    share(marker->greys, marker->greys->count / 2);
    if (load_relaxed(&sched.idle_p_count) && !load_relaxed(&sched.stopping))
        sched_wake_p();
}

uint64_t mark_some(struct m *m, uint64_t budget)
{
    atomic_fetch_add(&mark.busy, 1);
    struct marker *marker = marker_open(m);
    while (marker->work < budget) {
        if (marker->greys->count) {
            drain(marker, min_u64(budget - marker->work, SHARE_STEP));
            share_if_wanted(marker);
        } else if (!stacks_scan_some(m, marker) && !ranges_scan_some(marker) &&
                   /* A batch of stacks that fails may have greyed objects all the same. */
                   !marker->greys->count && !take_shared(marker)) {
            break;
        }
    }
    if (marker->greys->count)
        share(marker->greys, marker->greys->count);
    uint64_t work = marker->work;
    marker->work = 0;
    marker_close(marker);
    atomic_fetch_add_explicit(&mark.work, work, memory_order_relaxed);
    atomic_fetch_sub(&mark.busy, 1);
    return work;
}

void mark_gather(void)
{
    for (int i = 0, count = load_relaxed(&sched.p_count); i < count; i++) {
        struct marker *marker = &sched.ps[i].gc.marker;
        if (!lock_try(&marker->lock))
            continue;
        if (marker->greys && marker->greys->count)
            share(marker->greys, marker->greys->count);
        marker_close(marker);
    }
}

bool mark_has_work(void)
{
    return atomic_load(&mark.shared) || stacks_remain() || ranges_remain();
}

bool mark_is_busy(void)
{
    return atomic_load(&mark.busy);
}

uint64_t mark_work_done(void)
{
    return load_relaxed(&mark.work);
}

struct mark_totals mark_take_totals(void)
{
    struct mark_totals totals = {.work = atomic_exchange(&mark.work, 0)};
    for (int i = 0, count = load_relaxed(&sched.p_count); i < count; i++) {
        struct marker *marker = &sched.ps[i].gc.marker;
        totals.bytes += marker->marked_bytes;
        totals.objects += marker->marked_objects;
        totals.work += marker->work;
        marker->marked_bytes = marker->marked_objects = marker->work = 0;
    }
    return totals;
}
