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

void tables_clear(struct tables *tables)
{
    g_clear_pointer(&tables->strings, g_byte_array_unref);
    g_clear_pointer(&tables->stacks, g_byte_array_unref);
    idmap_clear(&tables->string_offsets);
    idmap_clear(&tables->stack_offsets);
    idmap_clear(&tables->string_ids);
    idmap_clear(&tables->stack_ids);
}

void tables_load(struct tables *tables, GByteArray *strings, GByteArray *stacks)
{
    tables_clear(tables);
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

stack_id tables_intern_stack(struct tables *tables, uint64_t id)
{
    size_t depth;
    frame_id frames[MAX_FRAMES];
    const uint8_t *at = find(tables, tables->stacks, &tables->stack_offsets, id, &depth);
    for (size_t i = 0; i < depth; i++) {
        struct frame frame;
        frame.pc = decode_number(&at);
        frame.function = tables_string(tables, decode_number(&at));
        frame.file = tables_string(tables, decode_number(&at));
        frame.line = decode_number(&at);
        frames[i] = symbols_intern_frame(tables->symbols, frame);
    }
    stack_id interned = symbols_intern_stack(tables->symbols, (struct stack){frames, depth});
    idmap_put(&tables->stack_ids, id, interned + 1);
    return interned;
}
