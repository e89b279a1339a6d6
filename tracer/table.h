/* A generation's stacks, names and modules, each kept once. Lock-free and signal-safe.
 *
 * A table is a hash index followed by entries, which never move. An entry counts only once the
 * index names it, so one that a dying thread left half-written is never seen. */
#pragma once

#include "formats/events.h"
#include "tracer/recording.h"

enum entry_kind { ENTRY_STACK = 1, ENTRY_STRING, ENTRY_MODULE };

/* The words of a stack are its enum stack_flags, then its program counters as unwind gives them; of
 * a string its bytes, padded with zeros; of a module a struct module, as far as its path goes. */
struct entry {
    uint32_t id;
    uint16_t kind, word_count;
    uint64_t words[];
};

/* These return an id that holds in this generation, or 0 if its table is full. */
uint32_t table_stack(struct recording *recording, struct generation *generation,
                     const uint64_t *words, size_t word_count);
uint32_t table_string(struct recording *recording, struct generation *generation, const char *text);

/* The length of `text` in a trace: cut, between characters, to what Go's parser takes. */
size_t string_length(const char *text);

/* In percent; 100 or more once it is full. From half on, each new entry alerts the store. */
unsigned table_fullness(const struct recording *recording, const struct generation *generation);

/* Copies the entries, one after another, to `out`, which has room for a whole table. Returns their
 * size. Nobody may be adding any. */
size_t table_export(const struct recording *recording, const struct generation *generation,
                    uint8_t *out);

/* Steps through what table_export wrote. Null at the end, or at damage. */
const struct entry *table_next(const uint8_t *entries, size_t bytes, size_t *offset);

void table_clear(struct recording *recording, struct generation *generation);
