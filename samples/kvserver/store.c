#include "store.h"

#include <fnmatch.h>
#include <stdalign.h>

enum { SHARD_BITS = 6, SHARDS = 1 << SHARD_BITS, BUCKETS_PER_SWEEP = 64 };

static struct shard {
    alignas(64) weft_mutex mutex;
    WEFT_ROOT(struct collection) table;
} shards[SHARDS];

void store_open(void)
{
    hash_seed();
    store_clear();
}

void store_clear(void)
{
    for (struct shard *shard = shards; shard < shards + SHARDS; shard++) {
        weft_mutex_lock(&shard->mutex);
        WEFT_SET_ROOT(shard->table, collection_make());
        weft_mutex_unlock(&shard->mutex);
    }
}

void store_close(void)
{
    for (struct shard *shard = shards; shard < shards + SHARDS; shard++)
        WEFT_SET_ROOT(shard->table, NULL);
}

static bool has_expired(const struct entry *entry)
{
    return entry->expires_at && entry->expires_at <= weft_now();
}

struct place store_lock(struct slice key)
{
    uint64_t hash = hash_of(key);
    struct place place = {&shards[hash >> (64 - SHARD_BITS)], key, hash, NULL};
    weft_mutex_lock(&place.shard->mutex);
    place.entry = table_find(place.shard->table.ptr, key, hash);
    if (place.entry && has_expired(place.entry))
        store_delete(&place);
    return place;
}

void store_unlock(const struct place *place)
{
    weft_mutex_unlock(&place->shard->mutex);
}

void store_put(struct place *place, enum kind kind, void *value)
{
    if (!place->entry)
        place->entry = table_add(place->shard->table.ptr, place->key, place->hash);
    place->entry->kind = kind;
    place->entry->expires_at = 0;
    WEFT_STORE(place->entry->value, value);
}

void store_delete(struct place *place)
{
    if (place->entry)
        table_remove(place->shard->table.ptr, place->entry);
    place->entry = NULL;
}

size_t store_count(void)
{
    size_t count = 0;
    for (struct shard *shard = shards; shard < shards + SHARDS; shard++) {
        weft_mutex_lock(&shard->mutex);
        count += shard->table.ptr->count;
        weft_mutex_unlock(&shard->mutex);
    }
    return count;
}

void store_find_keys(const char *pattern, struct collection *keys)
{
    for (struct shard *shard = shards; shard < shards + SHARDS; shard++) {
        weft_mutex_lock(&shard->mutex);
        for (struct entry *entry = NULL; (entry = table_next(shard->table.ptr, entry));)
            if (!has_expired(entry) && fnmatch(pattern, entry->key.ptr->bytes, 0) == 0)
                list_push(keys, entry->key.ptr, false);
        weft_mutex_unlock(&shard->mutex);
    }
}

void store_sweep(void)
{
    for (struct shard *shard = shards; shard < shards + SHARDS; shard++) {
        weft_mutex_lock(&shard->mutex);
        for (int i = 0; i < BUCKETS_PER_SWEEP; i++)
            for (struct entry *entry = table_rove(shard->table.ptr); entry; entry = entry->next.ptr)
                if (has_expired(entry))
                    table_remove(shard->table.ptr, entry);
        weft_mutex_unlock(&shard->mutex);
    }
}
