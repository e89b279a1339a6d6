/* Allocation. A P claims a whole span of a pool, zeroes its free slots, and bumps a pointer through
 * each run of them.
 *
 * Every pause makes each P forget its runs, which costs one store. The slots that it had not used
 * are garbage until the next sweep. So a run is all white or all black, and the fast path never
 * asks whether marking is under way. */
#include "runtime/gc/alloc.h"

#include "runtime/debug/fatal.h"
#include "runtime/gc/cycle.h"
#include "runtime/gc/hooks.h"
#include "runtime/gc/pace.h"
#include "runtime/gc/pages.h"
#include "runtime/gc/poison.h"
#include "runtime/gc/pool.h"
#include "runtime/gc/sweep.h"
#include "runtime/os/os.h"
#include "runtime/os/reserve.h"

#include <string.h>

enum {
    PACE_STEP = 16 << 10, /* a P sweeps or assists after so many bytes, which keeps each brief */
    ZERO_STEP = 64 << 10,
};

struct run {
    char *next, *end;
    struct span *span;
    uint32_t slot_size, end_index;
};

enum { ARRAY = 1, BOXED = 2, MAY_FAIL = 4 };

struct request {
    weft_type *type;
    size_t size; /* SIZE_MAX if it overflowed */
    unsigned how;
};

static const struct alloc_sampler *_Atomic sampler;
static alignas(64) char empty_object[1];

void gc_set_sampler(const struct alloc_sampler *new_sampler)
{
    store_release(&sampler, new_sampler);
}

static struct span *span_make(struct m *m, struct pool *pool, size_t pages, size_t *dirty_bytes)
{
    struct span *span = pages_take(pages, dirty_bytes);
    if (!span)
        return NULL;
    pace_pages_taken(m, pages);
    poison_forget_pages(span->start, pages * HEAP_PAGE);
    span->pool = pool;
    span->slot_size = pool->slot_size ? pool->slot_size : pages * HEAP_PAGE;
    span->reciprocal = pool->slot_size ? UINT32_MAX / pool->slot_size + 1 : 0;
    span->slots = pages * HEAP_PAGE / span->slot_size;
    span->ref_mask = pool->ref_mask;
    store_relaxed(&span->swept, sweep_generation());
    pages_publish(span);
    return span;
}

/* Turns the span's free slots into objects. While marking they start black: nothing else would
 * mark one that only a scanned stack refers to. */
static void span_claim(struct span *span)
{
    for (size_t word = 0; gc_is_marking() && word < span_words(span); word++)
        atomic_fetch_or(&span->marks[word], ~span->live[word] & bits_within(word, 0, span->slots));
    /* Release: publishes the zeroes and the marks. Pairs with object_is_white. */
    store_release(&span->full, true);
}

/* Moves on to the span's next row of free slots. */
static bool run_advance(struct run *run)
{
    const struct span *span = run->span;
    size_t first = bits_find(span->live, run->end_index, span->slots, false);
    run->end_index = bits_find(span->live, first, span->slots, true);
    run->next = span->start + first * span->slot_size;
    run->end = span->start + run->end_index * span->slot_size;
    return run->next != run->end;
}

static bool run_refill(struct m *m, struct run *run, struct pool *pool)
{
    size_t dirty_bytes;
    struct span *span = pool_take(pool, sweep_generation());
    if (!span && !(span = span_make(m, pool, pool->pages, &dirty_bytes)))
        return false;
    *run = (struct run){.span = span, .slot_size = pool->slot_size};
    for (struct run row = *run; run_advance(&row);) {
        poison_lift(row.next, row.end - row.next);
        memset(row.next, 0, row.end - row.next);
    }
    store_relaxed(&span->scan, pool->scan);
    span_claim(span);
    return run_advance(run);
}

ALWAYS_INLINE void count_object(struct allocator *allocator, size_t bytes)
{
    add_owned(&allocator->bytes, bytes);
    add_owned(&allocator->objects, 1);
}

ALWAYS_INLINE void *run_take(struct allocator *allocator, struct run *run)
{
    char *object = run->next;
    size_t size = run->slot_size;
    run->next = object + size;
    count_object(allocator, size);
    return object;
}

static void *take_small(struct m *m, struct pool *pool)
{
    struct allocator *allocator = &m->p->gc.allocator;
    if (!allocator->runs) {
        if (!(allocator->runs = os_map(MAX_POOLS * sizeof(struct run))))
            return NULL;
        os_refuse_huge_pages(allocator->runs, MAX_POOLS * sizeof(struct run));
    }
    while (allocator->run_count <= pool->id)
        allocator->runs[allocator->run_count++] = (struct run){0};
    struct run *run = &allocator->runs[pool->id];
    if (run->next == run->end && !(run->span && run_advance(run)) && !run_refill(m, run, pool))
        return NULL;
    return run_take(allocator, run);
}

/* One byte is spare, so that a pointer just past the end still lies inside. */
static size_t large_bytes(size_t size)
{
    return round_up(size + 1, HEAP_PAGE);
}

/* The pages are zeroed while they are nobody's: the span is not yet full, so marking ignores it,
 * and it is `unborn`, so sweeping does. */
static void *take_large(struct m *m, struct pool *pool, size_t size)
{
    size_t dirty_bytes, bytes = large_bytes(size);
    struct span *span = span_make(m, pool, bytes / HEAP_PAGE, &dirty_bytes);
    if (!span)
        return NULL;
    store_relaxed(&span->swept, SWEEP_UNBORN);
    poison_lift(span->start, bytes);
    for (size_t at = 0; at < dirty_bytes; at += ZERO_STEP) {
        memset(span->start + at, 0, min_u64(ZERO_STEP, dirty_bytes - at));
        gc_safepoint(m);
    }
    store_relaxed(&span->swept, sweep_generation());
    store_relaxed(&span->scan, pool->scan);
    span_claim(span);
    count_object(&m->p->gc.allocator, bytes);
    pace_publish(m->p);
    return span->start;
}

static void *take(struct m *m, struct pool *pool, size_t size)
{
    return pool->slot_size ? take_small(m, pool) : take_large(m, pool, size);
}

static void sample(struct m *m, void *object, size_t bytes, struct request request)
{
    struct allocator *allocator = &m->p->gc.allocator;
    uint64_t allocated = load_relaxed(&allocator->bytes);
    const struct alloc_sampler *current = load_acquire(&sampler);
    if (!current) {
        allocator->sample_at = 0;
    } else if (allocated >= allocator->sample_at) {
        if (!allocator->sample_at)
            allocator->sample_at = allocated - bytes + current->next_gap(m);
        if (allocated >= allocator->sample_at) {
            current->sample(m, object, bytes, request.type, request.how & BOXED);
            allocator->sample_at = allocated + current->next_gap(m);
        }
    }
    allocator->check_at = allocator->published + PACE_STEP;
    if (current)
        allocator->check_at = min_u64(allocator->check_at, allocator->sample_at);
}

static void *allocate(struct m *m, struct request request)
{
    if (!request.size)
        return empty_object;
    if (request.size > MAX_SLOT && !pages_could_hold(request.size))
        return NULL;
    struct pool *pool = request.how & ARRAY ? pool_of_array(request.type, request.size)
                                            : pool_of_value(request.type);
    size_t bytes = pool->slot_size ? pool->slot_size : large_bytes(request.size);

    const struct allocator *allocator = &m->p->gc.allocator;
    if (!allocator->check_at ||
        load_relaxed(&allocator->bytes) + bytes >= allocator->published + PACE_STEP)
        pace_allocation(m, pool->slot_size ? 0 : bytes);
    void *object = take(m, pool, request.size);
    if (!object) {
        cycle_force(m, true);
        object = take(m, pool, request.size);
    }
    if (object)
        sample(m, object, bytes, request);
    return object;
}

ALWAYS_INLINE size_t array_size(const weft_type *type, size_t count)
{
    size_t size;
    if (__builtin_mul_overflow(count, (type->tail ? type->tail : type)->size, &size) ||
        __builtin_add_overflow(size, type->tail_offset, &size))
        return SIZE_MAX;
    return type->tail ? max_u64(size, type->size) : size;
}

void *gc_allocate(struct m *m, weft_type *type, size_t count)
{
    return allocate(m, (struct request){type, array_size(type, count), ARRAY});
}

static NOINLINE void *new_slowly(weft_type *type, size_t size, unsigned how)
{
    struct m *m = runtime_enter();
    if (m->g->flags & G_FOREIGN)
        fatal("a plain thread allocated %s, but its stack keeps nothing alive: use weft_handle_new",
              type->name);
    void *object = allocate(m, (struct request){type, size, how});
    if (!object && !(how & MAY_FAIL))
        fatal("out of memory: no room for %zu bytes of %s beside %zu MiB of collected heap", size,
              type->name, load_relaxed(&page_counts.used) * HEAP_PAGE >> 20);
    runtime_leave(m);
    return object;
}

static NOINLINE void *leave_with(struct m *m, void *object)
{
    runtime_leave(m);
    return object;
}

/* runtime_enter and runtime_leave are spelled out, so that every call is a tail call and this needs
 * no frame. A plain thread always has a request, and pool 0 is never filled, so neither such a
 * thread nor a type that has no pool yet needs a test of its own. */
ALWAYS_INLINE void *new_in_pool(uint32_t id, weft_type *type, size_t size, unsigned how)
{
    struct m *m = current_m();
    if (unlikely(!m))
        return new_slowly(type, size, how);
    store_relaxed(&m->in_runtime, 1);
    light_fence();
    if (unlikely(load_acquire(&m->requests)))
        return new_slowly(type, size, how);

    struct allocator *allocator = &m->p->gc.allocator;
    if (unlikely(id >= allocator->run_count))
        return new_slowly(type, size, how);
    struct run *run = &allocator->runs[id];
    if (unlikely(run->next == run->end ||
                 load_relaxed(&allocator->bytes) + run->slot_size >= allocator->check_at))
        return new_slowly(type, size, how);
    void *object = run_take(allocator, run);

    if (unlikely(load_relaxed(&m->requests)))
        return leave_with(m, object);
    store_release(&m->in_runtime, 0);
    return object;
}

ALWAYS_INLINE void *new_value(weft_type *type, unsigned how)
{
    return new_in_pool(__atomic_load_n(&type->pool, __ATOMIC_RELAXED), type, type->size, how);
}

ALWAYS_INLINE void *new_array(weft_type *type, size_t size, unsigned how)
{
    const struct weft_layout *layout = __atomic_load_n(&type->layout, __ATOMIC_ACQUIRE);
    uint32_t id = layout && size - 1 < MAX_SLOT ? load_relaxed(&layout->ids[size_class(size)]) : 0;
    return new_in_pool(id, type, size, how | ARRAY);
}

void *weft_new(weft_type *type)
{
    return new_value(type, 0);
}

void *gc_new_box(weft_type *type)
{
    return new_value(type, BOXED);
}

void *weft_new_array(weft_type *type, size_t count)
{
    return new_array(type, array_size(type, count), 0);
}

void *weft_try_new_array(weft_type *type, size_t count)
{
    return new_array(type, array_size(type, count), MAY_FAIL);
}

void *weft_new_bytes(size_t size)
{
    return new_array(&weft_byte_type, size, 0);
}
