/* Goroutine-local storage: a short list for each goroutine, which only that goroutine changes. */
#include "runtime/sched/internal.h"

#include <stdlib.h>

struct local {
    const weft_local *key;
    void *value;
    struct local *next;
};

static struct local *find(const struct g *g, const weft_local *key)
{
    struct local *local = g->locals;
    while (local && local->key != key)
        local = local->next;
    return local;
}

void *weft_local_get(const weft_local *key)
{
    const struct local *local = find(current_g(), key);
    return local ? local->value : NULL;
}

weft_status weft_local_set(const weft_local *key, void *value)
{
    struct g *g = current_g();
    struct local *local = find(g, key), *added = NULL;
    if (!local) {
        if (!(local = added = malloc(sizeof *added)))
            return WEFT_NO_MEMORY;
        *added = (struct local){key, NULL, g->locals};
    }
    /* Inside the runtime this goroutine has been scanned, so no scan is reading the list. */
    struct m *m = runtime_enter();
    if (gc_is_marking())
        gc_copy_barrier(m, &local->value, &value, sizeof value);
    local->value = value;
    if (added)
        g->locals = added;
    runtime_leave(m);
    return WEFT_OK;
}

void locals_destroy(struct g *g)
{
    /* A destructor may set other values. */
    while (g->locals) {
        struct m *m = runtime_enter();
        struct local *first = g->locals, local = *first;
        g->locals = local.next;
        runtime_leave(m);
        free(first);
        if (local.value && local.key->destroy)
            local.key->destroy(local.value);
    }
}

void locals_visit(struct g *g, root_visitor *visit, void *state)
{
    for (struct local *local = g->locals; local; local = local->next)
        visit(state, &local->value, &local->value + 1);
}
