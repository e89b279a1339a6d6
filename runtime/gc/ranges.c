/* Root ranges, in several lists so that making and freeing channels does not contend. A list is
 * scanned a piece at a time, under its lock. Adding or removing a range while marking counts as a
 * store to all of it. */
#include "runtime/gc/bits.h"
#include "runtime/gc/cycle.h"
#include "runtime/gc/hooks.h"
#include "runtime/gc/roots.h"

enum { SHARDS = 16, PIECE = 4096, RANGE_WORK = 64 };

struct shard {
    alignas(ARCH_CACHE_LINE) struct lock lock;
    struct root_range *first;
    uint32_t pass;             /* which one the next two fields belong to */
    struct root_range *cursor; /* the next to scan, from `offset` on */
    size_t offset;
};

static struct {
    struct shard shards[SHARDS];
    uint32_t pass;
    _Atomic uint32_t unscanned; /* a bit for each shard */
    _Atomic uint64_t bytes;
} ranges;

static const char *range_end(const struct root_range *range)
{
    return (const char *)range->start + range->bytes;
}

/* A piece ends on an aligned address, so that none splits a pointer. */
static size_t piece_bytes(const struct root_range *range, size_t offset)
{
    return min_u64(range->bytes - offset, PIECE - ((uintptr_t)range->start + offset) % PIECE);
}

void ranges_add(struct m *m, struct root_range *range)
{
    range->shard = m->p->id % SHARDS;
    struct shard *shard = &ranges.shards[range->shard];
    lock_acquire(&shard->lock);
    range->previous = &shard->first;
    range->next = shard->first;
    if (range->next)
        range->next->previous = &range->next;
    shard->first = range;
    lock_release(&shard->lock);
}

/* The range is in its list meanwhile and does not change, so cycles may end and begin. */
static void shade_range(struct m *m, const struct root_range *range)
{
    for (size_t at = 0, bytes; at < range->bytes && gc_is_marking(); at += bytes) {
        if (at)
            gc_safepoint(m);
        bytes = piece_bytes(range, at);
        if (gc_is_marking())
            gc_copy_barrier(m, NULL, (const char *)range->start + at, bytes);
    }
}

void gc_add_root_range(struct root_range *range)
{
    struct m *m = runtime_enter();
    ranges_add(m, range);
    shade_range(m, range);
    runtime_leave(m);
}

void gc_remove_root_range(struct root_range *range)
{
    struct m *m = runtime_enter();
    shade_range(m, range);
    struct shard *shard = &ranges.shards[range->shard];
    lock_acquire(&shard->lock);
    if (shard->cursor == range) {
        shard->cursor = range->next;
        shard->offset = 0;
    }
    *range->previous = range->next;
    if (range->next)
        range->next->previous = range->previous;
    lock_release(&shard->lock);
    runtime_leave(m);
}

void ranges_begin(void)
{
    ranges.pass++;
    store_relaxed(&ranges.unscanned, (1u << SHARDS) - 1);
    store_relaxed(&ranges.bytes, 0);
}

bool ranges_remain(void)
{
    return load_relaxed(&ranges.unscanned);
}

/* Returns how many bytes it scanned. */
static size_t scan_piece(struct shard *shard, struct marker *marker)
{
    const struct root_range *range = shard->cursor;
    const char *low = (const char *)range->start + shard->offset;
    size_t bytes = piece_bytes(range, shard->offset);
    (range->precise ? mark_refs : mark_conservatively)(marker, low, low + bytes);
    shard->offset += bytes;
    if (shard->offset == range->bytes) {
        shard->cursor = range->next;
        shard->offset = 0;
    }
    marker->work += bytes + RANGE_WORK;
    return bytes;
}

bool ranges_scan_some(struct marker *marker)
{
    uint32_t unscanned = load_relaxed(&ranges.unscanned);
    if (!unscanned)
        return false;
    int index = __builtin_ctz(unscanned);
    struct shard *shard = &ranges.shards[index];
    lock_acquire(&shard->lock);
    if (shard->pass != ranges.pass) {
        shard->pass = ranges.pass;
        shard->cursor = shard->first;
    }
    uint64_t bytes = 0;
    for (uint64_t enough = marker->work + PIECE; shard->cursor && marker->work < enough;)
        bytes += scan_piece(shard, marker);
    if (!shard->cursor)
        atomic_fetch_and(&ranges.unscanned, ~(1u << index));
    lock_release(&shard->lock);
    atomic_fetch_add_explicit(&ranges.bytes, bytes, memory_order_relaxed);
    return true;
}

uint64_t ranges_scanned_bytes(void)
{
    return load_relaxed(&ranges.bytes);
}

void ranges_visit(bool precise, root_visitor *visit, void *state)
{
    for (int i = 0; i < SHARDS; i++) {
        for (const struct root_range *range = ranges.shards[i].first; range; range = range->next) {
            if (range->precise == precise)
                visit(state, range->start, range_end(range));
        }
    }
}
