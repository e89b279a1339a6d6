#include "formats/perfetto.h"

#include <glib.h>
#include <stdbool.h>

#include "formats/perfetto.pb-c.h"

enum { SEQUENCE_ID = 1, STATE_CLEARED = 1, NEEDS_STATE = 2, FLUSH_BYTES = 256 << 10 };
enum table { EVENT_NAMES, KEYS, LABELS, TABLES };

struct perfetto {
    FILE *out;
    bool has_begun;
    GByteArray *pending;
    GHashTable *ids[TABLES];
};

static void flush(struct perfetto *writer)
{
    fwrite(writer->pending->data, 1, writer->pending->len, writer->out);
    g_byte_array_set_size(writer->pending, 0);
}

static void write_packet(struct perfetto *writer, Perfetto__Packet *packet)
{
    Perfetto__Trace trace = PERFETTO__TRACE__INIT;
    trace.packet = &packet;
    trace.n_packet = 1;
    packet->trusted_packet_sequence_id = SEQUENCE_ID;
    packet->sequence_flags = writer->has_begun ? NEEDS_STATE : STATE_CLEARED;
    writer->has_begun = true;

    size_t at = writer->pending->len;
    g_byte_array_set_size(writer->pending, at + perfetto__trace__get_packed_size(&trace));
    perfetto__trace__pack(&trace, writer->pending->data + at);
    if (writer->pending->len >= FLUSH_BYTES)
        flush(writer);
}

static uint64_t intern(struct perfetto *writer, enum table table, const char *text)
{
    uint64_t id = GPOINTER_TO_SIZE(g_hash_table_lookup(writer->ids[table], text));
    if (id)
        return id;
    Perfetto__Name name = PERFETTO__NAME__INIT, *names[] = {&name};
    name.iid = g_hash_table_size(writer->ids[table]) + 1;
    name.name = (char *)text;
    g_hash_table_insert(writer->ids[table], name.name, GSIZE_TO_POINTER(name.iid));

    Perfetto__Interned interned = PERFETTO__INTERNED__INIT;
    interned.event_names = interned.debug_annotation_names = names;
    interned.debug_annotation_string_values = names;
    interned.n_event_names = table == EVENT_NAMES;
    interned.n_debug_annotation_names = table == KEYS;
    interned.n_debug_annotation_string_values = table == LABELS;
    Perfetto__Packet packet = PERFETTO__PACKET__INIT;
    packet.interned_data = &interned;
    write_packet(writer, &packet);
    return name.iid;
}

struct perfetto *perfetto_begin(FILE *out)
{
    struct perfetto *writer = g_new0(struct perfetto, 1);
    writer->out = out;
    writer->pending = g_byte_array_sized_new(2 * FLUSH_BYTES);
    for (enum table table = 0; table < TABLES; table++)
        writer->ids[table] = g_hash_table_new(NULL, NULL);
    return writer;
}

void perfetto_end(struct perfetto *writer)
{
    flush(writer);
    g_byte_array_unref(writer->pending);
    for (enum table table = 0; table < TABLES; table++)
        g_hash_table_unref(writer->ids[table]);
    g_free(writer);
}

void perfetto_track(struct perfetto *writer, uint64_t track, uint64_t parent, const char *name,
                    enum perfetto_track kind)
{
    Perfetto__Counter counter = PERFETTO__COUNTER__INIT;
    counter.unit = kind == PERFETTO_BYTES ? PERFETTO__COUNTER__UNIT__SIZE_BYTES
                                          : PERFETTO__COUNTER__UNIT__COUNT;
    Perfetto__Track descriptor = PERFETTO__TRACK__INIT;
    descriptor.uuid = track;
    descriptor.name = (char *)name;
    descriptor.parent_uuid = parent;
    descriptor.has_parent_uuid = parent != 0;
    descriptor.counter = kind == PERFETTO_SLICES ? NULL : &counter;
    Perfetto__Packet packet = PERFETTO__PACKET__INIT;
    packet.track_descriptor = &descriptor;
    write_packet(writer, &packet);
}

static void annotate(struct perfetto *writer, Perfetto__Annotation *annotation,
                     const struct perfetto_argument *argument)
{
    perfetto__annotation__init(annotation);
    annotation->name_iid = intern(writer, KEYS, argument->key);
    if (argument->label) {
        annotation->has_string_value_iid = true;
        annotation->string_value_iid = intern(writer, LABELS, argument->label);
    } else if (argument->text) {
        annotation->string_value = (char *)argument->text;
    } else {
        annotation->has_uint_value = true;
        annotation->uint_value = argument->number;
    }
}

void perfetto_event(struct perfetto *writer, const struct perfetto_event *event)
{
    Perfetto__Event message = PERFETTO__EVENT__INIT;
    message.type = (Perfetto__Event__Type)event->type;
    message.track_uuid = event->track;
    message.has_name_iid = event->name != NULL;
    message.name_iid = event->name ? intern(writer, EVENT_NAMES, event->name) : 0;
    message.has_counter_value = event->type == PERFETTO_COUNTER;
    message.counter_value = event->value;
    message.has_flow_ids = event->arrow_from != 0;
    message.flow_ids = event->arrow_from;
    message.has_terminating_flow_ids = event->arrow_to != 0;
    message.terminating_flow_ids = event->arrow_to;

    Perfetto__Annotation annotations[PERFETTO_ARGUMENTS], *list[PERFETTO_ARGUMENTS];
    message.debug_annotations = list;
    for (size_t i = 0; i < PERFETTO_ARGUMENTS; i++) {
        if (event->arguments[i].key) {
            annotate(writer, &annotations[i], &event->arguments[i]);
            list[message.n_debug_annotations++] = &annotations[i];
        }
    }

    Perfetto__Packet packet = PERFETTO__PACKET__INIT;
    packet.has_timestamp = true;
    packet.timestamp = event->time;
    packet.track_event = &message;
    write_packet(writer, &packet);
}
