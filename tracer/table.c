#include "tracer/table.h"

#include "tracer/module.h"

#include <string.h>

enum { BYTES_PER_SLOT = 128, MAX_PROBES = 256 };

struct table {
    uint8_t *base;
    _Atomic uint32_t *slots; /* offsets from `base`; 0 is empty */
    uint32_t slot_count, bytes;
};

static struct table table_of(const struct recording *recording, const struct generation *generation)
{
    uint32_t bytes = recording->geometry.table_bytes;
    uint8_t *base = recording->tables + (generation - recording->header->generations) * bytes;
    return (struct table){base, (_Atomic uint32_t *)base, bytes / BYTES_PER_SLOT, bytes};
}

static size_t entry_bytes(size_t word_count)
{
    return sizeof(struct entry) + word_count * sizeof(uint64_t);
}

static uint32_t hash(const uint64_t *words, size_t count)
{
    uint64_t sum = 0;
    for (size_t i = 0; i < count; i++)
        sum = (sum << 19 | sum >> 45) + words[i];
    return (sum ^ sum >> 32) * 0x9e3779b97f4a7c15 >> 40;
}

static bool matches(const struct entry *entry, enum entry_kind kind, const uint64_t *words,
                    size_t count)
{
    if (entry->kind != kind || entry->word_count != count)
        return false;
    uint64_t difference = 0;
    for (size_t i = 0; i < count; i++)
        difference |= entry->words[i] ^ words[i];
    return !difference;
}

unsigned table_fullness(const struct recording *recording, const struct generation *generation)
{
    struct table table = table_of(recording, generation);
    uint64_t of_bytes = UINT64_C(100) * generation->table_used / table.bytes;
    uint64_t of_slots =
        UINT64_C(100) * (generation->stacks + generation->strings) / table.slot_count;
    return of_bytes > of_slots ? of_bytes : of_slots;
}

/* Returns the offset of a new entry that the index does not name yet, or 0. */
static uint32_t add_entry(struct recording *recording, struct generation *generation,
                          enum entry_kind kind, const uint64_t *words, size_t count)
{
    struct table table = table_of(recording, generation);
    if (generation->table_used > table.bytes)
        return 0;
    uint32_t offset = atomic_fetch_add(&generation->table_used, entry_bytes(count));
    if (offset + entry_bytes(count) > table.bytes)
        return 0;
    struct entry *entry = (struct entry *)(table.base + offset);
    entry->id = kind == ENTRY_STRING ? ++generation->strings : ++generation->stacks;
    entry->kind = kind;
    entry->word_count = count;
    memcpy(entry->words, words, count * sizeof *words);
    if (recording->alert && table_fullness(recording, generation) > 50)
        recording->alert();
    return offset;
}

static void add_modules(struct recording *recording, struct generation *generation,
                        const uint64_t *pcs, size_t count);

static inline __attribute__((always_inline)) uint32_t intern(struct recording *recording,
                                                             struct generation *generation,
                                                             enum entry_kind kind,
                                                             const uint64_t *words, size_t count)
{
    struct table table = table_of(recording, generation);
    uint32_t first = hash(words, count), mine = 0;
    for (uint32_t probe = 0; probe < MAX_PROBES; probe++) {
        _Atomic uint32_t *slot = &table.slots[(first + probe) & (table.slot_count - 1)];
        /* Acquire: pairs with the exchange below, which publishes the entry. */
        uint32_t offset = atomic_load_explicit(slot, memory_order_acquire);
        if (__builtin_expect(!offset, 0)) {
            if (!mine && kind == ENTRY_STACK)
                add_modules(recording, generation, words + 1, count - 1);
            if (!mine && !(mine = add_entry(recording, generation, kind, words, count)))
                return 0;
            if (atomic_compare_exchange_strong(slot, &offset, mine))
                offset = mine;
        }
        const struct entry *entry = (const struct entry *)(table.base + offset);
        if (matches(entry, kind, words, count))
            return entry->id;
    }
    return 0;
}

/* Noting a module when a stack first enters it catches one loaded just before a crash, and needs
 * none of the loader's locks. */
static __attribute__((noinline)) void add_modules(struct recording *recording,
                                                  struct generation *generation,
                                                  const uint64_t *pcs, size_t count)
{
    union {
        struct module module;
        uint64_t words[sizeof(struct module) / sizeof(uint64_t)];
    } last = {0};
    for (size_t i = 0; i < count; i++) {
        if (module_holds(&last.module, pcs[i] - 1) || !module_find(pcs[i] - 1, &last.module))
            continue;
        size_t bytes = offsetof(struct module, path) + strlen(last.module.path);
        intern(recording, generation, ENTRY_MODULE, last.words, bytes / sizeof(uint64_t) + 1);
    }
}

uint32_t table_stack(struct recording *recording, struct generation *generation,
                     const uint64_t *words, size_t word_count)
{
    return intern(recording, generation, ENTRY_STACK, words, word_count);
}

size_t string_length(const char *text)
{
    size_t length = strnlen(text, WIRE_MAX_STRING_BYTES);
    while (length > WIRE_MAX_STRING_BYTES - 3 && (text[length] & 0xc0) == 0x80)
        length--;
    return length;
}

uint32_t table_string(struct recording *recording, struct generation *generation, const char *text)
{
    uint64_t words[WIRE_MAX_STRING_BYTES / sizeof(uint64_t) + 1];
    size_t length = string_length(text), count = length / sizeof *words + 1;
    words[count - 1] = 0;
    memcpy(words, text, length);
    return intern(recording, generation, ENTRY_STRING, words, count);
}

const struct entry *table_next(const uint8_t *entries, size_t bytes, size_t *offset)
{
    if (*offset % alignof(struct entry) || *offset + sizeof(struct entry) > bytes)
        return NULL;
    const struct entry *entry = (const struct entry *)(entries + *offset);
    *offset += entry_bytes(entry->word_count);
    return entry->word_count && *offset <= bytes ? entry : NULL;
}

size_t table_export(const struct recording *recording, const struct generation *generation,
                    uint8_t *out)
{
    struct table table = table_of(recording, generation);
    size_t used = 0;
    for (uint32_t i = 0; i < table.slot_count; i++) {
        size_t offset = atomic_load_explicit(&table.slots[i], memory_order_relaxed);
        const struct entry *entry = offset ? table_next(table.base, table.bytes, &offset) : NULL;
        if (!entry || used + entry_bytes(entry->word_count) > table.bytes)
            continue;
        memcpy(out + used, entry, entry_bytes(entry->word_count));
        used += entry_bytes(entry->word_count);
    }
    return used;
}

void table_clear(struct recording *recording, struct generation *generation)
{
    struct table table = table_of(recording, generation);
    size_t index_bytes = table.slot_count * sizeof *table.slots;
    if (generation->table_used)
        memset(table.base, 0, index_bytes);
    generation->table_used = index_bytes;
    generation->stacks = 0;
    generation->strings = 0;
}
