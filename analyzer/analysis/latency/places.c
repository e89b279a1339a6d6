#include "analyzer/analysis/latency/places.h"

#include <string.h>

void places_init(struct places *places, const struct symbols *symbols)
{
    *places = (struct places){symbols, g_array_new(false, true, sizeof(struct place))};
}

void places_clear(struct places *places)
{
    g_array_unref(places->by_stack);
}

static enum primitive primitive_of(const struct symbols *symbols, stack_id stack, size_t site)
{
    bool only_runtime = g_str_has_prefix(symbols_function(symbols, stack, 0), "runtime.");
    for (size_t depth = 0; depth <= site; depth++) {
        const char *function = symbols_function(symbols, stack, depth);
        if (strstr(function, "WaitGroup).Wait") || strstr(function, "group_wait"))
            return PRIMITIVE_JOIN;
        if (depth < site && !g_str_has_prefix(function, "runtime."))
            only_runtime = false;
    }
    return only_runtime ? PRIMITIVE_COLLECTOR : PRIMITIVE_LOCK;
}

struct place *places_learn(struct places *places, stack_id id)
{
    const struct symbols *symbols = places->symbols;
    const struct frame *site = symbols_site(symbols, id);
    struct stack stack = symbols_stack(symbols, id);
    size_t inner = 0;
    while (inner < stack.depth && symbols_frame(symbols, stack.frames[inner]) != site)
        inner++;
    uint32_t hash = 0;
    for (size_t i = inner; i < stack.depth; i++)
        hash = (hash + stack.frames[i]) * 0x9e3779b1;

    if (id >= places->by_stack->len)
        g_array_set_size(places->by_stack, id + 1);
    const char *leaf = symbols_function(symbols, id, 0);
    struct place *place = &g_array_index(places->by_stack, struct place, id);
    *place = (struct place){
        .id = hash ? hash : 1,
        .depth = stack.depth - inner,
        .primitive = primitive_of(symbols, id, inner),
        .receives = strstr(leaf, "chanrecv") || strstr(leaf, "chan_recv"),
    };
    return place;
}
