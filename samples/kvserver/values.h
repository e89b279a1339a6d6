/* What the store holds, all in collected memory: nothing here is ever freed by hand, and a string
 * never changes, so it can be used after its lock has been dropped. */
#pragma once

#include "resp.h"

#include <weft.h>

struct string {
    size_t length;
    char bytes[]; /* and a zero after them */
};

struct string *string_make(struct slice from);
struct slice string_slice(const struct string *string); /* nil for null */

enum kind { KIND_STRING, KIND_LIST, KIND_SET, KIND_HASH, KIND_RANKING };

/* A key of the store, a field of a hash, or a member of a set or a ranking. */
struct entry {
    WEFT_REF(struct entry) next;
    WEFT_REF(struct string) key;
    WEFT_REF(void) value;
    uint64_t hash;
    union {
        struct {
            enum kind kind;
            int64_t expires_at; /* or 0 */
        };
        struct {
            double score;
            size_t place; /* in its ranking's heap */
        };
    };
};

/* A hash table, a list, or both: a ranking finds its members in the one and keeps them in the
 * other as a heap, lowest score first. */
struct collection {
    WEFT_REF(weft_ref) buckets;
    size_t count, bucket_count, rover;
    WEFT_REF(weft_ref) ring;
    size_t first, length, ring_size;
};

struct collection *collection_make(void);

/* Seeded, so that a client cannot choose keys that collide. */
void hash_seed(void);
uint64_t hash_of(struct slice key);

struct entry *table_find(const struct collection *table, struct slice key, uint64_t hash);
struct entry *table_add(struct collection *table, struct slice key, uint64_t hash);
void table_remove(struct collection *table, struct entry *entry);

/* The entry after `entry`, which may just have been removed; the first after null. */
struct entry *table_next(const struct collection *table, const struct entry *entry);

/* The first entry in the next bucket round, or null if that is empty. */
struct entry *table_rove(struct collection *table);

void *list_at(const struct collection *list, size_t index);
void list_push(struct collection *list, void *item, bool front);
void *list_pop(struct collection *list, bool front);

/* Returns whether the member is new. */
bool ranking_set(struct collection *ranking, struct slice member, double score);
struct entry *ranking_pop(struct collection *ranking);
