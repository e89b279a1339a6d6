#include "runtime/gc/pool.h"

#include "runtime/debug/fatal.h"
#include "runtime/gc/pages.h"

enum { LARGE = SIZE_CLASSES, POOL_BLOCK = 64 };

WEFT_TYPE(weft_byte_type, unsigned char);
weft_type weft_ref_type = WEFT_DESCRIBE(weft_ref, 0, NULL, {0, sizeof(weft_ref)});

static struct weft_layout byte_layout = {.type = &weft_byte_type};

/* The lock guards the making of pools and layouts, which are never freed. */
static struct {
    struct lock lock;
    uint32_t last_id;
    struct pool *blocks[MAX_POOLS / POOL_BLOCK];
} pools;

static struct pool *pool_by_id(uint32_t id)
{
    return &pools.blocks[id / POOL_BLOCK][id % POOL_BLOCK];
}

static size_t class_size(size_t class)
{
    return class < 16 ? (class + 1) * 16 : (class % 8 + 9) << (class / 8 + 3);
}

static bool has_refs(const weft_type *type)
{
    return type->refs[0].size || (type->tail && type->tail->refs[0].size);
}

/* The fewest pages that slots fill to within a sixteenth, or else 16 pages, within which the
 * reciprocal of a slot's size divides exactly. */
static size_t pages_for(size_t slot_size)
{
    size_t count = round_up(slot_size, HEAP_PAGE) / HEAP_PAGE;
    while (count < 16 && count * HEAP_PAGE % slot_size > count * HEAP_PAGE / 16)
        count++;
    return count;
}

static const char mask_object[64 * WORD];

static void add_to_mask(void *mask, const char *first, const char *end)
{
    *(uint64_t *)mask |= bits_within(0, (first - mask_object) / WORD, (end - mask_object) / WORD);
}

static uint32_t make_pool(const weft_type *type, size_t slot_size)
{
    uint32_t id = ++pools.last_id;
    if (id == MAX_POOLS)
        fatal("more than %d pairs of collected type and size are in use", MAX_POOLS);
    if (!pools.blocks[id / POOL_BLOCK])
        pools.blocks[id / POOL_BLOCK] = table_alloc(POOL_BLOCK * sizeof(struct pool));

    struct pool *pool = pool_by_id(id);
    *pool = (struct pool){.type = type, .id = id, .slot_size = slot_size};
    pool->pages = slot_size ? pages_for(slot_size) : 0;
    pool->scan = has_refs(type) ? SCAN_BY_TYPE : SCAN_NOTHING;
    if (pool->scan && slot_size && slot_size <= sizeof mask_object) {
        pool->scan = SCAN_BY_MASK;
        visit_refs(type, mask_object, mask_object, mask_object + slot_size, add_to_mask,
                   &pool->ref_mask);
    }
    return id;
}

static void check_type(const weft_type *type)
{
    if (type->align > HEAP_PAGE)
        fatal("%s is aligned to more than the collector's %d bytes", type->name, HEAP_PAGE);
    if (type->tail && type->tail->tail)
        fatal("the tail of %s is of a type that has a tail itself", type->name);
    size_t offsets = type->tail && has_refs(type->tail) ? type->tail_offset | type->tail->size : 0;
    for (const struct weft_ref_field *field = type->refs; field->size; field++)
        offsets |= field->offset | type->size;
    if (offsets % WORD)
        fatal("%s is packed: a collected reference must be aligned", type->name);
}

/* A type that needs more than the usual alignment has its own pools, with sizes that keep it. */
static struct weft_layout *layout_of(weft_type *type)
{
    struct weft_layout *layout = __atomic_load_n(&type->layout, __ATOMIC_ACQUIRE);
    if (layout)
        return layout;
    check_type(type);
    lock_acquire(&pools.lock);
    layout = type->layout;
    if (!layout) {
        layout = &byte_layout;
        if (has_refs(type) || type->align > MIN_SLOT) {
            layout = table_alloc(sizeof *layout);
            layout->type = type;
        }
        __atomic_store_n(&type->layout, layout, __ATOMIC_RELEASE);
    }
    lock_release(&pools.lock);
    return layout;
}

struct pool *pool_of_array(weft_type *type, size_t size)
{
    struct weft_layout *layout = layout_of(type);
    size_t class = size <= MAX_SLOT ? size_class(size) : LARGE;
    _Atomic uint32_t *id = &layout->ids[class];
    if (!load_acquire(id)) {
        size_t slot_size = class == LARGE ? 0 : round_up(class_size(class), layout->type->align);
        lock_acquire(&pools.lock);
        if (!load_relaxed(id))
            store_release(id, make_pool(layout->type, slot_size));
        lock_release(&pools.lock);
    }
    return pool_by_id(load_acquire(id));
}

struct pool *pool_of_value(weft_type *type)
{
    if (type->size > MAX_SLOT)
        return pool_of_array(type, type->size);
    if (!__atomic_load_n(&type->pool, __ATOMIC_ACQUIRE)) {
        /* A type with its own pools gets slots of just its size. */
        uint32_t id = layout_of(type) == &byte_layout ? pool_of_array(type, type->size)->id : 0;
        lock_acquire(&pools.lock);
        if (!type->pool) {
            id = id ? id : make_pool(type, max_u64(type->size, MIN_SLOT));
            __atomic_store_n(&type->pool, id, __ATOMIC_RELEASE);
        }
        lock_release(&pools.lock);
    }
    return pool_by_id(__atomic_load_n(&type->pool, __ATOMIC_ACQUIRE));
}

void pool_put(struct pool *pool, struct span *span, uint32_t generation)
{
    lock_acquire(&pool->lock);
    span->next = pool->generation == generation ? pool->roomy : NULL;
    pool->generation = generation;
    pool->roomy = span;
    lock_release(&pool->lock);
}

struct span *pool_take(struct pool *pool, uint32_t generation)
{
    lock_acquire(&pool->lock);
    struct span *span = pool->generation == generation ? pool->roomy : NULL;
    if (span)
        pool->roomy = span->next;
    lock_release(&pool->lock);
    return span;
}
