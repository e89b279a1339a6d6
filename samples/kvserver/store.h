/* The keys, spread over shards that each have a lock. */
#pragma once

#include "values.h"

/* One key, with its shard locked. */
struct place {
    struct shard *shard;
    struct slice key;
    uint64_t hash;
    struct entry *entry; /* null if the key is not there */
};

void store_open(void);
void store_close(void);

struct place store_lock(struct slice key);
void store_unlock(const struct place *place);

/* Gives the key a new value that does not expire. */
void store_put(struct place *place, enum kind kind, void *value);
void store_delete(struct place *place);

size_t store_count(void);
void store_clear(void);

/* Adds to the list `keys` those that match the shell pattern. */
void store_find_keys(const char *pattern, struct collection *keys);

/* Looks through a part of each shard for keys that have expired unread. */
void store_sweep(void);
