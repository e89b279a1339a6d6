/* A dump is hundreds of megabytes, so each string and stack is rendered once and numbers do not go
 * through printf. */
#include "analyzer/report/dump.h"

#include <jansson.h>
#include <string.h>

#include "analyzer/base/text.h"
#include "analyzer/base/units.h"
#include "formats/decode.h"

enum { FLUSH_BYTES = 64 << 10, NUMBER_BYTES = 20 };

struct dump {
    struct subscriber subscriber;
    struct dump_style style;
    const struct symbols *symbols;
    const struct event_spec *specs;
    FILE *out;
    GString *text;
    GPtrArray *strings, *stacks;          /* rendered, by id */
    GString *names[EV_LIMIT];             /* with what goes around them */
    GString *keys[EV_LIMIT][EV_MAX_ARGS]; /* likewise */
};

static inline void put(GString *text, const char *bytes, size_t size)
{
    if (G_UNLIKELY(text->len + size >= text->allocated_len)) {
        g_string_append_len(text, bytes, (gssize)size);
        return;
    }
    memcpy(text->str + text->len, bytes, size);
    text->len += size;
}

#define PUT(text, literal) put(text, literal, sizeof(literal) - 1)

static void put_rendered(GString *text, const GString *rendered)
{
    put(text, rendered->str, rendered->len);
}

static inline void put_decimal(GString *text, uint64_t value, int min_digits)
{
    char digits[2 * NUMBER_BYTES] = "00000000000000000000", *first = digits + NUMBER_BYTES;
    for (; value >= 100; value /= 100) {
        unsigned pair = value % 100;
        *--first = (char)('0' + pair % 10);
        *--first = (char)('0' + pair / 10);
    }
    first[-1] = (char)('0' + value % 10);
    first[-2] = (char)('0' + value / 10);
    size_t length = MAX(digits + NUMBER_BYTES - first + 1 + (value >= 10), min_digits);
    /* A copy of fixed size takes no call. */
    put(text, digits + NUMBER_BYTES - length, NUMBER_BYTES);
    text->len -= NUMBER_BYTES - length;
}

static void append_quoted(const struct dump *dump, GString *text, const char *string)
{
    if (dump->style.json) {
        json_auto_t *value = json_string(string);
        g_autofree char *encoded = json_dumps(value, JSON_ENCODE_ANY | JSON_ENSURE_ASCII);
        g_string_append(text, encoded);
        return;
    }
    g_autoptr(GString) escaped = g_string_new(string);
    g_string_replace(escaped, "\\", "\\\\", 0);
    g_string_replace(escaped, "\"", "\\\"", 0);
    g_string_append_c(text, '"');
    text_append_safe(text, escaped->str);
    g_string_append_c(text, '"');
}

static void render_string(const struct dump *dump, GString *text, uint32_t id)
{
    append_quoted(dump, text, symbols_string(dump->symbols, id));
}

static void render_stack(const struct dump *dump, GString *text, uint32_t id)
{
    const struct symbols *symbols = dump->symbols;
    if (!dump->style.full_stacks) {
        g_autofree char *site = symbols_describe_site(symbols, id);
        append_quoted(dump, text, site);
        return;
    }
    struct stack stack = symbols_stack(symbols, id);
    g_string_append_c(text, '[');
    for (size_t i = 0; i < stack.depth; i++) {
        const struct frame *frame = symbols_frame(symbols, stack.frames[i]);
        g_autofree char *line = g_strdup_printf("%s (%s:%" G_GUINT64_FORMAT ")",
                                                symbols_string(symbols, frame->function),
                                                symbols_string(symbols, frame->file), frame->line);
        g_string_append(text, !dump->style.json ? "\n\t" : i ? "," : "");
        append_quoted(dump, text, line);
    }
    g_string_append_c(text, ']');
}

static void put_cached(struct dump *dump, GPtrArray *cache, uint32_t id,
                       void (*render)(const struct dump *, GString *, uint32_t))
{
    if (id >= cache->len)
        g_ptr_array_set_size(cache, (int)id + 1);
    if (!cache->pdata[id])
        render(dump, cache->pdata[id] = g_string_new(""), id);
    put_rendered(dump->text, cache->pdata[id]);
}

static void put_context(GString *text, const struct event *event, bool json)
{
    if (json) {
        PUT(text, "{\"time_ns\":");
        put_decimal(text, event->time, 1);
    } else {
        put_decimal(text, event->time / SECOND, 1);
        PUT(text, ".");
        put_decimal(text, event->time % SECOND, 9);
    }
    if (event->thread != WIRE_NO_THREAD) {
        json ? PUT(text, ",\"thread\":") : PUT(text, " M");
        put_decimal(text, event->thread, 1);
    }
    if (event->p != NO_P) {
        json ? PUT(text, ",\"proc\":") : PUT(text, " P");
        put_decimal(text, event->p, 1);
    }
    if (event->g) {
        json ? PUT(text, ",\"goroutine\":") : PUT(text, " G");
        put_decimal(text, event->g->id, 1);
    }
}

static void flush(void *self)
{
    struct dump *dump = self;
    fwrite(dump->text->str, 1, dump->text->len, dump->out);
    dump->text->len = 0;
}

static void print_event(void *self, const struct event *event)
{
    struct dump *dump = self;
    GString *text = dump->text;
    const struct event_spec *spec = &dump->specs[event->type];
    put_context(text, event, dump->style.json);
    put_rendered(text, dump->names[event->type]);
    for (int i = 0; i < spec->count; i++) {
        uint64_t value = event->args[i];
        if (spec->stacks & BIT(i) && !value)
            continue;
        put_rendered(text, dump->keys[event->type][i]);
        if (spec->stacks & BIT(i))
            put_cached(dump, dump->stacks, value, render_stack);
        else if (event->type == EV_LOG && i == LOG_MESSAGE_ARGUMENT)
            append_quoted(dump, text, event->message);
        else if (spec->strings & BIT(i))
            put_cached(dump, dump->strings, value, render_string);
        else
            put_decimal(text, value, 1);
    }
    dump->style.json ? PUT(text, "}\n") : PUT(text, "\n");
    if (text->len >= FLUSH_BYTES)
        flush(dump);
}

static void free_rendered(void *text)
{
    if (text)
        g_string_free(text, true);
}

static GString *render_word(GPtrArray *owner, const char *before, const char *word,
                            const char *after)
{
    GString *text = g_string_new(before);
    g_string_append(text, word);
    g_string_replace(text, "_string", "", 1);
    g_ptr_array_add(owner, g_string_append(text, after));
    return text;
}

bool dump_trace(struct trace *trace, struct dump_style style, FILE *out, GError **error)
{
    g_autoptr(GString) text = g_string_sized_new(2 * FLUSH_BYTES);
    g_autoptr(GPtrArray) strings = g_ptr_array_new_with_free_func(free_rendered);
    g_autoptr(GPtrArray) stacks = g_ptr_array_new_with_free_func(free_rendered);
    g_autoptr(GPtrArray) words = g_ptr_array_new_with_free_func(free_rendered);
    struct dump dump = {
        .subscriber = {.self = &dump, .event = print_event, .finish = flush, .skips_ahead = true},
        .style = style,
        .symbols = trace->symbols,
        .specs = event_specs(),
        .out = out,
        .text = text,
        .strings = strings,
        .stacks = stacks,
    };
    for (int type = 0; type < EV_LIMIT; type++) {
        const struct event_spec *spec = &dump.specs[type];
        if (!spec->name)
            continue;
        dump.subscriber.events[type] = true;
        dump.names[type] = render_word(words, style.json ? ",\"event\":\"" : " ", spec->name,
                                       style.json ? "\"" : "");
        for (int i = 0; i < spec->count; i++)
            dump.keys[type][i] = render_word(words, style.json ? ",\"" : " ", spec->arguments[i],
                                             style.json ? "\":" : "=");
    }
    trace_subscribe(trace, &dump.subscriber);
    return trace_run(trace, error);
}
