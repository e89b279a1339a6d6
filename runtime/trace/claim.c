#include "runtime/trace/claim.h"

enum { STATUSES_BETWEEN_DRAINS = 4096, THREADS_BETWEEN_DRAINS = 16 };

/* Returns whether the flusher had already stated it. */
static bool touch(const struct m *m, _Atomic uint32_t *claim)
{
    uint32_t touched = touched_by(m);
    return (atomic_exchange(claim, touched) | CLAIM_TOUCHED) == touched;
}

void claim_new_g(struct m *m, struct g *g)
{
    struct writer *writer = &m->trace.writer;
    bool stated = touch(m, &g->trace.claim);
    g->trace.sequence = 0;
    if (stated)
        return;
    uint32_t stack = stack_of(writer, g, load_acquire(&g->context));
    WRITE(writer, GO_STATUS_STACK, g->id, NO_THREAD, load_relaxed(&g->trace.status), stack);
    if (load_relaxed(&g->trace.assisting))
        WRITE(writer, ASSIST_ACTIVE, g->id);
}

void claim_p(struct m *m, struct p *p)
{
    if (load_relaxed(&p->trace.claim) == touched_by(m))
        return;
    if (!touch(m, &p->trace.claim))
        WRITE(&m->trace.writer, PROC_STATUS, p->id, WIRE_P_IDLE);
    p->trace.sequence = 0;
}

/* What a thread holds, in plain values. */
struct held {
    uint64_t p, g;
    uint32_t stack;
    uint8_t p_status, g_status; /* 0 for none */
    bool sweeping, assisting;
};

static struct held read_held(struct writer *writer, const struct m *m)
{
    struct held held = {0};
    const struct p *p = load_relaxed(&m->trace.p);
    const struct g *g = load_relaxed(&m->trace.g);
    if (p) {
        held.p = p->id;
        held.p_status = load_relaxed(&m->trace.p_status);
        held.sweeping = load_relaxed(&m->trace.sweeping);
    }
    if (g) {
        held.g = g->id;
        held.g_status = load_relaxed(&g->trace.status);
        held.assisting = load_relaxed(&g->trace.assisting);
        held.stack = stack_of(writer, g, load_acquire(&m->frozen));
    }
    return held;
}

static void state_held(struct writer *writer, struct held held)
{
    if (held.p_status)
        WRITE(writer, PROC_STATUS, held.p, held.p_status);
    if (held.g_status)
        WRITE(writer, GO_STATUS_STACK, held.g, writer->thread, held.g_status, held.stack);
}

/* Unlike a status, these must not be written twice. */
static void state_ranges(struct writer *writer, struct held held)
{
    if (held.sweeping)
        WRITE(writer, SWEEP_ACTIVE, held.p);
    if (held.assisting)
        WRITE(writer, ASSIST_ACTIVE, held.g);
}

void claim_thread(struct m *m)
{
    struct writer *writer = &m->trace.writer;
    bool stated = touch(m, &m->trace.claim);
    struct p *p = load_relaxed(&m->trace.p);
    struct g *g = load_relaxed(&m->trace.g);
    if (p) {
        touch(m, &p->trace.claim);
        p->trace.sequence = 0;
    }
    if (g) {
        touch(m, &g->trace.claim);
        g->trace.sequence = 0;
    }
    if (stated)
        return;
    struct held held = read_held(writer, m);
    state_held(writer, held);
    state_ranges(writer, held);
}

void claim_reset_views(uint64_t time)
{
    static const uint8_t statuses[] = {[G_RUNNABLE] = WIRE_G_RUNNABLE,
                                       [G_RUNNING] = WIRE_G_RUNNING,
                                       [G_SYSCALL] = WIRE_G_SYSCALL,
                                       [G_WAITING] = WIRE_G_WAITING};
    for (size_t i = 0, count = g_slot_count(); i < count; i++) {
        struct g *g = g_slot(i);
        g->trace = (struct g_trace){.status = statuses[load_relaxed(&g->status)], .ready_at = time};
    }
    for (int i = 0; i < load_relaxed(&sched.p_count); i++)
        store_relaxed(&sched.ps[i].trace.held, false);
    for (struct m *m = load_acquire(&sched.all_ms); m; m = m->all_link) {
        uint8_t status = m->g ? load_relaxed(&m->g->status) : G_DEAD;
        store_relaxed(&m->trace.g, status == G_RUNNING || status == G_SYSCALL ? m->g : NULL);
        store_relaxed(&m->trace.p, m->p);
        store_relaxed(&m->trace.p_status, WIRE_P_RUNNING);
        store_relaxed(&m->trace.sweeping, false);
        m->trace.pause_began = 0;
        if (m->p)
            store_relaxed(&m->p->trace.held, true);
    }
}

/* The flusher's reading of a claim. */
struct reading {
    _Atomic uint32_t *claim;
    uint32_t seen, stated;
};

static bool is_unclaimed(struct reading *reading, _Atomic uint32_t *claim,
                         const struct generation *generation)
{
    *reading = (struct reading){claim, load_acquire(claim), (uint32_t)generation->number << 1};
    return (reading->seen & ~CLAIM_TOUCHED) != reading->stated;
}

/* Whether what was read since is_unclaimed is still how the generation began. */
static bool is_unchanged(const struct reading *reading)
{
    atomic_thread_fence(memory_order_acquire);
    return load_relaxed(reading->claim) == reading->seen;
}

static bool mark_stated(struct reading *reading, const struct writer *writer)
{
    return !writer->dropping &&
           atomic_compare_exchange_strong(reading->claim, &reading->seen, reading->stated);
}

static void state_parked(struct writer *writer, struct g *g)
{
    struct reading reading;
    if (!is_unclaimed(&reading, &g->trace.claim, writer->generation))
        return;
    uint8_t status = load_acquire(&g->trace.status);
    if (status != WIRE_G_RUNNABLE && status != WIRE_G_WAITING)
        return;
    uint64_t id = g->id;
    bool assisting = load_relaxed(&g->trace.assisting);
    uint32_t stack = stack_of(writer, g, load_acquire(&g->context));
    /* Room for both: a writer that finds it stated relies on both. */
    if (!writer_reserve(writer, LANE_GO, 2 * MAX_EVENT_BYTES) || !is_unchanged(&reading))
        return;
    WRITE(writer, GO_STATUS_STACK, id, NO_THREAD, status, stack);
    if (mark_stated(&reading, writer) && assisting)
        WRITE(writer, ASSIST_ACTIVE, id);
}

void claim_the_parked(struct writer *writer, void (*make_room)(void))
{
    for (int i = 0; i < load_acquire(&sched.p_count); i++) {
        struct p *p = &sched.ps[i];
        struct reading reading;
        if (is_unclaimed(&reading, &p->trace.claim, writer->generation) &&
            !load_acquire(&p->trace.held) && is_unchanged(&reading) &&
            WRITE(writer, PROC_STATUS, p->id, WIRE_P_IDLE))
            mark_stated(&reading, writer);
    }
    for (size_t i = 0, count = g_slot_count(); i < count; i++) {
        if (i % STATUSES_BETWEEN_DRAINS == STATUSES_BETWEEN_DRAINS - 1)
            make_room();
        callers_fetch_ahead(i, count);
        state_parked(writer, g_slot(i));
    }
}

/* The buffer is taken before the check, so it sorts before any that the thread takes for itself. */
static bool state_silent(struct generation *generation, struct m *m)
{
    struct reading reading;
    if (!is_unclaimed(&reading, &m->trace.claim, generation) ||
        (!load_relaxed(&m->trace.p) && !load_relaxed(&m->trace.g)))
        return false;
    struct writer writer;
    writer_join(&writer, &tracer.recording, generation, m->id);
    struct held held = read_held(&writer, m);
    if (writer_reserve(&writer, LANE_GO, 4 * MAX_EVENT_BYTES) && is_unchanged(&reading)) {
        state_held(&writer, held);
        if (mark_stated(&reading, &writer))
            state_ranges(&writer, held);
    }
    writer_seal(&writer);
    return true;
}

void claim_silent_threads(struct generation *generation, void (*make_room)(void))
{
    size_t stated = 0;
    for (struct m *m = load_acquire(&sched.all_ms); m; m = m->all_link)
        if (state_silent(generation, m) && ++stated % THREADS_BETWEEN_DRAINS == 0)
            make_room();
}
