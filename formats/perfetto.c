/* An export holds several packets for each event of a trace, so they are encoded here: protobuf-c,
 * which walks a description of each message twice, took four times as long. */
#include "formats/perfetto.h"

#include <glib.h>
#include <stdbool.h>

#include "formats/encode.h"

/* Perfetto's numbers for the fields, by message. A file is any number of Traces laid end to end. */
enum { TRACE_PACKET = 1 };
enum {
    PACKET_TIMESTAMP = 8,
    PACKET_SEQUENCE_ID = 10,
    PACKET_EVENT = 11,
    PACKET_INTERNED = 12,
    PACKET_SEQUENCE_FLAGS = 13,
    PACKET_TRACK = 60,
};
enum { TRACK_UUID = 1, TRACK_NAME = 2, TRACK_PARENT = 5, TRACK_COUNTER = 8 };
enum { COUNTER_UNIT = 3 };
enum {
    EVENT_ANNOTATION = 4,
    EVENT_TYPE = 9,
    EVENT_NAME_ID = 10,
    EVENT_TRACK = 11,
    EVENT_COUNTER_VALUE = 30,
    EVENT_FLOW = 47,
    EVENT_TERMINATING_FLOW = 48,
};
enum {
    ANNOTATION_KEY_ID = 1,
    ANNOTATION_NUMBER = 3,
    ANNOTATION_TEXT = 6,
    ANNOTATION_LABEL_ID = 17
};
enum { INTERNED_EVENT_NAME = 2, INTERNED_KEY = 3, INTERNED_LABEL = 29 };
enum { NAME_ID = 1, NAME_TEXT = 2 };

enum { SEQUENCE_ID = 1, STATE_CLEARED = 1, NEEDS_STATE = 2, UNIT_COUNT = 2, UNIT_BYTES = 3 };
enum wire_type { VARINT = 0, FIXED64 = 1, DELIMITED = 2 };
enum table { EVENT_NAMES, KEYS, LABELS, TABLES };

enum {
    FLUSH_BYTES = 256 << 10,
    PACKET_BYTES = 256, /* the most that one takes, but for its texts */
    RECENT_NAMES = 256,
};

struct names {
    GHashTable *ids;
    struct recent_name {
        const char *text;
        uint64_t id;
    } recent[RECENT_NAMES];
};

struct perfetto {
    FILE *out;
    bool has_begun;
    uint8_t *pending;
    size_t size, capacity;
    struct names names[TABLES];
};

static inline uint8_t *put_key(uint8_t *at, unsigned field, enum wire_type type)
{
    return put_number(at, field << 3 | type);
}

static inline uint8_t *put_varint(uint8_t *at, unsigned field, uint64_t value)
{
    return put_number(put_key(at, field, VARINT), value);
}

static uint8_t *put_fixed(uint8_t *at, unsigned field, uint64_t value)
{
    return mempcpy(put_key(at, field, FIXED64), &(uint64_t){GUINT64_TO_LE(value)}, sizeof value);
}

static uint8_t *put_text(uint8_t *at, unsigned field, const char *text)
{
    size_t length = strlen(text);
    return mempcpy(put_number(put_key(at, field, DELIMITED), length), text, length);
}

/* Returns where the message's fields go, after one byte for its length. */
static inline uint8_t *open_message(uint8_t *at, unsigned field)
{
    return put_key(at, field, DELIMITED) + 1;
}

static inline uint8_t *close_message(uint8_t *fields, uint8_t *end)
{
    size_t length = end - fields, more = (g_bit_storage(length) - 1) / 7;
    if (G_UNLIKELY(more))
        memmove(fields + more, fields, length);
    put_number(fields - 1, length);
    return end + more;
}

static void flush(struct perfetto *writer)
{
    fwrite(writer->pending, 1, writer->size, writer->out);
    writer->size = 0;
}

static inline uint8_t *open_packet(struct perfetto *writer, size_t text_bytes)
{
    if (writer->size >= FLUSH_BYTES)
        flush(writer);
    if (writer->capacity < FLUSH_BYTES + PACKET_BYTES + text_bytes) {
        writer->capacity = FLUSH_BYTES + PACKET_BYTES + text_bytes;
        writer->pending = g_realloc(writer->pending, writer->capacity);
    }
    return open_message(writer->pending + writer->size, TRACE_PACKET);
}

static inline void close_packet(struct perfetto *writer, uint8_t *packet, uint8_t *at)
{
    at = put_varint(at, PACKET_SEQUENCE_ID, SEQUENCE_ID);
    at = put_varint(at, PACKET_SEQUENCE_FLAGS, writer->has_begun ? NEEDS_STATE : STATE_CLEARED);
    writer->has_begun = true;
    writer->size = close_message(packet, at) - writer->pending;
}

static uint64_t find_or_define(struct perfetto *writer, enum table table, const char *text)
{
    static const uint8_t fields[TABLES] = {INTERNED_EVENT_NAME, INTERNED_KEY, INTERNED_LABEL};
    GHashTable *ids = writer->names[table].ids;
    uint64_t id = GPOINTER_TO_SIZE(g_hash_table_lookup(ids, text));
    if (id)
        return id;
    id = g_hash_table_size(ids) + 1;
    g_hash_table_insert(ids, (char *)text, GSIZE_TO_POINTER(id));

    uint8_t *packet = open_packet(writer, strlen(text));
    uint8_t *interned = open_message(packet, PACKET_INTERNED);
    uint8_t *name = open_message(interned, fields[table]);
    uint8_t *at = put_text(put_varint(name, NAME_ID, id), NAME_TEXT, text);
    close_packet(writer, packet, close_message(interned, close_message(name, at)));
    return id;
}

/* 0 for null. It may write a packet, so none may be open. */
static inline uint64_t intern(struct perfetto *writer, enum table table, const char *text)
{
    if (!text)
        return 0;
    struct recent_name *recent =
        &writer->names[table].recent[((uintptr_t)text * 0x9e3779b1 >> 24) % RECENT_NAMES];
    if (recent->text != text)
        *recent = (struct recent_name){text, find_or_define(writer, table, text)};
    return recent->id;
}

struct perfetto *perfetto_begin(FILE *out)
{
    struct perfetto *writer = g_new0(struct perfetto, 1);
    writer->out = out;
    writer->capacity = FLUSH_BYTES + PACKET_BYTES;
    writer->pending = g_malloc(writer->capacity);
    for (enum table table = 0; table < TABLES; table++)
        writer->names[table].ids = g_hash_table_new(NULL, NULL);
    return writer;
}

void perfetto_end(struct perfetto *writer)
{
    flush(writer);
    g_free(writer->pending);
    for (enum table table = 0; table < TABLES; table++)
        g_hash_table_unref(writer->names[table].ids);
    g_free(writer);
}

void perfetto_track(struct perfetto *writer, uint64_t track, uint64_t parent, const char *name,
                    enum perfetto_track kind)
{
    uint8_t *packet = open_packet(writer, strlen(name));
    uint8_t *descriptor = open_message(packet, PACKET_TRACK);
    uint8_t *at = put_text(put_varint(descriptor, TRACK_UUID, track), TRACK_NAME, name);
    if (parent)
        at = put_varint(at, TRACK_PARENT, parent);
    if (kind != PERFETTO_SLICES) {
        uint8_t *counter = open_message(at, TRACK_COUNTER);
        at = put_varint(counter, COUNTER_UNIT, kind == PERFETTO_BYTES ? UNIT_BYTES : UNIT_COUNT);
        at = close_message(counter, at);
    }
    close_packet(writer, packet, close_message(descriptor, at));
}

struct argument_ids {
    uint64_t key, label;
};

static uint8_t *put_annotation(uint8_t *at, const struct perfetto_argument *argument,
                               struct argument_ids ids)
{
    uint8_t *annotation = open_message(at, EVENT_ANNOTATION);
    at = put_varint(annotation, ANNOTATION_KEY_ID, ids.key);
    if (ids.label)
        at = put_varint(at, ANNOTATION_LABEL_ID, ids.label);
    else if (argument->text)
        at = put_text(at, ANNOTATION_TEXT, argument->text);
    else
        at = put_varint(at, ANNOTATION_NUMBER, argument->number);
    return close_message(annotation, at);
}

static uint8_t *put_details(uint8_t *at, const struct perfetto_event *event, uint64_t name_id)
{
    at = put_varint(at, EVENT_TYPE, event->type);
    if (name_id)
        at = put_varint(at, EVENT_NAME_ID, name_id);
    at = put_varint(at, EVENT_TRACK, event->track);
    if (event->type == PERFETTO_COUNTER)
        at = put_varint(at, EVENT_COUNTER_VALUE, event->value);
    if (event->arrow_from)
        at = put_fixed(at, EVENT_FLOW, event->arrow_from);
    return event->arrow_to ? put_fixed(at, EVENT_TERMINATING_FLOW, event->arrow_to) : at;
}

void perfetto_event(struct perfetto *writer, const struct perfetto_event *event)
{
    uint64_t name_id = intern(writer, EVENT_NAMES, event->name);
    struct argument_ids ids[PERFETTO_ARGUMENTS];
    size_t text_bytes = 0;
    for (size_t i = 0; i < PERFETTO_ARGUMENTS; i++) {
        const struct perfetto_argument *argument = &event->arguments[i];
        ids[i].key = intern(writer, KEYS, argument->key);
        ids[i].label = argument->key ? intern(writer, LABELS, argument->label) : 0;
        text_bytes += argument->text ? strlen(argument->text) : 0;
    }

    uint8_t *packet = open_packet(writer, text_bytes);
    uint8_t *fields = open_message(put_varint(packet, PACKET_TIMESTAMP, event->time), PACKET_EVENT);
    uint8_t *at = fields;
    for (size_t i = 0; i < PERFETTO_ARGUMENTS; i++)
        if (ids[i].key)
            at = put_annotation(at, &event->arguments[i], ids[i]);
    close_packet(writer, packet, close_message(fields, put_details(at, event, name_id)));
}
