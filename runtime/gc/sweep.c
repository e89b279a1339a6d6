#include "runtime/gc/sweep.h"

#include "runtime/gc/alloc.h"
#include "runtime/gc/cycle.h"
#include "runtime/gc/pages.h"
#include "runtime/gc/poison.h"
#include "runtime/gc/pool.h"
#include "runtime/trace/hooks.h"

static struct {
    /* Changed only with the world stopped. */
    uint32_t generation;
    size_t end_page;

    alignas(ARCH_CACHE_LINE) _Atomic size_t next_page, done_pages;
    struct lock watch_lock; /* guards every span's watches */
} sweep;

uint32_t sweep_generation(void)
{
    return sweep.generation;
}

void sweep_begin(void)
{
    sweep.generation = (sweep.generation + 1) % SWEEP_UNBORN;
    sweep.end_page = load_relaxed(&page_counts.ever_used);
    store_relaxed(&sweep.next_page, 0);
    store_relaxed(&sweep.done_pages, 0);
}

bool sweep_is_drained(void)
{
    return load_relaxed(&sweep.next_page) >= sweep.end_page;
}

/* The caller holds the object, so it is marked if its span is yet to be swept. */
bool gc_watch(struct gc_watch *watch, const void *address)
{
    struct object object = slot_at((uintptr_t)address);
    if (!object.span)
        return false;
    watch->index = object.index;
    lock_acquire(&sweep.watch_lock);
    watch->next = load_relaxed(&object.span->watches);
    store_relaxed(&object.span->watches, watch);
    lock_release(&sweep.watch_lock);
    return true;
}

static void report_deaths(struct m *m, struct span *span)
{
    struct gc_watch *kept = NULL, *dead = NULL, *next;
    lock_acquire(&sweep.watch_lock);
    for (struct gc_watch *watch = load_relaxed(&span->watches); watch; watch = next) {
        struct gc_watch **list =
            object_is_marked((struct object){span, watch->index}) ? &kept : &dead;
        next = watch->next;
        watch->next = *list;
        *list = watch;
    }
    store_relaxed(&span->watches, kept);
    lock_release(&sweep.watch_lock);
    for (; dead; dead = next) {
        next = dead->next;
        dead->died(m, dead);
    }
}

/* Returns how many bytes it freed. */
static size_t sweep_span(struct m *m, struct span *span)
{
    if (load_relaxed(&span->watches))
        report_deaths(m, span);
    poison_dead(span);

    size_t before = 0, after = 0;
    for (size_t word = 0; word < span_words(span); word++) {
        before += __builtin_popcountll(span->live[word]);
        span->live[word] = load_relaxed(&span->marks[word]);
        after += __builtin_popcountll(span->live[word]);
        store_relaxed(&span->marks[word], 0);
    }
    size_t freed = ((load_relaxed(&span->full) ? span->slots : before) - after) * span->slot_size;
    store_relaxed(&span->full, after == span->slots);
    store_relaxed(&span->swept, sweep.generation);
    if (!after)
        pages_free(span);
    else if (after < span->slots && poison_allows_slot_reuse())
        pool_put(span->pool, span, sweep.generation);
    return freed;
}

bool sweep_some(struct m *m)
{
    if (sweep_is_drained())
        return false;
    size_t first = atomic_fetch_add(&sweep.next_page, SWEEP_BATCH_PAGES);
    size_t end = min_u64(first + SWEEP_BATCH_PAGES, sweep.end_page), swept = 0, freed = 0;
    if (first >= end)
        return false;

    TRACE(sweep_begin, m);
    for (size_t page = first; page < end; page++) {
        struct span *span = span_starting_at(page);
        uint32_t generation = span ? load_relaxed(&span->swept) : SWEEP_UNBORN;
        if (generation != sweep.generation && generation != SWEEP_UNBORN) {
            swept += (size_t)span->pages * HEAP_PAGE;
            freed += sweep_span(m, span);
        }
    }
    TRACE(sweep_end, m, swept, freed);
    atomic_fetch_add(&sweep.done_pages, end - first);
    return true;
}

void sweep_finish(struct m *m, uint32_t generation)
{
    unsigned round = 0;
    while (sweep.generation == generation && atomic_load(&sweep.done_pages) < sweep.end_page) {
        if (!sweep_some(m))
            backoff(&round);
        gc_safepoint(m);
    }
}
