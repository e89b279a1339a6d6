#include "formats/pprof.h"

#include <errno.h>
#include <iconv.h>
#include <search.h>
#include <stdlib.h>
#include <string.h>
#include <zlib.h>

#include "formats/pprof.pb-c.h"

enum { GZIP_WINDOW_BITS = 16 + MAX_WBITS, MEMORY_LEVEL = 8, MAPPING_ID = 1, RECENT_TEXTS = 1021 };

/* Above these, weft's program counters say how deeply a frame is inlined, and more. */
enum { ADDRESS_BITS = 48 };

/* Owns its items. */
struct list {
    void **items;
    size_t count, capacity;
};

struct pprof {
    Pprof__Profile message;
    Pprof__ValueType types[PPROF_MAX_VALUES], *type_list[PPROF_MAX_VALUES], period_type;
    Pprof__Mapping mapping, *mapping_list[1];
    struct list texts, functions, locations, line_lists, samples;
    void *text_tree, *function_tree;         /* for tsearch */
    const struct text *recent[RECENT_TEXTS]; /* by the address of the caller's copy */
    bool failed;
};

struct text {
    const char *characters;
    int64_t index;
};

struct location {
    Pprof__Location message;
    Pprof__Line line, *line_list[1];
    uint8_t inlining; /* how many of its callers share its address */
};

/* Its labels, their list and its locations follow it. */
struct sample {
    Pprof__Sample message;
    int64_t values[PPROF_MAX_VALUES];
};

static void *add_item(struct pprof *pprof, struct list *list, size_t bytes)
{
    if (list->count == list->capacity) {
        size_t capacity = 2 * list->capacity + 64;
        void **items = reallocarray(list->items, capacity, sizeof *items);
        if (items)
            *list = (struct list){items, list->count, capacity};
    }
    void *item = list->count < list->capacity ? malloc(bytes) : NULL;
    if (item)
        list->items[list->count++] = item;
    pprof->failed |= !item;
    return item;
}

static int compare_texts(const void *left, const void *right)
{
    return strcmp(((const struct text *)left)->characters,
                  ((const struct text *)right)->characters);
}

static int64_t text_index(struct pprof *pprof, const char *characters)
{
    struct text key = {characters ? characters : "", (int64_t)pprof->texts.count};
    const struct text **recent = &pprof->recent[(uintptr_t)characters % RECENT_TEXTS];
    if (*recent && compare_texts(*recent, &key) == 0)
        return (*recent)->index;
    struct text **known = tfind(&key, &pprof->text_tree, compare_texts);
    if (known)
        return (*recent = *known)->index;
    size_t bytes = strlen(key.characters) + 1;
    struct text *text = add_item(pprof, &pprof->texts, sizeof *text + bytes);
    if (!text)
        return 0;
    *text = (struct text){memcpy(text + 1, key.characters, bytes), key.index};
    pprof->failed |= !tsearch(text, &pprof->text_tree, compare_texts);
    return text->index;
}

static int compare_functions(const void *left, const void *right)
{
    const Pprof__Function *a = left, *b = right;
    int64_t order = a->name != b->name ? a->name - b->name : a->filename - b->filename;
    return (order > 0) - (order < 0);
}

static uint64_t function_id(struct pprof *pprof, const char *name, const char *file)
{
    Pprof__Function key = PPROF__FUNCTION__INIT;
    key.id = pprof->functions.count + 1;
    key.name = key.system_name = text_index(pprof, name); /* which pprof demangles */
    key.filename = text_index(pprof, file);
    Pprof__Function **known = tfind(&key, &pprof->function_tree, compare_functions);
    if (known)
        return (*known)->id;
    Pprof__Function *function = add_item(pprof, &pprof->functions, sizeof *function);
    if (!function)
        return 0;
    *function = key;
    pprof->failed |= !tsearch(function, &pprof->function_tree, compare_functions);
    return function->id;
}

static Pprof__ValueType *set_type(struct pprof *pprof, Pprof__ValueType *to, struct pprof_type type)
{
    pprof__value_type__init(to);
    to->type = text_index(pprof, type.name);
    to->unit = text_index(pprof, type.unit);
    return to;
}

static void set_mapping(struct pprof *pprof, const char *program)
{
    Pprof__Mapping *mapping = pprof->mapping_list[0] = &pprof->mapping;
    pprof__mapping__init(mapping);
    mapping->id = MAPPING_ID;
    mapping->memory_limit = UINT64_MAX;
    mapping->filename = text_index(pprof, program);
    mapping->has_functions = mapping->has_filenames = true;
    mapping->has_line_numbers = mapping->has_inline_frames = true;
    pprof->message.mapping = pprof->mapping_list;
    pprof->message.n_mapping = 1;
}

struct pprof *pprof_new(const struct pprof_head *head)
{
    struct pprof *pprof = calloc(1, sizeof *pprof);
    if (!pprof)
        return NULL;
    Pprof__Profile *message = &pprof->message;
    pprof__profile__init(message);
    text_index(pprof, "");
    message->sample_type = pprof->type_list;
    for (size_t i = 0; i < PPROF_MAX_VALUES && head->types[i].name; i++)
        pprof->type_list[message->n_sample_type++] =
            set_type(pprof, &pprof->types[i], head->types[i]);
    message->default_sample_type = text_index(pprof, head->default_type);
    message->period_type = set_type(pprof, &pprof->period_type, head->period_type);
    message->period = head->period;
    message->time_nanos = head->time_ns;
    message->duration_nanos = head->duration_ns;
    set_mapping(pprof, head->program);
    return pprof;
}

static void free_list(struct list *list)
{
    for (size_t i = 0; i < list->count; i++)
        free(list->items[i]);
    free(list->items);
}

static void leave_to_list(void *item)
{
    (void)item;
}

void pprof_free(struct pprof *pprof)
{
    if (!pprof)
        return;
    tdestroy(pprof->text_tree, leave_to_list);
    tdestroy(pprof->function_tree, leave_to_list);
    free_list(&pprof->texts);
    free_list(&pprof->functions);
    free_list(&pprof->locations);
    free_list(&pprof->line_lists);
    free_list(&pprof->samples);
    free(pprof);
}

uint64_t pprof_add_location(struct pprof *pprof, uint64_t address, const char *function,
                            const char *file, int64_t line)
{
    struct location *location = add_item(pprof, &pprof->locations, sizeof *location);
    if (!location)
        return 0;
    *location = (struct location){PPROF__LOCATION__INIT,
                                  PPROF__LINE__INIT,
                                  {&location->line},
                                  (uint8_t)(address >> ADDRESS_BITS)};
    location->line.function_id = function_id(pprof, function, file);
    location->line.line = line;
    location->message.id = pprof->locations.count;
    location->message.mapping_id = MAPPING_ID;
    location->message.address = address & ((UINT64_C(1) << ADDRESS_BITS) - 1);
    location->message.line = location->line_list;
    location->message.n_line = 1;
    return location->message.id;
}

static struct location *location_of(const struct pprof *pprof, uint64_t id)
{
    return pprof->locations.items[id - 1];
}

/* The format wants one location for an address, with a line for each function that is inlined
 * there. Gives the first of `ids` the lines of those, and returns how many that stands for. */
static size_t join_inlined(struct pprof *pprof, const uint64_t *ids, size_t depth)
{
    if (pprof->failed)
        return depth;
    struct location *first = location_of(pprof, ids[0]);
    size_t count = 1;
    while (count < depth && count <= first->inlining &&
           location_of(pprof, ids[count])->message.address == first->message.address)
        count++;
    Pprof__Line **lines = count > first->message.n_line
                              ? add_item(pprof, &pprof->line_lists, count * sizeof *lines)
                              : NULL;
    for (size_t i = 0; lines && i < count; i++)
        lines[i] = &location_of(pprof, ids[i])->line;
    if (lines) {
        first->message.line = lines;
        first->message.n_line = count;
    }
    return count;
}

static Pprof__Label *set_label(struct pprof *pprof, Pprof__Label *to, struct pprof_label label)
{
    pprof__label__init(to);
    to->key = text_index(pprof, label.key);
    to->str = label.text ? text_index(pprof, label.text) : 0;
    to->num = label.number;
    return to;
}

void pprof_add_sample(struct pprof *pprof, const uint64_t *locations, size_t depth,
                      const int64_t *values, const struct pprof_label *labels, size_t label_count)
{
    size_t label_bytes = label_count * (sizeof(Pprof__Label) + sizeof(Pprof__Label *));
    struct sample *sample =
        add_item(pprof, &pprof->samples, sizeof *sample + label_bytes + depth * sizeof *locations);
    if (!sample)
        return;
    Pprof__Sample *message = &sample->message;
    Pprof__Label *label_room = (Pprof__Label *)(sample + 1);
    pprof__sample__init(message);
    message->n_value = pprof->message.n_sample_type;
    message->value = memcpy(sample->values, values, message->n_value * sizeof *values);
    message->label = (Pprof__Label **)(label_room + label_count);
    for (size_t i = 0; i < label_count; i++)
        if (labels[i].text ? *labels[i].text : labels[i].number)
            message->label[message->n_label++] = set_label(pprof, &label_room[i], labels[i]);
    message->location_id = (uint64_t *)(message->label + label_count);
    for (size_t i = 0; i < depth; i += join_inlined(pprof, locations + i, depth - i))
        message->location_id[message->n_location_id++] = locations[i];
}

static bool write_gzipped(uint8_t *bytes, size_t size, FILE *out)
{
    z_stream gzip = {.next_in = bytes, .avail_in = size};
    if (deflateInit2(&gzip, Z_BEST_SPEED, Z_DEFLATED, GZIP_WINDOW_BITS, MEMORY_LEVEL,
                     Z_DEFAULT_STRATEGY) != Z_OK)
        return false;
    int result = Z_OK;
    while (result == Z_OK) {
        uint8_t chunk[16 << 10];
        gzip.next_out = chunk;
        gzip.avail_out = sizeof chunk;
        result = deflate(&gzip, Z_FINISH);
        fwrite(chunk, 1, sizeof chunk - gzip.avail_out, out);
    }
    deflateEnd(&gzip);
    return result == Z_STREAM_END;
}

static bool write_message(const Pprof__Profile *message, FILE *out)
{
    uint8_t *packed = malloc(pprof__profile__get_packed_size(message) + 1);
    bool written = packed && write_gzipped(packed, pprof__profile__pack(message, packed), out);
    free(packed);
    return written;
}

/* A path may be any bytes, but strict readers refuse a profile whose strings are not UTF-8. */
static bool replace_stray_bytes(char **texts, size_t count)
{
    iconv_t checker = iconv_open("UTF-8", "UTF-8");
    if ((intptr_t)checker == -1)
        return false;
    for (size_t i = 0; i < count; i++) {
        char *at = texts[i], unused[256];
        for (size_t left = strlen(at); left;)
            if (iconv(checker, &at, &left, &(char *){unused}, &(size_t){sizeof unused}) ==
                    (size_t)-1 &&
                errno != E2BIG)
                *at = '?';
    }
    iconv_close(checker);
    return true;
}

bool pprof_write(struct pprof *pprof, FILE *out)
{
    Pprof__Profile message = pprof->message;
    message.sample = (Pprof__Sample **)pprof->samples.items;
    message.n_sample = pprof->samples.count;
    message.location = (Pprof__Location **)pprof->locations.items;
    message.n_location = pprof->locations.count;
    message.function = (Pprof__Function **)pprof->functions.items;
    message.n_function = pprof->functions.count;
    message.n_string_table = pprof->texts.count;
    message.string_table = pprof->failed ? NULL : calloc(pprof->texts.count, sizeof(char *));
    if (!message.string_table)
        return false;
    for (size_t i = 0; i < pprof->texts.count; i++)
        message.string_table[i] = (char *)((struct text *)pprof->texts.items[i])->characters;
    bool written = replace_stray_bytes(message.string_table, message.n_string_table) &&
                   write_message(&message, out);
    free(message.string_table);
    return written;
}
