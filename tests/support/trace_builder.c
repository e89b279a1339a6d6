#include "tests/support/trace_builder.h"

#include <stdbool.h>
#include <stdio.h>
#include <sys/mman.h>
#include <unistd.h>
#include <zstd.h>

#include "formats/container.h"
#include "formats/decode.h"

enum { FIRST_TICK = 1000, FULL_BATCH_BYTES = 60000, TICKS_PER_SECOND = 1000000000 };

struct stream {
    uint64_t thread, first_tick, last_tick;
    bool is_extra;
    GByteArray *events;
};

struct builder {
    GByteArray *file;
    int version;
    bool is_weft;
    uint64_t generation, lost, flags, first_tick, last_tick, gc_sequence;

    /* Of this generation. */
    GByteArray *batches, *extras, *tables;
    GArray *streams;
    GHashTable *ids; /* "KIND:NAME" -> the id of a string or stack, or a sequence number */
};

static void put_byte(GByteArray *out, uint8_t byte)
{
    g_byte_array_append(out, &byte, 1);
}

static void put_number(GByteArray *out, uint64_t value)
{
    for (; value >= 0x80; value >>= 7)
        put_byte(out, value | 0x80);
    put_byte(out, value);
}

static void put_all(GByteArray *out, GByteArray *more)
{
    g_byte_array_append(out, more->data, more->len);
    g_byte_array_set_size(more, 0);
}

static void put_batch(const struct builder *builder, GByteArray *out, uint64_t thread,
                      uint64_t tick, GByteArray *data)
{
    put_byte(out, WIRE_BATCH);
    put_number(out, builder->generation);
    put_number(out, thread);
    put_number(out, tick);
    put_number(out, data->len);
    put_all(out, data);
}

static void put_compressed(GByteArray *out, GByteArray *data)
{
    size_t at = out->len, room = ZSTD_compressBound(data->len);
    g_byte_array_set_size(out, at + room);
    g_byte_array_set_size(out, at + ZSTD_compress(out->data + at, room, data->data, data->len, 1));
    g_byte_array_set_size(data, 0);
}

static void put_frame(GByteArray *out, enum container_frame kind, GByteArray *payload)
{
    uint32_t header[] = {GUINT32_TO_LE(CONTAINER_MAGIC), GUINT32_TO_LE(payload->len + 5)};
    g_byte_array_append(out, (uint8_t *)header, sizeof header);
    g_byte_array_append(out, (const uint8_t *)CONTAINER_TAG, 4);
    put_byte(out, kind);
    put_all(out, payload);
}

static uint64_t get(const struct builder *builder, const char *kind, const char *name)
{
    g_autofree char *key = g_strconcat(kind, ":", name, NULL);
    return GPOINTER_TO_SIZE(g_hash_table_lookup(builder->ids, key));
}

static uint64_t set(struct builder *builder, const char *kind, const char *name, uint64_t value)
{
    g_hash_table_insert(builder->ids, g_strconcat(kind, ":", name, NULL), GSIZE_TO_POINTER(value));
    return value;
}

/* Starts a table entry, in a batch of its own, and gives it a new id. */
static GByteArray *new_entry(struct builder *builder, const char *kind, const char *name,
                             uint8_t table_code)
{
    GByteArray *entry = g_byte_array_new();
    put_byte(entry, table_code);
    put_byte(entry, table_code + 1);
    put_number(entry, set(builder, kind, name, g_hash_table_size(builder->ids) + 1));
    return entry;
}

static uint64_t string_id(struct builder *builder, const char *text)
{
    if (*text && !get(builder, "string", text)) {
        g_autoptr(GByteArray) entry = new_entry(builder, "string", text, WIRE_STRINGS);
        put_number(entry, strlen(text));
        g_byte_array_append(entry, (const uint8_t *)text, strlen(text));
        put_batch(builder, builder->tables, WIRE_NO_THREAD, builder->last_tick, entry);
    }
    return get(builder, "string", text);
}

static uint64_t stack_id(struct builder *builder, const char *text)
{
    if (strcmp(text, "-") != 0 && !get(builder, "stack", text)) {
        g_autoptr(GByteArray) entry = new_entry(builder, "stack", text, WIRE_STACKS);
        g_auto(GStrv) functions = g_strsplit(text, ";", -1);
        put_number(entry, g_strv_length(functions));
        for (char **function = functions; *function; function++) {
            put_number(entry, g_str_hash(*function));
            put_number(entry, string_id(builder, *function));
            put_number(entry, string_id(builder, "/src/main.go"));
            put_number(entry, strlen(*function));
        }
        put_batch(builder, builder->tables, WIRE_NO_THREAD, builder->last_tick, entry);
    }
    return get(builder, "stack", text);
}

static uint64_t number_of(const char *word)
{
    static const char *const statuses[] = {"runnable", "running", "syscall", "waiting"};
    for (size_t i = 0; i < G_N_ELEMENTS(statuses); i++)
        if (strcmp(word, statuses[i]) == 0)
            return WIRE_G_RUNNABLE + i;
    guint64 number;
    if (!g_ascii_string_to_unsigned(word, 10, 0, UINT64_MAX, &number, NULL))
        g_error("trace script: '%s' is not a number", word);
    return number;
}

static uint64_t p_status_of(const char *word)
{
    static const char *const statuses[] = {"running", "idle", "syscall", "abandoned"};
    for (size_t i = 0; i < G_N_ELEMENTS(statuses); i++)
        if (strcmp(word, statuses[i]) == 0)
            return WIRE_P_RUNNING + i;
    return number_of(word);
}

/* `words` are the whole line's: the time, the thread, the name and the arguments. */
static uint64_t argument(struct builder *builder, int code, int i, char **words)
{
    const struct event_spec *spec = &event_specs()[code];
    const char *name = spec->arguments[i], *word = words[3 + i];
    bool is_next = strcmp(word, "+") == 0;
    if (spec->stacks >> i & 1)
        return stack_id(builder, word);
    if (spec->strings >> i & 1)
        return string_id(builder, word);
    if (strcmp(name, "gc_seq") == 0)
        return builder->gc_sequence = is_next ? builder->gc_sequence + 1 : number_of(word);
    if (g_str_has_suffix(name, "_seq")) {
        const char *owner = words[i == 0 ? 1 : 3];
        return set(builder, name, owner, is_next ? get(builder, name, owner) + 1 : number_of(word));
    }
    return code == EV_PROC_STATUS ? p_status_of(word) : number_of(word);
}

static void flush_stream(struct builder *builder, struct stream *stream)
{
    put_batch(builder, stream->is_extra ? builder->extras : builder->batches, stream->thread,
              stream->first_tick, stream->events);
    stream->first_tick = stream->last_tick;
}

static struct stream *stream_of(struct builder *builder, uint64_t thread, bool is_extra)
{
    for (guint i = 0;; i++) {
        if (i == builder->streams->len) {
            struct stream stream = {thread, builder->last_tick, builder->last_tick, is_extra,
                                    g_byte_array_new()};
            g_array_append_val(builder->streams, stream);
        }
        struct stream *stream = &g_array_index(builder->streams, struct stream, i);
        if (stream->thread == thread && stream->is_extra == is_extra)
            return stream;
    }
}

static void add_sample(struct builder *builder, char **words)
{
    g_autoptr(GByteArray) sample = g_byte_array_new();
    put_byte(sample, WIRE_CPU_SAMPLES);
    put_byte(sample, WIRE_CPU_SAMPLE);
    put_number(sample, builder->last_tick);
    put_number(sample, number_of(words[1]));
    put_number(sample, number_of(words[3]));
    put_number(sample, number_of(words[4]));
    put_number(sample, stack_id(builder, words[5]));
    put_batch(builder, builder->batches, WIRE_NO_THREAD, builder->last_tick, sample);
}

static void add_event(struct builder *builder, char **words, int count)
{
    int code = 0;
    while (count > 2 && code < EV_LIMIT && g_strcmp0(event_specs()[code].name, words[2]) != 0)
        code++;
    if (count < 3 || code == EV_LIMIT)
        g_error("trace script: no event in the line that starts with '%s'", words[0]);
    builder->last_tick = FIRST_TICK + number_of(words[0]);
    builder->first_tick = MIN(builder->first_tick, builder->last_tick);
    if (code == WIRE_CPU_SAMPLE) {
        add_sample(builder, words);
        return;
    }
    struct stream *stream = stream_of(builder, number_of(words[1]), code >= EV_FIRST_WEFT);
    if (builder->last_tick < stream->last_tick)
        g_error("trace script: thread %s goes back in time, to %s", words[1], words[0]);
    put_byte(stream->events, code);
    put_number(stream->events, builder->last_tick - stream->last_tick);
    stream->last_tick = builder->last_tick;
    for (int i = 0; i < event_specs()[code].count; i++)
        put_number(stream->events, 3 + i < count ? argument(builder, code, i, words) : 0);
    if (stream->events->len > FULL_BATCH_BYTES)
        flush_stream(builder, stream);
}

static void put_clock(struct builder *builder, GByteArray *out)
{
    g_autoptr(GByteArray) clock = g_byte_array_new();
    if (builder->version >= 25) {
        put_byte(clock, WIRE_SYNC);
        put_byte(clock, WIRE_CLOCK_SNAPSHOT);
        put_number(clock, 0);
        put_number(clock, builder->first_tick);
        put_number(clock, 1700000000);
        put_number(clock, 0);
    }
    put_byte(clock, WIRE_FREQUENCY);
    put_number(clock, TICKS_PER_SECOND);
    put_batch(builder, out, WIRE_NO_THREAD, builder->first_tick, clock);
}

static void put_go_bytes(struct builder *builder, GByteArray *bytes)
{
    (builder->is_weft ? put_compressed : put_all)(builder->file, bytes);
}

static void put_header(struct builder *builder)
{
    g_autoptr(GByteArray) bytes = g_byte_array_new();
    if (builder->is_weft) {
        static const uint8_t fields[] = "\7program\10scripted";
        put_number(bytes, CONTAINER_VERSION);
        g_byte_array_append(bytes, fields, sizeof fields - 1);
        put_frame(builder->file, CONTAINER_HEADER, bytes);
    }
    char header[WIRE_HEADER_BYTES + 8] = {0};
    snprintf(header, sizeof header, "go 1.%d trace", builder->version);
    put_go_bytes(builder, g_byte_array_append(bytes, (uint8_t *)header, WIRE_HEADER_BYTES));
}

static void end_generation(struct builder *builder)
{
    g_autoptr(GByteArray) bytes = g_byte_array_new();
    if (builder->generation == 1)
        put_header(builder);
    for (guint i = 0; i < builder->streams->len; i++) {
        struct stream *stream = &g_array_index(builder->streams, struct stream, i);
        flush_stream(builder, stream);
        g_byte_array_unref(stream->events);
    }
    put_clock(builder, bytes);
    put_all(bytes, builder->batches);
    put_go_bytes(builder, bytes);
    if (builder->extras->len) {
        put_compressed(bytes, builder->extras);
        put_frame(builder->file, CONTAINER_EVENTS, bytes);
    }
    if (builder->is_weft) {
        put_number(bytes, builder->generation);
        put_number(bytes, builder->lost);
        put_number(bytes, builder->flags);
        put_frame(builder->file, CONTAINER_INFO, bytes);
    }
    if (builder->version >= 26)
        put_byte(builder->tables, WIRE_END_OF_GENERATION);
    put_go_bytes(builder, builder->tables);

    g_array_set_size(builder->streams, 0);
    g_hash_table_remove_all(builder->ids);
    builder->generation++;
    builder->lost = builder->flags = 0;
    builder->first_tick = UINT64_MAX;
}

static void add_procs(struct builder *builder, char *count)
{
    for (uint64_t p = 0; p < number_of(count); p++) {
        g_autofree char *id = g_strdup_printf("%" G_GUINT64_FORMAT, p);
        add_event(builder, (char *[]){"0", id, "PROC_STATUS", id, "running"}, 5);
    }
    add_event(builder, (char *[]){"0", "0", "PROCS_CHANGE", count}, 4);
}

static void add_line(struct builder *builder, const char *line)
{
    int count;
    g_auto(GStrv) words = NULL;
    if (!line[strspn(line, " ")] || line[strspn(line, " ")] == '#')
        return;
    if (!g_shell_parse_argv(line, &count, &words, NULL))
        g_error("trace script: bad quoting in '%s'", line);
    if (strcmp(words[0], "weft") == 0)
        builder->is_weft = true;
    else if (strcmp(words[0], "version") == 0)
        builder->version = (int)number_of(words[1]);
    else if (strcmp(words[0], "lost") == 0)
        builder->lost = number_of(words[1]);
    else if (strcmp(words[0], "bridge") == 0)
        builder->flags = CONTAINER_BRIDGE;
    else if (strcmp(words[0], "generation") == 0)
        end_generation(builder);
    else if (strcmp(words[0], "procs") == 0)
        add_procs(builder, words[1]);
    else
        add_event(builder, words, count);
}

GBytes *trace_build(const char *script)
{
    g_autoptr(GByteArray) batches = g_byte_array_new();
    g_autoptr(GByteArray) extras = g_byte_array_new();
    g_autoptr(GByteArray) tables = g_byte_array_new();
    g_autoptr(GArray) streams = g_array_new(false, false, sizeof(struct stream));
    g_autoptr(GHashTable) ids = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    struct builder builder = {
        .file = g_byte_array_new(),
        .version = 26,
        .generation = 1,
        .first_tick = FIRST_TICK,
        .batches = batches,
        .extras = extras,
        .tables = tables,
        .streams = streams,
        .ids = ids,
    };
    while (*script) {
        g_autofree char *line = g_strndup(script, strchrnul(script, '\n') - script);
        add_line(&builder, line);
        script += strlen(line) + (script[strlen(line)] != '\0');
    }
    end_generation(&builder);
    return g_byte_array_free_to_bytes(builder.file);
}

const char *trace_file_of(GBytes *bytes)
{
    size_t size;
    const void *data = g_bytes_get_data(bytes, &size);
    int fd = memfd_create("trace", 0);
    if (fd < 0 || write(fd, data, size) != (ssize_t)size)
        g_error("cannot hold a trace in memory");
    g_autofree char *path = g_strdup_printf("/proc/self/fd/%d", fd);
    return g_intern_string(path);
}

const char *trace_build_file(const char *script)
{
    g_autoptr(GBytes) bytes = trace_build(script);
    return trace_file_of(bytes);
}
