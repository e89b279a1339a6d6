/* A map from 64-bit keys to non-zero 64-bit values, for look-ups made once an event, where
 * GHashTable's calls and boxed keys would cost more than the rest of the pass. Open addressing
 * with linear probing. All zero is an empty map. */
#pragma once

#include <stddef.h>
#include <stdint.h>

struct idmap_entry {
    uint64_t key, value; /* a value of 0 marks a free entry */
};

/* To visit every pair, walk `entries[0 .. capacity)` and pass over the free ones. */
struct idmap {
    struct idmap_entry *entries;
    size_t count, capacity;
};

static inline size_t idmap_home(const struct idmap *map, uint64_t key)
{
    return (key ^ key >> 29) * 0x9e3779b97f4a7c15 >> 32 & (map->capacity - 1);
}

/* The entry of `key`, or the free one where it would go. The map must have a capacity. */
static inline struct idmap_entry *idmap_probe(const struct idmap *map, uint64_t key)
{
    size_t i = idmap_home(map, key);
    while (map->entries[i].key != key && map->entries[i].value)
        i = (i + 1) & (map->capacity - 1);
    return &map->entries[i];
}

/* 0 if the key is absent. */
static inline uint64_t idmap_get(const struct idmap *map, uint64_t key)
{
    return map->count ? idmap_probe(map, key)->value : 0;
}

void idmap_put(struct idmap *map, uint64_t key, uint64_t value);

/* Removes the key and returns its value, or 0. */
uint64_t idmap_take(struct idmap *map, uint64_t key);

/* Frees the entries and leaves it empty. */
void idmap_clear(struct idmap *map);

/* A key for a run of bytes. */
uint64_t idmap_digest(const void *bytes, size_t size);
