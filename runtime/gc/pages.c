/* Pages are taken first-fit and released from the top, so the heap stays dense at its low end.
 *
 * The heap refuses huge pages. They make allocation a few percent faster, but the first touch of
 * one takes from 0.2 to 4 ms, which no signal can cut short: a request waits that long, and so does
 * every P if a pause begins meanwhile. */
#include "runtime/gc/pages.h"

#include "runtime/arch/arch.h"
#include "runtime/base/lock.h"
#include "runtime/debug/fatal.h"
#include "runtime/debug/sanitizer.h"
#include "runtime/os/os.h"
#include "runtime/os/reserve.h"

enum {
    COMMIT_PAGES = (8 << 20) / HEAP_PAGE, /* whose entries fill whole pages of each table */
    RELEASE_PAGES = (2 << 20) / HEAP_PAGE,
    HINTS = 32,
    TABLE_BLOCK = 256 << 10,
};

struct arena arena;
struct page_counts page_counts;

static struct {
    struct lock lock;
    size_t reserved;
    uint64_t *used, *resident;
    /* No free row of `count` pages starts below `from`, unless `lowest_freed` has changed that. */
    struct hint {
        size_t count, from;
    } hints[HINTS];
    size_t lowest_freed;
    size_t release_below; /* no page from here up is both free and resident */
} pages;

static size_t pages_to_reserve(void)
{
    size_t count = min_u64(os_reservable_bytes() / HEAP_PAGE, INT32_MAX);
    return count / COMMIT_PAGES * COMMIT_PAGES;
}

/* One mapping holds the pages and then their tables. */
static bool reserve(void)
{
    for (size_t count = pages_to_reserve(); count;
         count = count / 2 / COMMIT_PAGES * COMMIT_PAGES) {
        size_t bitmap_bytes = round_up(count / 8, HEAP_PAGE);
        size_t page_bytes = HEAP_PAGE + sizeof *arena.spans + sizeof *arena.heads;
        char *base = os_reserve(count * page_bytes + 2 * bitmap_bytes, HEAP_PAGE);
        if (!base)
            continue;
        char *bitmaps = base + count * page_bytes;
        if (!os_commit(bitmaps, 2 * bitmap_bytes))
            return false;
        sanitizer_keep(base, bitmaps); /* objects may hold the only pointers to malloc'ed memory */
        arena.base = base;
        arena.spans = (struct span *)(base + count * HEAP_PAGE);
        arena.heads = (_Atomic uint32_t *)(arena.spans + count);
        pages.used = (uint64_t *)bitmaps;
        pages.resident = (uint64_t *)(bitmaps + bitmap_bytes);
        pages.reserved = count;
        return true;
    }
    return false;
}

static bool commit_up_to(size_t end)
{
    size_t from = load_relaxed(&arena.bytes) / HEAP_PAGE;
    if (end <= from)
        return true;
    size_t count = round_up(end, COMMIT_PAGES) - from;
    if (!os_commit(arena.base + from * HEAP_PAGE, count * HEAP_PAGE) ||
        !os_commit(arena.spans + from, count * sizeof *arena.spans) ||
        !os_commit((void *)(arena.heads + from), count * sizeof *arena.heads))
        return false;
    store_release(&arena.bytes, (from + count) * HEAP_PAGE);
    return true;
}

/* The first free row of `count` pages, or pages.reserved. */
static size_t find_row(size_t count)
{
    for (size_t i = 0; i < HINTS && pages.lowest_freed != SIZE_MAX; i++) {
        struct hint *hint = &pages.hints[i];
        hint->from = min_u64(hint->from, excess(pages.lowest_freed, hint->count));
    }
    pages.lowest_freed = SIZE_MAX;

    struct hint *hint = &pages.hints[min_u64(count, HINTS) - 1];
    for (size_t at = hint->count <= count ? hint->from : 0;;) {
        at = bits_find(pages.used, at, pages.reserved, false);
        if (count > pages.reserved - at)
            return pages.reserved;
        size_t end = bits_find(pages.used, at, at + count, true);
        if (end == at + count) {
            *hint = (struct hint){count, at};
            return at;
        }
        at = end;
    }
}

static size_t pages_to_last_resident(size_t from, size_t end)
{
    size_t last = from;
    for (size_t at = from; (at = bits_find(pages.resident, at, end, true)) < end;)
        last = at = bits_find(pages.resident, at, end, false);
    return last - from;
}

struct span *pages_take(size_t count, size_t *dirty_bytes)
{
    lock_acquire(&pages.lock);
    size_t from = pages.reserved || reserve() ? find_row(count) : 0, end = from + count;
    if (end > pages.reserved || !commit_up_to(end)) {
        lock_release(&pages.lock);
        return NULL;
    }
    *dirty_bytes = pages_to_last_resident(from, end) * HEAP_PAGE;
    add_owned(&page_counts.resident, bits_fill(pages.resident, from, end, true));
    add_owned(&page_counts.used, bits_fill(pages.used, from, end, true));
    store_relaxed(&page_counts.ever_used, max_u64(load_relaxed(&page_counts.ever_used), end));
    lock_release(&pages.lock);

    struct span *span = &arena.spans[from];
    *span = (struct span){.start = arena.base + from * HEAP_PAGE, .pages = count};
    return span;
}

static void set_heads(const struct span *span, uint32_t head)
{
    _Atomic uint32_t *heads = &arena.heads[span - arena.spans];
    for (size_t i = 0, count = span->pages; i < count; i++)
        store_release(&heads[i], head);
}

void pages_publish(struct span *span)
{
    set_heads(span, span - arena.spans + 1);
}

static void put_back(size_t from, size_t end)
{
    bits_fill(pages.used, from, end, false);
    pages.lowest_freed = min_u64(pages.lowest_freed, from);
}

void pages_free(struct span *span)
{
    size_t from = span - arena.spans, count = span->pages;
    set_heads(span, 0);
    lock_acquire(&pages.lock);
    put_back(from, from + count);
    add_owned(&page_counts.used, -count);
    pages.release_below = max_u64(pages.release_below, from + count);
    lock_release(&pages.lock);
}

bool pages_could_hold(size_t bytes)
{
    lock_acquire(&pages.lock);
    bool could = (pages.reserved || reserve()) && bytes / HEAP_PAGE < pages.reserved;
    lock_release(&pages.lock);
    return could;
}

static bool is_releasable(size_t page)
{
    return bit_get(pages.resident, page) && !bit_get(pages.used, page);
}

/* The page after the highest one that is free and resident, or 0. */
static size_t releasable_end(void)
{
    size_t end = pages.release_below;
    while (end && !is_releasable(end - 1)) {
        size_t word = (end - 1) / 64;
        end = pages.resident[word] & ~pages.used[word] ? end - 1 : word * 64;
    }
    return end;
}

size_t pages_release(size_t most)
{
    lock_acquire(&pages.lock);
    size_t end = releasable_end(), from = end;
    while (from && end - from < min_u64(most, RELEASE_PAGES) && is_releasable(from - 1))
        from--;
    pages.release_below = from;
    if (from == end) {
        lock_release(&pages.lock);
        return 0;
    }
    /* The pages pass for used while the lock is dropped for the system calls. */
    bits_fill(pages.used, from, end, true);
    lock_release(&pages.lock);

    os_release(arena.base + from * HEAP_PAGE, (end - from) * HEAP_PAGE);
    char *spans = (char *)round_up((uintptr_t)&arena.spans[from], ARCH_PAGE);
    size_t span_bytes = excess((uintptr_t)&arena.spans[end], (uintptr_t)spans);
    os_release(spans, span_bytes / ARCH_PAGE * ARCH_PAGE);

    lock_acquire(&pages.lock);
    put_back(from, end);
    add_owned(&page_counts.resident, -bits_fill(pages.resident, from, end, false));
    lock_release(&pages.lock);
    return end - from;
}

void *table_try_alloc(size_t bytes)
{
    static struct lock lock;
    static char *block;
    static size_t left;

    bytes = round_up(bytes, alignof(struct span));
    lock_acquire(&lock);
    if (left < bytes) {
        block = os_map(round_up(bytes, TABLE_BLOCK));
        left = block ? round_up(bytes, TABLE_BLOCK) : 0;
    }
    char *memory = NULL;
    if (block) {
        left -= bytes;
        memory = block + left;
        add_owned(&page_counts.table_bytes, bytes);
    }
    lock_release(&lock);
    return memory;
}

void *table_alloc(size_t bytes)
{
    void *memory = table_try_alloc(bytes);
    if (!memory)
        fatal("out of memory for the collector's tables");
    return memory;
}

size_t table_bytes(void)
{
    return load_relaxed(&page_counts.table_bytes) +
           load_relaxed(&page_counts.resident) * sizeof *arena.spans +
           load_relaxed(&page_counts.ever_used) * sizeof *arena.heads;
}
