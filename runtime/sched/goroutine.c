/* The birth and death of a goroutine. */
#include "runtime/sched/switch.h"

enum { ID_BATCH = 64 };

/* Ends m->g. Returns the M if another goroutine that has not yet run takes over this stack. */
ALWAYS_INLINE struct m *finish(struct m *m)
{
    struct p *p = m->p;
    struct g *g = m->g;
    char *top = g->stack_top;
    bool usual = g->stack_order == STACK_USUAL_ORDER;
    TRACE(go_end, m);
    if (!(g->flags & G_SYSTEM))
        add_owned(&p->ended, 1);
    store_relaxed(&g->status, G_DEAD);
    if (unlikely(p->free_g_count == G_CACHE_SLOTS))
        g_spill(p);
    p->free_gs[p->free_g_count++] = g;

    struct g *next = usual ? pick_directly(m) : NULL;
    if (next && next->flags & G_UNBOUND) {
        next->flags &= ~G_UNBOUND;
        next->stack_top = top;
        g_begin_run(m, next);
        return m;
    }
    if (usual) {
        stack_put(p, top);
    } else {
        m->dead_stack = top;
        m->dead_stack_order = g->stack_order;
    }
    if (load_relaxed(&sched.detours) & DETOUR_SANITIZER)
        sanitizer_suspending(m, g, true);
    arch_switch(&m->discarded, prepare_switch(m, next), m);
    __builtin_unreachable();
}

/* The first frame on every stack. */
static void goroutine_main(void *arg)
{
    struct m *m = arg;
    if (load_relaxed(&sched.detours) & DETOUR_SANITIZER)
        sanitizer_resumed(m, m->g);
    for (;;) {
        struct g *g = m->g;
        void *fn_arg = g->arg;
        void (*fn)(void *) =
            unlikely(g->flags & G_WRAPPED) ? ((struct wrapper *)fn_arg)->run : g->fn;
        g->arg = NULL; /* no longer a root */
        *m->errno_location = 0;
        sanitizer_acquire(g);
        runtime_leave(m);
        fn(fn_arg);
        if (unlikely(g->locals))
            locals_destroy(g);
        m = finish(runtime_enter());
    }
}

void g_bind_stack(struct g *g, char *top)
{
    g->flags &= ~G_UNBOUND;
    g->stack_top = top;
    store_release(&g->context, arch_new_context(top, goroutine_main));
}

void g_reset(struct g *g, uint64_t id, uint8_t flags)
{
    g->id = id;
    g->flags = flags;
    g->stack_top = NULL;
    g->stack_order = STACK_USUAL_ORDER;
    g->sanitizer = NULL;
    g->gc = (struct g_gc){0};
    store_relaxed(&g->scanned, load_relaxed(&sched.scan_epoch));
}

ALWAYS_INLINE weft_status spawn(struct m *m, void (*fn)(void *), void *arg, uint8_t flags,
                                int order, void *caller)
{
    struct p *p = m->p;
    weft_status status = WEFT_OK;
    char *top = NULL;
    if (unlikely(load_relaxed(&sched.finished)))
        return WEFT_WRONG_STATE;
    if (unlikely(!p->free_g_count) && (status = g_refill(p)) != WEFT_OK)
        return status;
    if (order != STACK_USUAL_ORDER && (status = stack_take_sized(order, &top)) != WEFT_OK)
        return status;
    if (unlikely(p->next_id == p->id_limit)) {
        p->next_id = g_new_ids(ID_BATCH);
        p->id_limit = p->next_id + ID_BATCH;
    }

    struct g *g = p->free_gs[--p->free_g_count];
    g_reset(g, p->next_id++, flags | G_UNBOUND);
    g->fn = fn;
    g->arg = arg;
    g->parent_id = m->g ? m->g->id : 0;
    g->created_at = (uintptr_t)caller;
    if (top) {
        g->stack_order = order;
        g_bind_stack(g, top);
    }
    if (unlikely(gc_is_marking())) /* it is born scanned */
        gc_copy_barrier(m, NULL, &g->arg, sizeof g->arg);
    if (!(flags & G_SYSTEM))
        add_owned(&p->created, 1);
    sanitizer_release(g);
    TRACE(go_create, m, g);
    profile_ready(m, g);
    store_release(&g->status, G_RUNNABLE);
    queue_put_next(p, g);
    return WEFT_OK;
}

static NOINLINE weft_status spawn_unusual(struct m *m, void (*fn)(void *), void *arg, uint8_t flags,
                                          int order, void *caller)
{
    return spawn(m, fn, arg, flags, order, caller);
}

weft_status sched_spawn(struct m *m, void (*fn)(void *), void *arg, uint8_t flags)
{
    return spawn_unusual(m, fn, arg, flags, STACK_USUAL_ORDER, __builtin_return_address(0));
}

weft_status sched_spawn_wrapped(struct m *m, struct wrapper *wrapper, void (*name)(void),
                                void *caller)
{
    return spawn_unusual(m, (void (*)(void *))name, wrapper, G_WRAPPED, STACK_USUAL_ORDER, caller);
}

NOINLINE weft_status weft_go(void (*fn)(void *), void *arg)
{
    struct m *m = runtime_enter();
    weft_status status = spawn(m, fn, arg, 0, STACK_USUAL_ORDER, __builtin_return_address(0));
    runtime_leave(m);
    return status;
}

NOINLINE weft_status weft_go_sized(void (*fn)(void *), void *arg, size_t stack_bytes)
{
    int order = STACK_SMALLEST_ORDER;
    while (order <= STACK_LARGEST_ORDER && (size_t)1 << order < stack_bytes)
        order++;
    if (order > STACK_LARGEST_ORDER)
        return WEFT_INVALID;
    struct m *m = runtime_enter();
    weft_status status = spawn_unusual(m, fn, arg, 0, order, __builtin_return_address(0));
    runtime_leave(m);
    return status;
}

struct g *current_g(void)
{
    struct m *m = current_m();
    if (unlikely(!m)) {
        m = runtime_enter();
        runtime_leave(m);
    }
    return m->g; /* even a preemption just here comes back to the same thread */
}

uint64_t weft_goroutine_id(void)
{
    return current_g()->id;
}

size_t weft_goroutine_count(void)
{
    /* Ends first: each end that is counted then has its beginning counted too. */
    uint64_t ended = 0, created = runtime_is_running(); /* no P made the first */
    FOR_EACH_P (p)
        ended += load_acquire(&p->ended);
    FOR_EACH_P (p)
        created += load_acquire(&p->created);
    return created - ended;
}
