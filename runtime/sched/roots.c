/* Showing the collector, or a dump, what a goroutine holds. */
#include "runtime/sched/internal.h"

enum { FREEZE_PATIENCE = 20 * MILLISECOND };

struct inspection {
    struct g *g;
    g_inspector *inspect;
    void *state;
    struct context *_Atomic own;
};

static void inspect_own(void *arg)
{
    struct inspection *inspection = arg;
    inspection->inspect(inspection->state, inspection->g, load_relaxed(&inspection->own));
}

/* `self` may be null. */
static const struct context *freeze_seized(const struct m *self, struct m *m)
{
    m_signal_seized(m);
    const struct context *frozen;
    int64_t give_up = os_now() + FREEZE_PATIENCE;
    for (unsigned round = 0; !(frozen = load_acquire(&m->frozen)); backoff(&round))
        if ((self && m_is_asked(self, M_PAUSE)) || os_now() > give_up)
            break;
    return frozen;
}

static bool inspect_seizing(struct m *self, struct m *m, struct g *g, g_inspector *inspect,
                            void *state)
{
    if (!m || !m_seize(m))
        return false;
    const struct context *context = m->g == g ? freeze_seized(self, m) : NULL;
    if (context)
        inspect(state, g, context);
    m_release(m);
    return context;
}

bool g_inspect(struct m *self, struct g *g, g_inspector *inspect, void *state)
{
    const struct context *context = load_acquire(&g->context);
    if (context || g->flags & (G_UNBOUND | G_FOREIGN)) {
        inspect(state, g, g->flags & G_FOREIGN ? NULL : context);
        return true;
    }
    if (self && g == self->g) {
        struct inspection inspection = {g, inspect, state, NULL};
        arch_call_with_context(&inspection.own, inspect_own, &inspection);
        return true;
    }
    struct m *m = load_acquire(&g->status) == G_SYSCALL ? load_relaxed(&g->m) : NULL;
    return inspect_seizing(self, m, g, inspect, state);
}

bool g_inspect_on_thread(struct g *g, g_inspector *inspect, void *state)
{
    struct m *m = load_relaxed(&g->m);
    if (!m || m->g != g)
        for (m = load_acquire(&sched.all_ms); m && m->g != g;)
            m = m->all_link;
    return inspect_seizing(NULL, m, g, inspect, state);
}

struct visit {
    root_visitor *visit;
    void *state;
};

static void visit_roots(void *arg, struct g *g, const struct context *context)
{
    const struct visit *v = arg;
    v->visit(v->state, &g->arg, &g->arg + 1);
    locals_visit(g, v->visit, v->state);
    if (!context)
        return;
    v->visit(v->state, context, g->stack_top);
    if (load_relaxed(&sched.detours) & DETOUR_SANITIZER)
        sanitizer_visit_fake_frames(g, context, g->stack_top, v->visit, v->state);
}

bool g_visit_roots(struct m *m, struct g *g, root_visitor *visit, void *state)
{
    return g_inspect(m, g, visit_roots, &(struct visit){visit, state});
}
