#include "analyzer/base/idmap.h"

#include <glib.h>
#include <string.h>

#include "analyzer/base/large.h"

static void grow(struct idmap *map)
{
    struct idmap old = *map;
    map->capacity = MAX(64, old.capacity * 2);
    map->entries = large_new(map->capacity, sizeof *map->entries);
    for (size_t i = 0; i < old.capacity; i++)
        if (old.entries[i].value)
            *idmap_probe(map, old.entries[i].key) = old.entries[i];
    g_free(old.entries);
}

void idmap_put(struct idmap *map, uint64_t key, uint64_t value)
{
    /* Sparse while that is cheap: a second probe is usually a mispredicted branch. */
    if (map->count >= map->capacity / (map->capacity < 1 << 15 ? 4 : 2))
        grow(map);
    struct idmap_entry *entry = idmap_probe(map, key);
    map->count += entry->value == 0;
    *entry = (struct idmap_entry){key, value};
}

uint64_t idmap_take(struct idmap *map, uint64_t key)
{
    uint64_t value = idmap_get(map, key);
    if (!value)
        return 0;
    /* Later entries of the run move back into the hole, so no tombstone is needed. */
    size_t mask = map->capacity - 1, hole = idmap_probe(map, key) - map->entries;
    for (size_t i = (hole + 1) & mask; map->entries[i].value; i = (i + 1) & mask) {
        if (((i - idmap_home(map, map->entries[i].key)) & mask) >= ((i - hole) & mask)) {
            map->entries[hole] = map->entries[i];
            hole = i;
        }
    }
    map->entries[hole] = (struct idmap_entry){0};
    map->count--;
    return value;
}

void idmap_clear(struct idmap *map)
{
    g_free(map->entries);
    *map = (struct idmap){0};
}

uint64_t idmap_digest(const void *bytes, size_t size)
{
    uint64_t hash = size;
    for (size_t i = 0; i < size; i += sizeof hash) {
        uint64_t word = 0;
        if (size - i >= sizeof word)
            memcpy(&word, (const char *)bytes + i, sizeof word);
        else
            memcpy(&word, (const char *)bytes + i, size - i);
        hash = (hash ^ word) * 0xff51afd7ed558ccd;
        hash ^= hash >> 32;
    }
    return hash;
}
