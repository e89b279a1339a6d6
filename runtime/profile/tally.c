#include "runtime/profile/tally.h"

#include "runtime/os/reserve.h"

#include <string.h>

/* Room for about 250,000 stacks of 20 frames. */
enum { TALLY_BYTES = 64 << 20, CHAIN_BITS = 14, CHAINS = 1 << CHAIN_BITS };

/* A bucket is named by its offset in the mapping, and 0 is none. */
struct tally_memory {
    _Atomic uint64_t used;
    _Atomic uint32_t newest, chains[CHAINS];
};

struct key {
    struct origin origin;
    uint64_t flags;
    const uint64_t *pcs;
    size_t depth;
};

static const struct key overflow = {.origin.name = "(too many stacks)"};

static struct bucket *bucket_at(struct tally_memory *memory, uint32_t offset)
{
    return offset ? (struct bucket *)((char *)memory + offset) : NULL;
}

static size_t chain_of(const uint64_t *pcs, size_t depth, uint64_t bytes)
{
    const uint64_t multiplier = 0x9e3779b97f4a7c15;
    uint64_t hash = bytes * multiplier;
    for (size_t i = 0; i < depth; i++)
        hash = ((hash << 7 | hash >> 57) ^ pcs[i]) * multiplier;
    return hash >> (64 - CHAIN_BITS);
}

static bool matches(const struct bucket *bucket, const struct key *key)
{
    return bucket->depth == key->depth && bucket->flags == key->flags &&
           memcmp(&bucket->origin, &key->origin, sizeof key->origin) == 0 &&
           (!key->depth || memcmp(bucket->pcs, key->pcs, key->depth * sizeof *key->pcs) == 0);
}

static uint32_t make_bucket(struct tally_memory *memory, const struct key *key)
{
    size_t bytes = sizeof(struct bucket) + key->depth * sizeof *key->pcs;
    uint64_t offset = sizeof *memory + atomic_fetch_add(&memory->used, bytes);
    if (offset + bytes > TALLY_BYTES)
        return 0;
    struct bucket *bucket = bucket_at(memory, offset);
    bucket->depth = key->depth;
    bucket->origin = key->origin;
    bucket->flags = key->flags;
    for (size_t i = 0; i < key->depth; i++)
        bucket->pcs[i] = key->pcs[i];
    return offset;
}

/* The loser of a race to add the same stack wastes its bucket. */
static struct bucket *find_or_make(struct tally_memory *memory, const struct key *key)
{
    _Atomic uint32_t *chain = &memory->chains[chain_of(key->pcs, key->depth, key->origin.bytes)];
    uint32_t first = load_acquire(chain), made = 0;
    do {
        for (struct bucket *b = bucket_at(memory, first); b; b = bucket_at(memory, b->next))
            if (matches(b, key))
                return b;
        if (!made && !(made = make_bucket(memory, key)))
            return NULL;
        bucket_at(memory, made)->next = first;
    } while (!atomic_compare_exchange_strong(chain, &first, made));
    struct bucket *bucket = bucket_at(memory, made);
    bucket->older = memory->newest;
    while (!atomic_compare_exchange_weak(&memory->newest, &bucket->older, made))
        ;
    return bucket;
}

bool tally_prepare(struct tally *tally)
{
    if (load_acquire(&tally->memory))
        return true;
    struct tally_memory *memory = os_map(TALLY_BYTES), *none = NULL;
    if (!memory)
        return false;
    os_refuse_huge_pages(memory, TALLY_BYTES);
    find_or_make(memory, &overflow);
    if (!atomic_compare_exchange_strong(&tally->memory, &none, memory))
        os_unmap(memory, TALLY_BYTES);
    return true;
}

struct bucket *tally_find_stack(struct tally *tally, uint64_t flags, const uint64_t *pcs,
                                size_t depth, struct origin origin)
{
    if (!tally_prepare(tally))
        return NULL;
    struct bucket *bucket = find_or_make(tally->memory, &(struct key){origin, flags, pcs, depth});
    return bucket ? bucket : find_or_make(tally->memory, &overflow);
}

struct bucket *tally_find(struct tally *tally, const struct callers *callers, struct origin origin)
{
    return callers ? tally_find_stack(tally, callers->flags, callers->pcs, callers->count, origin)
                   : tally_find_stack(tally, 0, NULL, 0, origin);
}

void bucket_add(struct bucket *bucket, int64_t count, int64_t amount)
{
    if (!bucket)
        return;
    atomic_fetch_add_explicit(&bucket->values[0], count, memory_order_relaxed);
    atomic_fetch_add_explicit(&bucket->values[1], amount, memory_order_relaxed);
}

struct bucket *tally_next(const struct tally *tally, const struct bucket *bucket)
{
    struct tally_memory *memory = load_acquire(&tally->memory);
    return memory ? bucket_at(memory, bucket ? bucket->older : load_acquire(&memory->newest))
                  : NULL;
}

void tally_add(struct tally *sum, const struct tally *from, int sign)
{
    for (struct bucket *b = NULL; (b = tally_next(from, b));)
        bucket_add(tally_find_stack(sum, b->flags, b->pcs, b->depth, b->origin),
                   sign * b->values[0], sign * b->values[1]);
}

void tally_clear(struct tally *tally)
{
    struct tally_memory *memory = atomic_exchange(&tally->memory, NULL);
    if (memory)
        os_unmap(memory, TALLY_BYTES);
}
