#include "analyzer/report/profile_pprof.h"

#include <string.h>

#include "analyzer/base/error.h"
#include "analyzer/base/idmap.h"
#include "formats/pprof.h"

enum { MAPPING_ID = 1, LABELS = 4 };

/* What is counted, and what is measured. The first four are as in Go's own profiles. */
static const struct {
    const char *count, *amount, *unit;
} sample_types[] = {
    [PROFILE_SCHED] = {"contentions", "delay", "nanoseconds"},
    [PROFILE_SYNC] = {"contentions", "delay", "nanoseconds"},
    [PROFILE_NET] = {"contentions", "delay", "nanoseconds"},
    [PROFILE_SYSCALL] = {"contentions", "delay", "nanoseconds"},
    [PROFILE_CONTENTION] = {"contentions", "delay", "nanoseconds"},
    [PROFILE_ASSIST] = {"assists", "delay", "nanoseconds"},
    [PROFILE_STW] = {"pauses", "delay", "nanoseconds"},
    [PROFILE_PREEMPT] = {"preemptions", "delay", "nanoseconds"},
    [PROFILE_STEAL] = {"steals", "goroutines", "count"},
    [PROFILE_CPU] = {"samples", "cpu", "nanoseconds"},
    [PROFILE_WALL] = {"intervals", "wall", "nanoseconds"},
    [PROFILE_GOROUTINE] = {"goroutine", NULL, NULL},
};

/* The arrays own their messages. Each map gives an index in its array, plus 1. */
struct encoder {
    struct symbols *symbols;
    GPtrArray *strings, *functions, *locations, *samples;
    struct idmap string_indexes, function_ids, location_ids;
};

struct location {
    Pprof__Location message;
    Pprof__Line line, *lines[1];
};

struct sample {
    Pprof__Sample message;
    int64_t values[2];
    Pprof__Label labels[LABELS], *label_list[LABELS];
    uint64_t location_ids[];
};

static int64_t string_index(struct encoder *encoder, string_id id)
{
    if (!idmap_get(&encoder->string_indexes, id)) {
        g_ptr_array_add(encoder->strings, (char *)symbols_string(encoder->symbols, id));
        idmap_put(&encoder->string_indexes, id, encoder->strings->len);
    }
    return (int64_t)idmap_get(&encoder->string_indexes, id) - 1;
}

static string_id intern(struct encoder *encoder, const char *text)
{
    return symbols_intern_string(encoder->symbols, text, strlen(text));
}

static uint64_t function_id(struct encoder *encoder, const struct frame *frame)
{
    uint64_t key = (uint64_t)frame->function << 32 | frame->file;
    if (!idmap_get(&encoder->function_ids, key)) {
        Pprof__Function *function = g_new(Pprof__Function, 1);
        pprof__function__init(function);
        g_ptr_array_add(encoder->functions, function);
        function->id = encoder->functions->len;
        function->name = string_index(encoder, frame->function);
        function->filename = string_index(encoder, frame->file);
        idmap_put(&encoder->function_ids, key, function->id);
    }
    return idmap_get(&encoder->function_ids, key);
}

static uint64_t location_id(struct encoder *encoder, frame_id id)
{
    if (!idmap_get(&encoder->location_ids, id)) {
        const struct frame *frame = symbols_frame(encoder->symbols, id);
        struct location *location = g_new(struct location, 1);
        *location = (struct location){PPROF__LOCATION__INIT, PPROF__LINE__INIT, {&location->line}};
        g_ptr_array_add(encoder->locations, location);
        location->line.function_id = function_id(encoder, frame);
        location->line.line = (int64_t)frame->line;
        location->message.id = encoder->locations->len;
        location->message.mapping_id = MAPPING_ID;
        location->message.address = frame->pc;
        location->message.line = location->lines;
        location->message.n_line = 1;
        idmap_put(&encoder->location_ids, id, location->message.id);
    }
    return idmap_get(&encoder->location_ids, id);
}

static void add_label(struct encoder *encoder, struct sample *sample, const char *key,
                      string_id value)
{
    if (!value)
        return;
    Pprof__Label *label = &sample->labels[sample->message.n_label];
    pprof__label__init(label);
    label->key = string_index(encoder, intern(encoder, key));
    label->str = string_index(encoder, value);
    sample->label_list[sample->message.n_label++] = label;
}

static void add_sample(struct encoder *encoder, const struct profile_sample *from, size_t values)
{
    struct stack stack = symbols_stack(encoder->symbols, from->stack);
    struct sample *sample = g_malloc(sizeof *sample + stack.depth * sizeof(uint64_t));
    *sample =
        (struct sample){.message = PPROF__SAMPLE__INIT, .values = {from->count, from->amount}};
    g_ptr_array_add(encoder->samples, sample);
    for (size_t i = 0; i < stack.depth; i++)
        sample->location_ids[i] = location_id(encoder, stack.frames[i]);
    sample->message.location_id = sample->location_ids;
    sample->message.n_location_id = stack.depth;
    sample->message.value = sample->values;
    sample->message.n_value = values;
    sample->message.label = sample->label_list;
    add_label(encoder, sample, "group", from->group);
    add_label(encoder, sample, "reason", from->reason);
    add_label(encoder, sample, "task", from->task);
    add_label(encoder, sample, "gc", intern(encoder, from->during_gc ? "on" : "off"));
}

static Pprof__ValueType value_type(struct encoder *encoder, const char *type, const char *unit)
{
    Pprof__ValueType value = PPROF__VALUE_TYPE__INIT;
    value.type = string_index(encoder, intern(encoder, type));
    value.unit = string_index(encoder, intern(encoder, unit));
    return value;
}

static bool encode(struct encoder *encoder, const struct profile *profile, FILE *out)
{
    Pprof__Profile message = PPROF__PROFILE__INIT;
    string_index(encoder, 0);

    Pprof__ValueType types[2] = {value_type(encoder, sample_types[profile->kind].count, "count")};
    message.sample_type = (Pprof__ValueType *[]){&types[0], &types[1]};
    message.n_sample_type = 1;
    if (sample_types[profile->kind].amount)
        types[message.n_sample_type++] = value_type(encoder, sample_types[profile->kind].amount,
                                                    sample_types[profile->kind].unit);
    message.period_type = &types[profile->kind == PROFILE_CPU];
    message.period = profile->kind == PROFILE_CPU ? CPU_SAMPLE_NS : 1;
    message.time_nanos = profile->wall_clock_ns;
    message.duration_nanos = profile->duration_ns;

    Pprof__Mapping mapping = PPROF__MAPPING__INIT;
    mapping.id = MAPPING_ID;
    mapping.memory_limit = UINT64_MAX;
    mapping.filename = string_index(encoder, profile->program);
    mapping.has_functions = mapping.has_filenames = true;
    mapping.has_line_numbers = mapping.has_inline_frames = true;
    message.mapping = (Pprof__Mapping *[]){&mapping};
    message.n_mapping = 1;

    for (guint i = 0; i < profile->samples->len; i++)
        add_sample(encoder, &g_array_index(profile->samples, struct profile_sample, i),
                   message.n_sample_type);
    message.sample = (Pprof__Sample **)encoder->samples->pdata;
    message.n_sample = encoder->samples->len;
    message.location = (Pprof__Location **)encoder->locations->pdata;
    message.n_location = encoder->locations->len;
    message.function = (Pprof__Function **)encoder->functions->pdata;
    message.n_function = encoder->functions->len;
    message.string_table = (char **)encoder->strings->pdata;
    message.n_string_table = encoder->strings->len;
    return pprof_write(&message, out);
}

bool profile_write_pprof(const struct profile *profile, FILE *out, GError **error)
{
    g_autoptr(GPtrArray) strings = g_ptr_array_new();
    g_autoptr(GPtrArray) functions = g_ptr_array_new_with_free_func(g_free);
    g_autoptr(GPtrArray) locations = g_ptr_array_new_with_free_func(g_free);
    g_autoptr(GPtrArray) samples = g_ptr_array_new_with_free_func(g_free);
    struct encoder encoder = {.symbols = profile->symbols,
                              .strings = strings,
                              .functions = functions,
                              .locations = locations,
                              .samples = samples};
    bool written = encode(&encoder, profile, out);
    idmap_clear(&encoder.string_indexes);
    idmap_clear(&encoder.function_ids);
    idmap_clear(&encoder.location_ids);
    return written || fail(error, "out of memory for the profile; narrow it with --from and --to");
}
