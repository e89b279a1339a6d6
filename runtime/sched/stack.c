#include "runtime/sched/stack.h"

#include "runtime/debug/fatal.h"
#include "runtime/debug/sanitizer.h"
#include "runtime/os/guard.h"
#include "runtime/sched/sched.h"

#include <string.h>

enum {
    BATCH = STACK_CACHE_SLOTS / 2,
    FRESH_BATCH = 8,
    CROWD = 1024,
    /* Tops at the same offset in a page would all compete for one set of the first-level cache. */
    COLOURS = 16,
    /* The low bits of a cold stack's top hold the enum guard_kind that it still lacks, or 0. */
    LACKING_GUARD = ARCH_CACHE_LINE - 1,
};

struct tops {
    char **items;
    size_t count;
};

/* Both arrays have room for every stack, so that freeing one never allocates. */
static struct pool {
    struct lock lock;
    struct tops warm, cold; /* free stacks with and without pages */
    size_t total, capacity;
    size_t unused; /* how many at the bottom of `warm` have lain there since the last release */
} pools[STACK_LARGEST_ORDER + 1];

static struct lock mapping_lock;
static _Atomic size_t stacks_with_pages;

char *g_stack_limit(const struct g *g)
{
    return stack_limit(g->stack_top, g->stack_order);
}

static void count_with_pages(size_t more)
{
    bool crowded = atomic_fetch_add(&stacks_with_pages, more) + more > CROWD;
    if (crowded != load_relaxed(&sched.crowded))
        store_relaxed(&sched.crowded, crowded);
}

static bool make_room(struct pool *pool, size_t total)
{
    if (total <= pool->capacity)
        return true;
    size_t capacity = (2 * total + 511) & -512;
    char **items = os_map(2 * capacity * sizeof *items);
    if (!items)
        return false;
    if (pool->capacity) {
        memcpy(items, pool->warm.items, pool->warm.count * sizeof *items);
        memcpy(items + capacity, pool->cold.items, pool->cold.count * sizeof *items);
        os_unmap(pool->warm.items, 2 * pool->capacity * sizeof *items);
    }
    pool->warm.items = items;
    pool->cold.items = items + capacity;
    pool->capacity = capacity;
    return true;
}

static weft_status grow(struct pool *pool, int order, size_t count)
{
    if (!make_room(pool, pool->total + count))
        return WEFT_NO_MEMORY;
    size_t stride = STACK_GUARD_BYTES + ((size_t)1 << order);
    char *memory;
    enum guard_kind kind;
    lock_acquire(&mapping_lock);
    weft_status status = guard_map(count * stride, count, &memory, &kind);
    lock_release(&mapping_lock);
    if (status != WEFT_OK)
        return status;
    sanitizer_set_usable(memory, count * stride, false);
    for (size_t i = 1; i <= count; i++)
        pool->cold.items[pool->cold.count++] =
            memory + i * stride - (pool->total + i) % COLOURS * ARCH_CACHE_LINE + kind;
    pool->total += count;
    return WEFT_OK;
}

weft_status stack_reserve(size_t count)
{
    struct pool *pool = &pools[STACK_USUAL_ORDER];
    lock_acquire(&pool->lock);
    weft_status status = grow(pool, STACK_USUAL_ORDER, count);
    lock_release(&pool->lock);
    return status;
}

static size_t pop_tops(struct tops *from, char **to, size_t most)
{
    size_t count = from->count < most ? from->count : most;
    from->count -= count;
    for (size_t i = 0; i < count; i++)
        to[i] = from->items[from->count + i];
    return count;
}

static void push_tops(struct pool *pool, struct tops *to, char *const *tops, size_t count)
{
    lock_acquire(&pool->lock);
    memcpy(to->items + to->count, tops, count * sizeof *tops);
    to->count += count;
    lock_release(&pool->lock);
}

/* Gives guards to all of `tops` at once, if they all lack markers. */
static void guard_together(char **tops, size_t count, int order)
{
    struct iovec guards[BATCH] = {0}, pages[BATCH] = {0};
    for (size_t i = 0; i < count; i++) {
        if (((uintptr_t)tops[i] & LACKING_GUARD) != GUARD_MARKER)
            return;
        char *limit = stack_limit(tops[i] - GUARD_MARKER, order);
        guards[i] = (struct iovec){limit - STACK_GUARD_BYTES, STACK_GUARD_BYTES};
        pages[i] = (struct iovec){limit + ((size_t)1 << order) - ARCH_PAGE, ARCH_PAGE};
    }
    if (guard_install_markers(guards, pages, count))
        for (size_t i = 0; i < count; i++)
            tops[i] -= GUARD_MARKER;
}

static char *guarded(char *top, int order)
{
    enum guard_kind lacking = (uintptr_t)top & LACKING_GUARD;
    top -= lacking;
    if (lacking &&
        !guard_install(lacking, stack_limit(top, order) - STACK_GUARD_BYTES, STACK_GUARD_BYTES))
        fatal("out of memory for a stack's guard");
    sanitizer_set_usable(stack_limit(top, order), (size_t)1 << order, true);
    return top;
}

/* Takes up to `most` stacks, warm ones if there are any. Drops the pool's lock. */
static size_t take_and_unlock(struct pool *pool, int order, char **to, size_t most)
{
    size_t warm = pop_tops(&pool->warm, to, most);
    size_t fresh = most < FRESH_BATCH || load_relaxed(&sched.crowded) ? most : FRESH_BATCH;
    size_t cold = warm ? 0 : pop_tops(&pool->cold, to, fresh);
    if (pool->unused > pool->warm.count)
        pool->unused = pool->warm.count;
    lock_release(&pool->lock);
    if (cold > FRESH_BATCH)
        guard_together(to, cold, order);
    for (size_t i = 0; i < cold; i++)
        to[i] = guarded(to[i], order);
    if (cold)
        count_with_pages(cold);
    return warm + cold;
}

void stack_refill(struct p *p)
{
    struct pool *pool = &pools[STACK_USUAL_ORDER];
    /* There is always one, though stack_release_cold may have it in hand. */
    for (unsigned round = 0;; backoff(&round)) {
        lock_acquire(&pool->lock);
        if ((p->stack_count = take_and_unlock(pool, STACK_USUAL_ORDER, p->stacks, BATCH)))
            return;
    }
}

void stack_spill(struct p *p)
{
    struct pool *pool = &pools[STACK_USUAL_ORDER];
    push_tops(pool, &pool->warm, p->stacks, BATCH);
    p->stack_count -= BATCH;
    memmove(p->stacks, p->stacks + BATCH, p->stack_count * sizeof *p->stacks);
}

weft_status stack_take_sized(int order, char **top)
{
    struct pool *pool = &pools[order];
    lock_acquire(&pool->lock);
    weft_status status = WEFT_OK;
    if (!pool->warm.count && !pool->cold.count)
        status = grow(pool, order, order < STACK_USUAL_ORDER ? 64 : 1);
    take_and_unlock(pool, order, top, 1);
    return status;
}

void stack_put_sized(int order, char *top)
{
    push_tops(&pools[order], &pools[order].warm, &top, 1);
}

static bool release_unused(struct pool *pool, int order)
{
    char *tops[BATCH];
    for (;;) {
        lock_acquire(&pool->lock);
        size_t count = pool->unused < BATCH ? pool->unused : BATCH;
        if (!count)
            break;
        /* The newest fill the gap: their order matters less than a short time under the lock. */
        pool->unused -= count;
        char **gap = pool->warm.items + pool->unused;
        for (size_t i = count; i-- > 0;) {
            tops[i] = gap[i];
            gap[i] = pool->warm.items[--pool->warm.count];
        }
        lock_release(&pool->lock);
        for (size_t i = 0; i < count; i++)
            os_release(stack_limit(tops[i], order), (size_t)1 << order);
        count_with_pages(-count);
        push_tops(pool, &pool->cold, tops, count);
    }
    pool->unused = pool->warm.count;
    bool more = pool->unused;
    lock_release(&pool->lock);
    return more;
}

bool stack_release_cold(void)
{
    bool more = false;
    for (int order = STACK_SMALLEST_ORDER; order <= STACK_LARGEST_ORDER; order++)
        more |= release_unused(&pools[order], order);
    return more;
}

/* The mean resident size of a few stacks, spread over the G slots. A dead goroutine's slot still
 * names the stack that it had. */
static size_t sample_mean_bytes(void)
{
    enum { SAMPLES = 16, PROBES = 256 };
    size_t slots = g_slot_count(), bytes = 0, found = 0;
    for (size_t i = 0; i < PROBES && i < slots && found < SAMPLES; i++) {
        const volatile struct g *g = g_slot(i * 2654435761 % slots);
        char *top = g->stack_top;
        int order = g->stack_order;
        if (top && order >= STACK_SMALLEST_ORDER) {
            bytes += os_resident_bytes(stack_limit(top, order), (size_t)1 << order);
            found++;
        }
    }
    return bytes > found * ARCH_PAGE ? bytes / found : ARCH_PAGE;
}

uint64_t stack_resident_bytes(void)
{
    static _Atomic int64_t sampled_at;
    static _Atomic size_t mean_bytes = ARCH_PAGE;
    int64_t now = load_relaxed(&sched.coarse_now), last = load_relaxed(&sampled_at);
    if (now - last > 100 * MILLISECOND && atomic_compare_exchange_strong(&sampled_at, &last, now))
        mean_bytes = sample_mean_bytes();
    return stacks_with_pages * mean_bytes;
}
