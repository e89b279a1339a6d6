/* What a stack says about a wait. Each is worked out once, since it takes string comparisons. */
#pragma once

#include "analyzer/model/model.h"

/* What is behind a WHY_SYNC. */
enum primitive { PRIMITIVE_LOCK, PRIMITIVE_JOIN, PRIMITIVE_COLLECTOR };

struct place {
    /* The same for stacks that differ only inside the runtime and its primitives, such as a read
     * that succeeds and one that parks. Never 0. */
    uint32_t id;
    uint16_t depth; /* of the site, counted from the root */
    uint8_t primitive;
    bool receives; /* it is inside a receive from a channel */

    /* For the history to keep; each 0 until it has seen one. */
    int64_t shortest_wait_ns;
    int sleep_site;
};

struct places {
    const struct symbols *symbols;
    GArray *by_stack; /* of struct place */
};

void places_init(struct places *places, const struct symbols *symbols);
void places_clear(struct places *places);
struct place *places_learn(struct places *places, stack_id id);

/* Lasts until the next call. */
static inline struct place *places_get(struct places *places, stack_id stack)
{
    struct place *known = (struct place *)(void *)places->by_stack->data;
    return stack < places->by_stack->len && known[stack].id ? &known[stack]
                                                            : places_learn(places, stack);
}
