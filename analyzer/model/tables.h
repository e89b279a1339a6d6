/* One generation's string and stack tables, and the stable ids of the entries used so far. An entry
 * is interned only when an event names it. */
#pragma once

#include <glib.h>
#include <stdbool.h>

#include "analyzer/base/idmap.h"
#include "analyzer/model/symbols.h"
#include "formats/events.h"

struct table_entry {
    uint32_t offset; /* of its count in `bytes`, or 0 if it is missing */
    uint32_t known;  /* its stable id + 1, or 0 until it is interned */
};

/* Writers number entries from 1, so an id is nearly always its own index. Larger ones than the
 * table's size could justify get an index through `outliers`. */
struct table {
    GByteArray *bytes;
    struct table_entry *entries;
    size_t direct_count; /* ids below this are indexes */
    struct idmap outliers;
};

struct tables {
    struct symbols *symbols;
    bool has_holes; /* an event, in any generation, named an entry that is not there */
    struct table strings, stacks;
    struct idmap digests; /* of the stacks of all generations -> stable id + 1 */
};

/* Keeps the two arrays, which end in DECODE_PADDING, and forgets the last generation's. */
void tables_load(struct tables *tables, GByteArray *strings, GByteArray *stacks);
void tables_clear(struct tables *tables);

/* Each gives 0 for an entry that is missing. */
string_id tables_intern_string(struct tables *tables, uint64_t id);
stack_id tables_intern_stack(struct tables *tables, uint64_t id);

/* A string that is not to be interned, made valid UTF-8. For g_free. */
char *tables_copy_string(struct tables *tables, uint64_t id);

static inline uint32_t table_known(const struct table *table, uint64_t id)
{
    return G_LIKELY(id < table->direct_count) ? table->entries[id].known : 0;
}

static inline string_id tables_string(struct tables *tables, uint64_t id)
{
    uint32_t known = table_known(&tables->strings, id);
    return G_LIKELY(known) ? known - 1 : tables_intern_string(tables, id);
}

static inline stack_id tables_stack(struct tables *tables, uint64_t id)
{
    uint32_t known = table_known(&tables->stacks, id);
    return G_LIKELY(known) ? known - 1 : tables_intern_stack(tables, id);
}
