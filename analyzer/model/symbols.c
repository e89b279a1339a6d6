#include "analyzer/model/symbols.h"

#include <glib.h>
#include <stdbool.h>
#include <string.h>

#include "analyzer/base/idmap.h"

struct blob {
    size_t size;
    char bytes[]; /* followed by a null */
};

/* Interns runs of bytes. A hash that is taken by other contents moves on to the next number. */
struct pool {
    GPtrArray *blobs;
    struct idmap ids; /* hash -> id + 1 */
};

struct symbols {
    struct pool strings, frames, stacks;
};

static const struct blob *pool_get(const struct pool *pool, uint32_t id)
{
    return g_ptr_array_index(pool->blobs, id);
}

static uint32_t pool_intern(struct pool *pool, const void *bytes, size_t size)
{
    uint64_t hash = idmap_digest(bytes, size);
    for (uint64_t found; (found = idmap_get(&pool->ids, hash)); hash++) {
        const struct blob *blob = pool_get(pool, found - 1);
        if (blob->size == size && memcmp(blob->bytes, bytes, size) == 0)
            return found - 1;
    }
    struct blob *blob = g_malloc0(sizeof *blob + size + 1);
    blob->size = size;
    memcpy(blob->bytes, bytes, size);
    g_ptr_array_add(pool->blobs, blob);
    idmap_put(&pool->ids, hash, pool->blobs->len);
    return pool->blobs->len - 1;
}

static void pool_init(struct pool *pool, const void *first, size_t size)
{
    pool->blobs = g_ptr_array_new_with_free_func(g_free);
    pool_intern(pool, first, size);
}

static void pool_clear(struct pool *pool)
{
    g_ptr_array_unref(pool->blobs);
    idmap_clear(&pool->ids);
}

struct symbols *symbols_new(void)
{
    struct symbols *symbols = g_rc_box_new0(struct symbols);
    pool_init(&symbols->strings, "", 0);
    pool_init(&symbols->frames, &(struct frame){0}, sizeof(struct frame));
    pool_init(&symbols->stacks, "", 0);
    return symbols;
}

struct symbols *symbols_ref(struct symbols *symbols)
{
    return g_rc_box_acquire(symbols);
}

static void symbols_clear(void *data)
{
    struct symbols *symbols = data;
    pool_clear(&symbols->strings);
    pool_clear(&symbols->frames);
    pool_clear(&symbols->stacks);
}

void symbols_unref(struct symbols *symbols)
{
    g_rc_box_release_full(symbols, symbols_clear);
}

const char *symbols_string(const struct symbols *symbols, string_id id)
{
    return pool_get(&symbols->strings, id)->bytes;
}

const struct frame *symbols_frame(const struct symbols *symbols, frame_id id)
{
    return (const void *)pool_get(&symbols->frames, id)->bytes;
}

struct stack symbols_stack(const struct symbols *symbols, stack_id id)
{
    const struct blob *blob = pool_get(&symbols->stacks, id);
    return (struct stack){(const void *)blob->bytes, blob->size / sizeof(frame_id)};
}

const char *symbols_function(const struct symbols *symbols, stack_id id, size_t depth)
{
    struct stack stack = symbols_stack(symbols, id);
    if (depth >= stack.depth)
        return "";
    return symbols_string(symbols, symbols_frame(symbols, stack.frames[depth])->function);
}

static bool is_plumbing(const char *function)
{
    static const char *const prefixes[] = {
        "runtime.", "runtime/", "internal/", "sync.",  "sync/", "time.", "syscall.",
        "os.",      "net.",     "io.",       "bufio.", "iter.", "weft_",
    };
    for (size_t i = 0; i < G_N_ELEMENTS(prefixes); i++)
        if (g_str_has_prefix(function, prefixes[i]))
            return true;
    return false;
}

const struct frame *symbols_site(const struct symbols *symbols, stack_id id)
{
    struct stack stack = symbols_stack(symbols, id);
    if (stack.depth == 0)
        return NULL;
    /* weft's internal functions have no prefix, and show only on its own goroutines' stacks. */
    bool is_runtimes = g_str_has_prefix(symbols_function(symbols, id, stack.depth - 1), "runtime.");
    size_t depth = 0;
    for (; depth + 1 < stack.depth; depth++) {
        const struct frame *frame = symbols_frame(symbols, stack.frames[depth]);
        if (!is_plumbing(symbols_string(symbols, frame->function)) &&
            !(is_runtimes && strstr(symbols_string(symbols, frame->file), "runtime/")))
            break;
    }
    return symbols_frame(symbols, stack.frames[depth]);
}

uint64_t symbols_site_key(const struct symbols *symbols, stack_id stack)
{
    const struct frame *site = symbols_site(symbols, stack);
    return site ? (uint64_t)site->function << 32 | (uint32_t)site->line : 0;
}

char *symbols_describe_site(const struct symbols *symbols, stack_id id)
{
    const struct frame *site = symbols_site(symbols, id);
    if (!site)
        return g_strdup("(no stack)");
    const char *function = symbols_string(symbols, site->function);
    if (!site->file)
        return g_strdup(function);
    g_autofree char *file = g_path_get_basename(symbols_string(symbols, site->file));
    return g_strdup_printf("%s (%s:%" G_GUINT64_FORMAT ")", function, file, site->line);
}

string_id symbols_intern_string(struct symbols *symbols, const char *text, size_t length)
{
    if (g_utf8_validate_len(text, length, NULL))
        return pool_intern(&symbols->strings, text, length);
    g_autofree char *valid = g_utf8_make_valid(text, (gssize)length);
    return pool_intern(&symbols->strings, valid, strlen(valid));
}

frame_id symbols_intern_frame(struct symbols *symbols, struct frame frame)
{
    return pool_intern(&symbols->frames, &frame, sizeof frame);
}

stack_id symbols_intern_stack(struct symbols *symbols, struct stack stack)
{
    if (stack.depth == 0)
        return 0;
    return pool_intern(&symbols->stacks, stack.frames, stack.depth * sizeof(frame_id));
}
