/* The scheduler's hooks. Each writes its events and brings the views up to date in one bracket,
 * whether or not the events can be kept. */
#include "runtime/trace/claim.h"
#include "runtime/trace/hooks.h"
#include "runtime/trace/triggers.h"

static inline void make_ready(struct g *g, const struct writer *writer)
{
    store_relaxed(&g->trace.status, WIRE_G_RUNNABLE);
    g->trace.ready_at = writer->time;
}

static inline void end_run(struct m *m, const struct writer *writer, uint8_t status)
{
    struct g *g = load_relaxed(&m->trace.g);
    g->trace.ready_at = writer->time;
    store_relaxed(&g->trace.status, status);
    store_relaxed(&m->trace.g, NULL);
}

static void let_go_of_p(struct m *m)
{
    store_relaxed(&load_relaxed(&m->trace.p)->trace.held, false);
    store_relaxed(&m->trace.p, NULL);
}

/* The claim comes first, so that the flusher never takes it for one that was there at the start. */
static inline void give_birth(const struct m *m, struct g *g)
{
    store_relaxed(&g->trace.claim, touched_by(m));
    atomic_thread_fence(memory_order_release);
    g->trace.sequence = 0;
    g->trace.regions = 0;
    store_relaxed(&g->trace.assisting, false);
}

void trace_proc_start(struct m *m, struct p *p)
{
    struct writer *writer = events_begin(m);
    if (!writer)
        return;
    claim_p(m, p);
    WRITE(writer, PROC_START, p->id, ++p->trace.sequence);
    store_relaxed(&p->trace.held, true);
    store_relaxed(&m->trace.p, p);
    store_relaxed(&m->trace.p_status, WIRE_P_RUNNING);
    events_end(m);
}

void trace_proc_stop(struct m *m)
{
    struct writer *writer = events_begin(m);
    if (!writer)
        return;
    WRITE(writer, PROC_STOP);
    let_go_of_p(m);
    events_end(m);
}

void trace_procs_change(struct m *m, int procs)
{
    struct writer *writer = events_begin(m);
    if (!writer)
        return;
    WRITE(writer, PROCS_CHANGE, procs, stack_here(m));
    events_end(m);
}

void trace_steal(struct m *m, struct p *victim, uint32_t count, struct g *first)
{
    struct writer *writer = events_begin(m);
    if (!writer)
        return;
    uint32_t stack = stack_of(writer, first, load_acquire(&first->context));
    WRITE(writer, STEAL, m->p->id, victim->id, count, first->id, stack);
    events_end(m);
}

ALWAYS_INLINE void create(struct m *m, struct writer *writer, struct g *g)
{
    give_birth(m, g);
    uint32_t start = stack_of(writer, g, NULL);
    WRITE(writer, GO_CREATE, g->id, start, stack_here(m));
    make_ready(g, writer);
}

void trace_go_create(struct m *m, struct g *g)
{
    struct writer *writer = events_begin(m);
    if (!writer)
        return;
    create(m, writer, g);
    events_end(m);
}

void trace_go_unblock(struct m *m, struct g *g)
{
    struct writer *writer = events_begin(m);
    if (!writer)
        return;
    claim_g(m, g);
    uint32_t stack = events_runner(m) ? stack_here(m) : 0;
    WRITE(writer, GO_UNBLOCK, g->id, ++g->trace.sequence, stack);
    make_ready(g, writer);
    events_end(m);
}

/* The first goroutine is made with no P, which Go's format does not allow. */
static NOINLINE void create_first(struct m *m, struct writer *writer, struct g *g)
{
    create(m, writer, g);
}

void trace_go_start(struct m *m, struct g *g)
{
    /* m->g is still set only in a switch straight from one goroutine to the next, which takes less
     * time than reading the clock does. */
    struct writer *writer = events_begin_timed(m, m->g != NULL);
    if (!writer)
        return;
    if (unlikely(!load_relaxed(&g->trace.status)))
        create_first(m, writer, g);
    claim_g(m, g);
    WRITE(writer, GO_START, g->id, ++g->trace.sequence);
    store_relaxed(&g->trace.status, WIRE_G_RUNNING);
    store_relaxed(&m->trace.g, g);
    events_state_figures(m);
    if (!(g->flags & G_SYSTEM))
        trigger_check(TRIGGER_DELAY, (int32_t)((uint32_t)writer->time - g->trace.ready_at));
    events_end(m);
}

void trace_go_yield(struct m *m)
{
    struct writer *writer = events_begin(m);
    if (!writer)
        return;
    WRITE(writer, GO_STOP, tracer.texts[TEXT_YIELD], stack_here(m));
    end_run(m, writer, WIRE_G_RUNNABLE);
    events_end(m);
}

void trace_go_preempt(struct m *m, enum preempt_kind kind, int64_t ran_ns)
{
    struct writer *writer = events_begin(m);
    if (!writer)
        return;
    uint32_t stack = stack_here(m);
    WRITE(writer, PREEMPT, m->g->id, m->p->id, kind, ran_ns > 0 ? ran_ns : 0, stack);
    WRITE(writer, GO_STOP, tracer.texts[TEXT_PREEMPTED], stack);
    end_run(m, writer, WIRE_G_RUNNABLE);
    events_end(m);
}

void trace_go_block(struct m *m, enum wait_reason reason)
{
    struct writer *writer = events_begin(m);
    if (!writer)
        return;
    WRITE(writer, GO_BLOCK, tracer.texts[reason], stack_here(m));
    end_run(m, writer, WIRE_G_WAITING);
    events_end(m);
}

void trace_go_end(struct m *m)
{
    struct writer *writer = events_begin(m);
    if (!writer)
        return;
    WRITE(writer, GO_DESTROY);
    end_run(m, writer, 0);
    events_end(m);
}

static void begin_syscall(struct m *m, struct writer *writer, uint32_t stack)
{
    WRITE(writer, GO_SYSCALL_BEGIN, ++m->p->trace.sequence, stack);
    store_relaxed(&m->g->trace.status, WIRE_G_SYSCALL);
    store_relaxed(&m->trace.p_status, WIRE_P_SYSCALL);
}

void trace_syscall_begin(struct m *m)
{
    struct writer *writer = events_begin(m);
    if (!writer)
        return;
    begin_syscall(m, writer, stack_here(m));
    events_end(m);
}

void trace_syscall_end(struct m *m)
{
    struct writer *writer = events_begin(m);
    if (!writer)
        return;
    WRITE(writer, GO_SYSCALL_END);
    store_relaxed(&m->g->trace.status, WIRE_G_RUNNING);
    store_relaxed(&m->trace.p_status, WIRE_P_RUNNING);
    events_end(m);
}

/* Written as the victim's own events, since Go's parser takes a P only from a system call, and only
 * the victim can begin one. */
void trace_retake(struct m *m)
{
    struct writer *writer = events_begin(m);
    if (!writer)
        return;
    if (events_runner(m))
        begin_syscall(m, writer, stack_of(writer, m->g, load_acquire(&m->frozen)));
    WRITE(writer, PROC_STEAL, m->p->id, ++m->p->trace.sequence, m->id);
    let_go_of_p(m);
    events_end(m);
}

void trace_syscall_end_blocked(struct m *m)
{
    struct writer *writer = events_begin(m);
    if (!writer)
        return;
    WRITE(writer, GO_SYSCALL_END_BLOCKED);
    end_run(m, writer, WIRE_G_RUNNABLE);
    events_end(m);
}

void trace_foreign_begin(struct m *m, struct g *g)
{
    struct writer *writer = events_begin(m);
    if (!writer)
        return;
    give_birth(m, g);
    WRITE(writer, GO_CREATE_SYSCALL, g->id);
    store_relaxed(&g->trace.status, WIRE_G_SYSCALL);
    store_relaxed(&m->trace.g, g);
    events_end(m);
}

void trace_foreign_end(struct m *m)
{
    struct writer *writer = events_begin(m);
    if (!writer)
        return;
    WRITE(writer, GO_DESTROY_SYSCALL);
    end_run(m, writer, 0);
    events_end(m);
}
