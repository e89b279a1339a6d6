/* The memory of goroutines, and their ids. Slots come in chunks that are never freed, each with the
 * address space for as many stacks. */
#include "runtime/sched/internal.h"

#include <string.h>

enum {
    CHUNK_SLOTS = 256,
    MAX_CHUNKS = 1 << 18, /* 67 million goroutines, or 21 TB of address space */
    BATCH = G_CACHE_SLOTS / 2,
};

static struct g *g_chunks[MAX_CHUNKS];
static _Atomic size_t g_chunk_count;
static _Atomic uint64_t last_id;

/* An array and not a list, so that moving a batch touches none of the goroutines in it. */
static struct {
    struct lock lock;
    struct g **items;
    size_t count, capacity;
} free_slots;

size_t g_slot_count(void)
{
    return load_acquire(&g_chunk_count) * CHUNK_SLOTS;
}

struct g *g_slot(size_t index)
{
    return &g_chunks[index / CHUNK_SLOTS][index % CHUNK_SLOTS];
}

uint64_t g_new_ids(uint64_t count)
{
    return atomic_fetch_add(&last_id, count) + 1;
}

static weft_status add_chunk(void)
{
    size_t chunks = load_relaxed(&g_chunk_count), slots = (chunks + 1) * CHUNK_SLOTS;
    if (!queue_shared_reserve(slots))
        return WEFT_NO_MEMORY;
    if (slots > free_slots.capacity) {
        struct g **items = os_remap(free_slots.items, free_slots.capacity * sizeof *items,
                                    2 * slots * sizeof *items);
        if (!items)
            return WEFT_NO_MEMORY;
        free_slots.items = items;
        free_slots.capacity = 2 * slots;
    }
    /* Mapped ahead, so that runs of stacks lie together and the kernel merges their mappings. */
    static struct g *unused, *unused_end;
    if (unused == unused_end) {
        size_t ahead = chunks < 256 ? slots : 256 * CHUNK_SLOTS;
        struct g *memory = chunks < MAX_CHUNKS - 256 ? os_map(ahead * sizeof *memory) : NULL;
        if (!memory)
            return WEFT_NO_MEMORY;
        unused = memory;
        unused_end = memory + ahead;
    }
    weft_status status = stack_reserve(CHUNK_SLOTS);
    if (status != WEFT_OK)
        return status;
    g_chunks[chunks] = unused;
    unused += CHUNK_SLOTS;
    for (size_t i = CHUNK_SLOTS; i-- > 0;)
        free_slots.items[free_slots.count++] = &g_chunks[chunks][i];
    store_release(&g_chunk_count, chunks + 1);
    return WEFT_OK;
}

static weft_status take(struct g **to, size_t most, uint32_t *count)
{
    lock_acquire(&free_slots.lock);
    weft_status status = free_slots.count ? WEFT_OK : add_chunk();
    *count = free_slots.count < most ? free_slots.count : most;
    if (*count) {
        free_slots.count -= *count;
        memcpy(to, free_slots.items + free_slots.count, *count * sizeof *to);
    }
    lock_release(&free_slots.lock);
    return status;
}

static void put(struct g *const *from, size_t count)
{
    lock_acquire(&free_slots.lock);
    memcpy(free_slots.items + free_slots.count, from, count * sizeof *from);
    free_slots.count += count;
    lock_release(&free_slots.lock);
}

weft_status g_refill(struct p *p)
{
    return take(p->free_gs, BATCH, &p->free_g_count);
}

void g_spill(struct p *p)
{
    put(p->free_gs, BATCH);
    p->free_g_count -= BATCH;
    memmove(p->free_gs, p->free_gs + BATCH, p->free_g_count * sizeof *p->free_gs);
}

weft_status g_take_shared(struct g **g)
{
    return take(g, 1, &(uint32_t){0});
}

void g_put_shared(struct g *g)
{
    put(&g, 1);
}
