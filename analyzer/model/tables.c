#include "analyzer/model/tables.h"

#include "formats/decode.h"

enum { NUMBERS_PER_FRAME = 4, MAX_FRAMES = 1024 };

/* An entry is its code, its id, a count, and that many bytes or frames. Records where each count
 * is, as far as the entries are whole. */
static void index_entries(GByteArray *table, uint8_t code, struct idmap *offsets)
{
    static const uint8_t padding[DECODE_PADDING];
    size_t size = table->len;
    g_byte_array_append(table, padding, sizeof padding);
    for (const uint8_t *at = table->data, *end = at + size; at < end && *at++ == code;) {
        uint64_t id = decode_number(&at);
        size_t offset = at - table->data;
        uint64_t count = decode_number(&at);
        if (at > end || count > (size_t)(end - at) || (code == WIRE_STACK && count > MAX_FRAMES))
            return;
        if (code == WIRE_STRING)
            at += count;
        for (count *= code == WIRE_STACK ? NUMBERS_PER_FRAME : 0; count && at < end; at++)
            count -= *at < 0x80;
        if (count == 0)
            idmap_put(offsets, id, offset);
    }
}

static void forget_generation(struct tables *tables, void (*empty)(struct idmap *))
{
    empty(&tables->string_offsets);
    empty(&tables->stack_offsets);
    empty(&tables->string_ids);
    empty(&tables->stack_ids);
    g_clear_pointer(&tables->strings, g_byte_array_unref);
    g_clear_pointer(&tables->stacks, g_byte_array_unref);
}

void tables_clear(struct tables *tables)
{
    forget_generation(tables, idmap_clear);
    idmap_clear(&tables->digests);
}

void tables_load(struct tables *tables, GByteArray *strings, GByteArray *stacks)
{
    forget_generation(tables, idmap_reset);
    tables->strings = strings;
    tables->stacks = stacks;
    index_entries(strings, WIRE_STRING, &tables->string_offsets);
    index_entries(stacks, WIRE_STACK, &tables->stack_offsets);
}

static const uint8_t *find(struct tables *tables, const GByteArray *table,
                           const struct idmap *offsets, uint64_t id, size_t *count)
{
    uint64_t offset = id ? idmap_get(offsets, id) : 0;
    tables->has_holes |= id && !offset;
    const uint8_t *at = table->data + offset;
    *count = offset ? decode_number(&at) : 0;
    return at;
}

char *tables_copy_string(struct tables *tables, uint64_t id)
{
    size_t length;
    const uint8_t *text = find(tables, tables->strings, &tables->string_offsets, id, &length);
    return g_utf8_make_valid((const char *)text, (gssize)length);
}

string_id tables_intern_string(struct tables *tables, uint64_t id)
{
    size_t length;
    const uint8_t *text = find(tables, tables->strings, &tables->string_offsets, id, &length);
    string_id interned = symbols_intern_string(tables->symbols, (const char *)text, length);
    idmap_put(&tables->string_ids, id, interned + 1);
    return interned;
}

static stack_id intern_frames(struct symbols *symbols, const struct frame *frames, size_t depth)
{
    frame_id ids[MAX_FRAMES];
    for (size_t i = 0; i < depth; i++)
        ids[i] = symbols_intern_frame(symbols, frames[i]);
    return symbols_intern_stack(symbols, (struct stack){ids, depth});
}

/* Every generation repeats most stacks of the last. A digest finds them in one look-up, where
 * interning takes one for each frame. */
stack_id tables_intern_stack(struct tables *tables, uint64_t id)
{
    size_t depth;
    struct frame frames[MAX_FRAMES];
    const uint8_t *at = find(tables, tables->stacks, &tables->stack_offsets, id, &depth);
    for (size_t i = 0; i < depth; i++) {
        frames[i].pc = decode_number(&at);
        frames[i].function = tables_string(tables, decode_number(&at));
        frames[i].file = tables_string(tables, decode_number(&at));
        frames[i].line = decode_number(&at);
    }
    uint64_t digest = idmap_digest(frames, depth * sizeof *frames);
    uint64_t known = idmap_get(&tables->digests, digest);
    if (!known) {
        known = 1 + intern_frames(tables->symbols, frames, depth);
        idmap_put(&tables->digests, digest, known);
    }
    idmap_put(&tables->stack_ids, id, known);
    return known - 1;
}
