#include "analyzer/model/tables.h"

#include "formats/decode.h"

enum { NUMBERS_PER_FRAME = 4, MAX_FRAMES = 1024, IDS_PER_ENTRY = 4 };

struct place {
    uint64_t id;
    uint32_t offset;
};

/* Passes over `*count` numbers, or as many as there are, and leaves how many were missing. */
static const uint8_t *skip_numbers(const uint8_t *at, const uint8_t *end, uint64_t *count)
{
    const uint64_t low_bits = UINT64_MAX / 0xff;
    uint64_t word, left = *count;
    for (; left >= sizeof word && at + sizeof word <= end; at += sizeof word) {
        memcpy(&word, at, sizeof word);
        left -= (~word >> 7 & low_bits) * low_bits >> 56;
    }
    for (; left && at < end; at++)
        left -= *at < 0x80;
    *count = left;
    return at;
}

/* An entry is its code, its id, a count, and that many bytes or frames. Finds each count, as far as
 * the entries are whole. */
static GArray *find_entries(const uint8_t *bytes, size_t size, uint8_t code)
{
    GArray *places = g_array_new(false, false, sizeof(struct place));
    for (const uint8_t *at = bytes, *end = at + size; at < end && *at++ == code;) {
        struct place place = {.id = decode_number(&at)};
        place.offset = at - bytes;
        uint64_t count = decode_number(&at);
        if (at > end || count > (size_t)(end - at) || (code == WIRE_STACK && count > MAX_FRAMES))
            break;
        uint64_t numbers = code == WIRE_STACK ? count * NUMBERS_PER_FRAME : 0;
        at = code == WIRE_STACK ? skip_numbers(at, end, &numbers) : at + count;
        if (numbers == 0 && place.id != 0)
            g_array_append_val(places, place);
    }
    return places;
}

static void table_clear(struct table *table)
{
    g_clear_pointer(&table->bytes, g_byte_array_unref);
    g_clear_pointer(&table->entries, g_free);
    idmap_clear(&table->outliers);
}

static void table_load(struct table *table, GByteArray *bytes, uint8_t code)
{
    table_clear(table);
    table->bytes = g_byte_array_ref(bytes);
    g_autoptr(GArray) places = find_entries(bytes->data, bytes->len - DECODE_PADDING, code);
    table->direct_count = 1 + (size_t)places->len * IDS_PER_ENTRY;
    table->entries = g_new0(struct table_entry, table->direct_count + places->len);
    table->entries[0].known = 1;
    for (guint i = 0; i < places->len; i++) {
        struct place place = g_array_index(places, struct place, i);
        size_t index = place.id < table->direct_count ? place.id : table->direct_count + i;
        if (place.id >= table->direct_count)
            idmap_put(&table->outliers, place.id, index);
        table->entries[index].offset = place.offset;
    }
}

void tables_load(struct tables *tables, GByteArray *strings, GByteArray *stacks)
{
    table_load(&tables->strings, strings, WIRE_STRING);
    table_load(&tables->stacks, stacks, WIRE_STACK);
}

void tables_clear(struct tables *tables)
{
    table_clear(&tables->strings);
    table_clear(&tables->stacks);
    idmap_clear(&tables->digests);
}

/* Entry 0, which is empty, stands in for one that is missing. */
static struct table_entry *find(struct tables *tables, struct table *table, uint64_t id)
{
    size_t index = id < table->direct_count ? id : idmap_get(&table->outliers, id);
    if (table->entries[index].offset)
        return &table->entries[index];
    tables->has_holes |= id != 0;
    return &table->entries[0];
}

static const uint8_t *contents(const struct table *table, const struct table_entry *entry,
                               size_t *count)
{
    const uint8_t *at = table->bytes->data + entry->offset;
    *count = entry->offset ? decode_number(&at) : 0;
    return at;
}

char *tables_copy_string(struct tables *tables, uint64_t id)
{
    size_t length;
    const uint8_t *text = contents(&tables->strings, find(tables, &tables->strings, id), &length);
    return g_utf8_make_valid((const char *)text, (gssize)length);
}

string_id tables_intern_string(struct tables *tables, uint64_t id)
{
    struct table_entry *entry = find(tables, &tables->strings, id);
    if (!entry->known) {
        size_t length;
        const uint8_t *text = contents(&tables->strings, entry, &length);
        entry->known = 1 + symbols_intern_string(tables->symbols, (const char *)text, length);
    }
    return entry->known - 1;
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
    struct table_entry *entry = find(tables, &tables->stacks, id);
    if (entry->known)
        return entry->known - 1;
    size_t depth;
    struct frame frames[MAX_FRAMES];
    const uint8_t *at = contents(&tables->stacks, entry, &depth);
    for (size_t i = 0; i < depth; i++) {
        frames[i].pc = decode_number(&at);
        frames[i].function = tables_string(tables, decode_number(&at));
        frames[i].file = tables_string(tables, decode_number(&at));
        frames[i].line = decode_number(&at);
    }
    uint64_t digest = idmap_digest(frames, depth * sizeof *frames);
    entry->known = idmap_get(&tables->digests, digest);
    if (!entry->known) {
        entry->known = 1 + intern_frames(tables->symbols, frames, depth);
        idmap_put(&tables->digests, digest, entry->known);
    }
    return entry->known - 1;
}
