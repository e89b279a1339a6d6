#include "values.h"

#include <string.h>
#include <sys/auxv.h>

enum { SMALLEST_ARRAY = 4 };

static WEFT_TYPE(entry_type, struct entry, next, key, value);
static WEFT_TYPE(collection_type, struct collection, buckets, ring);

static uint64_t seeds[2];

struct string *string_make(struct slice from)
{
    struct string *string = weft_new_bytes(sizeof *string + from.length + 1);
    string->length = from.length;
    memcpy(string->bytes, from.bytes, from.length);
    return string;
}

struct slice string_slice(const struct string *string)
{
    return string ? (struct slice){string->bytes, string->length} : (struct slice){0};
}

struct collection *collection_make(void)
{
    return WEFT_NEW(collection_type);
}

void hash_seed(void)
{
    memcpy(seeds, (const void *)getauxval(AT_RANDOM), sizeof seeds);
}

static uint64_t fold(uint64_t a, uint64_t b)
{
    __uint128_t product = (__uint128_t)a * b;
    return (uint64_t)product ^ (uint64_t)(product >> 64);
}

uint64_t hash_of(struct slice key)
{
    uint64_t hash = seeds[0] + key.length;
    for (size_t at = 0; at < key.length; at += sizeof(uint64_t)) {
        uint64_t word = 0;
        memcpy(&word, key.bytes + at,
               key.length - at < sizeof word ? key.length - at : sizeof word);
        hash = fold(hash, word ^ seeds[1]);
    }
    return fold(hash, 0x9e3779b97f4a7c15);
}

static weft_ref *bucket_of(const struct collection *table, uint64_t hash)
{
    return &table->buckets.ptr[hash & (table->bucket_count - 1)];
}

struct entry *table_find(const struct collection *table, struct slice key, uint64_t hash)
{
    struct entry *entry = table->count ? bucket_of(table, hash)->ptr : NULL;
    while (entry && (entry->hash != hash || entry->key.ptr->length != key.length ||
                     memcmp(entry->key.ptr->bytes, key.bytes, key.length) != 0))
        entry = entry->next.ptr;
    return entry;
}

static void link_entry(struct collection *table, struct entry *entry)
{
    weft_ref *bucket = bucket_of(table, entry->hash);
    WEFT_STORE(entry->next, bucket->ptr);
    WEFT_STORE(*bucket, entry);
}

static void grow_table(struct collection *table)
{
    const weft_ref *old = table->buckets.ptr;
    size_t old_count = table->bucket_count;
    table->bucket_count = old_count ? 2 * old_count : SMALLEST_ARRAY;
    WEFT_STORE(table->buckets, WEFT_NEW_ARRAY(weft_ref_type, table->bucket_count));
    for (size_t i = 0; i < old_count; i++) {
        for (struct entry *entry = old[i].ptr, *next; entry; entry = next) {
            next = entry->next.ptr;
            link_entry(table, entry);
        }
    }
}

struct entry *table_add(struct collection *table, struct slice key, uint64_t hash)
{
    if (table->count++ == table->bucket_count)
        grow_table(table);
    struct entry *entry = WEFT_NEW(entry_type);
    entry->hash = hash;
    WEFT_STORE(entry->key, string_make(key));
    link_entry(table, entry);
    return entry;
}

void table_remove(struct collection *table, struct entry *entry)
{
    weft_ref *bucket = bucket_of(table, entry->hash);
    struct entry *before = bucket->ptr;
    table->count--;
    if (before == entry) {
        WEFT_STORE(*bucket, entry->next.ptr);
        return;
    }
    while (before->next.ptr != entry)
        before = before->next.ptr;
    WEFT_STORE(before->next, entry->next.ptr);
}

struct entry *table_next(const struct collection *table, const struct entry *entry)
{
    struct entry *next = entry ? entry->next.ptr : NULL;
    size_t index = entry ? (entry->hash & (table->bucket_count - 1)) + 1 : 0;
    while (!next && index < table->bucket_count)
        next = table->buckets.ptr[index++].ptr;
    return next;
}

struct entry *table_rove(struct collection *table)
{
    return table->count ? bucket_of(table, table->rover++)->ptr : NULL;
}

static weft_ref *slot_of(const struct collection *list, size_t index)
{
    return &list->ring.ptr[(list->first + index) & (list->ring_size - 1)];
}

void *list_at(const struct collection *list, size_t index)
{
    return slot_of(list, index)->ptr;
}

void list_push(struct collection *list, void *item, bool front)
{
    if (list->length == list->ring_size) {
        size_t size = list->length ? 2 * list->length : SMALLEST_ARRAY;
        weft_ref *ring = WEFT_NEW_ARRAY(weft_ref_type, size);
        for (size_t i = 0; i < list->length; i++)
            WEFT_STORE(ring[i], list_at(list, i));
        WEFT_STORE(list->ring, ring);
        list->first = 0;
        list->ring_size = size;
    }
    list->first -= front;
    WEFT_STORE(*slot_of(list, front ? 0 : list->length), item);
    list->length++;
}

void *list_pop(struct collection *list, bool front)
{
    list->length--;
    weft_ref *slot = slot_of(list, front ? 0 : list->length);
    void *item = slot->ptr;
    WEFT_STORE(*slot, NULL);
    list->first += front;
    return item;
}

static bool ranks_before(const struct entry *a, const struct entry *b)
{
    if (a->score != b->score)
        return a->score < b->score;
    const struct string *x = a->key.ptr, *y = b->key.ptr;
    int order = memcmp(x->bytes, y->bytes, x->length < y->length ? x->length : y->length);
    return order ? order < 0 : x->length < y->length;
}

static void put_in_heap(struct collection *heap, struct entry *entry, size_t place)
{
    entry->place = place;
    WEFT_STORE(*slot_of(heap, place), entry);
}

/* Puts `entry` in the hole at `place`, or as far above or below it as its score says. */
static void settle(struct collection *heap, struct entry *entry, size_t place)
{
    for (; place && ranks_before(entry, list_at(heap, (place - 1) / 2)); place = (place - 1) / 2)
        put_in_heap(heap, list_at(heap, (place - 1) / 2), place);
    for (size_t child; (child = 2 * place + 1) < heap->length; place = child) {
        if (child + 1 < heap->length &&
            ranks_before(list_at(heap, child + 1), list_at(heap, child)))
            child++;
        if (!ranks_before(list_at(heap, child), entry))
            break;
        put_in_heap(heap, list_at(heap, child), place);
    }
    put_in_heap(heap, entry, place);
}

bool ranking_set(struct collection *ranking, struct slice member, double score)
{
    uint64_t hash = hash_of(member);
    struct entry *found = table_find(ranking, member, hash);
    struct entry *entry = found ? found : table_add(ranking, member, hash);
    if (!found)
        list_push(ranking, entry, false);
    entry->score = score;
    settle(ranking, entry, found ? found->place : ranking->length - 1);
    return !found;
}

struct entry *ranking_pop(struct collection *ranking)
{
    struct entry *lowest = list_at(ranking, 0), *last = list_pop(ranking, false);
    if (last != lowest)
        settle(ranking, last, 0);
    table_remove(ranking, lowest);
    return lowest;
}
