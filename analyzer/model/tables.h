/* One generation's string and stack tables, and the stable ids of the entries used so far. An entry
 * is interned only when an event names it. */
#pragma once

#include <glib.h>
#include <stdbool.h>

#include "analyzer/base/idmap.h"
#include "analyzer/model/symbols.h"
#include "formats/events.h"

struct tables {
    struct symbols *symbols;
    bool has_holes; /* an event, in any generation, named an entry that is not there */

    GByteArray *strings, *stacks;
    struct idmap string_offsets, stack_offsets;
    struct idmap string_ids, stack_ids; /* stable id + 1 */
    struct idmap digests; /* of stacks in all generations, likewise */
};

/* Takes over the two arrays, and forgets the last generation's. */
void tables_load(struct tables *tables, GByteArray *strings, GByteArray *stacks);
void tables_clear(struct tables *tables);

/* Each gives 0 for an entry that is missing. */
string_id tables_intern_string(struct tables *tables, uint64_t id);
stack_id tables_intern_stack(struct tables *tables, uint64_t id);

/* A string that is not to be interned, made valid UTF-8. For g_free. */
char *tables_copy_string(struct tables *tables, uint64_t id);

static inline string_id tables_string(struct tables *tables, uint64_t id)
{
    uint64_t known = idmap_get(&tables->string_ids, id);
    return G_LIKELY(known) ? known - 1 : tables_intern_string(tables, id);
}

static inline stack_id tables_stack(struct tables *tables, uint64_t id)
{
    uint64_t known = idmap_get(&tables->stack_ids, id);
    return G_LIKELY(known) ? known - 1 : tables_intern_stack(tables, id);
}
