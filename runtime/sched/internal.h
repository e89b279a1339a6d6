/* What the files of the scheduler share. The rest of the runtime uses sched.h. */
#pragma once

#include "runtime/debug/fatal.h"
#include "runtime/debug/sanitizer.h"
#include "runtime/gc/hooks.h"
#include "runtime/profile/hooks.h"
#include "runtime/sched/runq.h"
#include "runtime/sched/sched.h"
#include "runtime/sched/stack.h"
#include "runtime/trace/hooks.h"

enum {
    TIME_SLICE = 10 * MILLISECOND,
    /* A prime, so that it does not fall into step with a pattern in the program. */
    GLOBAL_QUEUE_PERIOD = 61,
    /* Reading the clock costs as much as a switch, so a busy P looks at its timers this seldom. */
    TIMER_PERIOD = 16,
};

// NOLINTBEGIN(bugprone-macro-parentheses): it declares the name
#define FOR_EACH_P(p) \
    for (struct p *p = sched.ps, *p##_end = p + load_acquire(&sched.p_count); p < p##_end; p++)
// NOLINTEND(bugprone-macro-parentheses)

static inline bool m_is_asked(const struct m *m, uint32_t requests)
{
    return load_relaxed(&m->requests) & requests;
}

static inline void m_ask(struct m *m, uint32_t requests)
{
    atomic_fetch_or(&m->requests, requests);
}

static inline void m_settled(struct m *m, uint32_t requests)
{
    atomic_fetch_and(&m->requests, ~requests);
}

static inline bool p_is_surplus(const struct p *p)
{
    return p->id >= load_relaxed(&sched.procs);
}

static inline bool shared_queues_have_work(void)
{
    return load_relaxed(&sched.global.count) || load_relaxed(&sched.pinned.count);
}

/* Whether the caller is running on the stack of its M's goroutine, and not on a signal stack or one
 * that the program made for itself. */
static inline bool on_goroutine_stack(const struct m *m)
{
    const char *here = __builtin_frame_address(0);
    return m->g->stack_top && here < m->g->stack_top && here >= g_stack_limit(m->g);
}

/* run.c: prepares the scheduler on first use, with no threads yet. */
weft_status sched_init(void);
bool sched_is_forked(void);

/* slots.c */
weft_status g_refill(struct p *p);
void g_spill(struct p *p);
weft_status g_take_shared(struct g **g);
void g_put_shared(struct g *g);
uint64_t g_new_ids(uint64_t count);

/* goroutine.c */
void g_bind_stack(struct g *g, char *top);
void g_reset(struct g *g, uint64_t id, uint8_t flags);

/* locals.c */
void locals_destroy(struct g *g);
void locals_visit(struct g *g, root_visitor *visit, void *state);

/* queues.c: runq_put spills to the global queue. The `shared` calls take sched.lock. */
void queue_spill(struct p *p, struct g *g);
void queue_shared_put(struct g *g);
bool queue_shared_reserve(size_t slots);
struct g *queue_shared_take(struct p *p, struct g_ring *ring, size_t most);
void queue_inject(struct m *m, struct g_list *ready);
void queue_end_slice(struct p *p);

/* These two need sched.lock. */
static inline void g_ring_push(struct g_ring *ring, struct g *g)
{
    ring->items[(ring->first + load_relaxed(&ring->count)) & (ring->capacity - 1)] = g;
    add_owned(&ring->count, 1);
}

static inline struct g *g_ring_pop(struct g_ring *ring)
{
    size_t count = load_relaxed(&ring->count);
    if (!count)
        return NULL;
    struct g *g = ring->items[ring->first];
    /* Starting over when it empties leaves most of its pages untouched. */
    ring->first = count > 1 ? (ring->first + 1) & (ring->capacity - 1) : 0;
    store_relaxed(&ring->count, count - 1);
    return g;
}

static inline void queue_put(struct p *p, struct g *g)
{
    if (unlikely(!runq_try_put(&p->runq, g)))
        queue_spill(p, g);
}

ALWAYS_INLINE struct g *queue_take(struct p *p)
{
    if (unlikely(load_relaxed(&sched.crowded)))
        runq_prefetch(&p->runq);
    return runq_take(&p->runq);
}

/* schedule.c: runs goroutines on the thread's own stack, until the M has no P. */
void schedule(struct m *m);

/* steal.c: looks for work on other Ps, as a spinning M. */
struct g *steal_work(struct m *m);

/* pinned.c: m->g, which is queued or waiting, keeps its thread until it is given a P to go on with.
 * pinned_reacquire gets a detached goroutine running again. */
void pinned_wait(struct m *m);
void pinned_reacquire(struct m *m);

/* procs.c */
weft_status procs_resize(int procs);
void p_acquire(struct m *m, struct p *p);
struct p *p_release(struct m *m);
struct p *p_let_go(struct m *m); /* p_release without its event */
void p_hand_off(struct p *p);
void p_give(struct p *p, struct m *to);
struct p *m_await_p(struct m *m);
void p_put_idle(struct p *p); /* needs sched.lock */
struct p *p_take_idle(void);  /* needs sched.lock */

/* idle.c. m_rest gives up the M's P, if it has one, and returns with one, or false if the thread
 * should end. */
bool m_rest(struct m *m);
struct m *m_take_idle(void); /* needs sched.lock */
void m_stop_spinning(struct m *m);
void sched_wake_if_needed(void);

/* thread.c */
struct m *m_adopt_thread(uint32_t requests);
void m_abandon_thread(struct m *m);
void threads_want_spare(void);
void threads_add_waiting(int delta); /* in sched_switch_pinned */
weft_status threads_start(void);
void threads_serve(void);
void threads_want_housekeeping(void);
void threads_stop_serving(void);
int threads_count(void);

/* Once goroutines are being preempted, one tick may do that on every P. */
static inline int threads_least_spare(void)
{
    return load_relaxed(&sched.pinned.count) ? sched_usable_procs() : 1;
}

/* entry.c: m_claim gets the caller inside the runtime, without seeing to its P. */
void m_claim(struct m *m);
void m_thaw(struct m *m);
void m_settle(struct m *m);

/* foreign.c */
struct m *foreign_attach(void);
void foreign_leave(struct m *m);

/* seize.c */
bool m_seize(struct m *m);
void m_release(struct m *m);
void m_signal_seized(struct m *m);
void m_retake_seized(struct m *m);

/* preempt.c */
void preempt_init(void);
void preempt_now(struct m *m);
void preempt_stop(struct m *m, enum preempt_kind cause);
void preempt_keep_interrupting(struct m *m);

/* world.c: world_pause waits out a pause, if there is one, with or without a goroutine. */
void world_pause(struct m *m);
void world_wait(struct m *m, struct p *p);
void world_wake_sleepers(void);
void world_forget_thread(struct m *m);

/* For a program that is dying: stops all the threads that it can, for good. Takes no lock and needs
 * no P, and `self` may be null. */
void world_freeze(const struct m *self);

/* sysmon.c */
bool sysmon_start(void);
bool sysmon_is_asleep(void);
void sysmon_notice_work(void);
void sysmon_notice_syscall(struct m *m);

/* deadlock.c: called by sysmon with every P idle. Ends the program if it is deadlocked, and returns
 * whether to call again although nothing has run. */
bool deadlock_check(void);

/* finish.c */
_Noreturn void finish_world(struct m *m);
void finish_stragglers(void);
void finish_thread_if_over(struct m *m);
bool finish_lend_p(struct m *m);
bool finish_return_p(struct m *m);
void finish_refuse_wait(struct m *m);

/* Makes `g`, which is runnable and has been scanned, the goroutine that `m` is running. */
ALWAYS_INLINE void g_begin_run(struct m *m, struct g *g)
{
    TRACE(go_start, m, g);
    if (unlikely(g->flags & G_TIMED))
        profile_timed_run(g);
    m->g = g;
    store_relaxed(&g->status, G_RUNNING);
    store_relaxed(&g->context, NULL);
    add_owned(&m->p->switches, 1);
}

static inline void g_await_scan(struct m *m, struct g *g)
{
    if (unlikely(load_acquire(&g->scanned) != load_relaxed(&sched.scan_epoch)))
        gc_before_run(m, g);
}

static inline bool wake_would_help(void)
{
    return load_relaxed(&sched.idle_p_count) && !load_relaxed(&sched.spinning);
}

/* Call after queueing work that another P could take. The fence pairs with the one in m_rest. */
static inline void sched_work_added(void)
{
    atomic_thread_fence(memory_order_seq_cst);
    if (wake_would_help())
        sched_wake_p();
}

/* A lone goroutine in `next` will usually run here within nanoseconds, when its waker parks. Waking
 * another P for it would cost microseconds, so that is left to the lookout if there is one. */
ALWAYS_INLINE void queue_put_next(struct p *p, struct g *g)
{
    struct g *displaced = runq_swap_next(&p->runq, g); /* a full fence */
    if (displaced) {
        queue_put(p, displaced);
        sched_work_added();
    } else if (wake_would_help() && !load_relaxed(&sched.lookout)) {
        sched_wake_p();
    }
}

/* How long the P's goroutine has run, as far as sysmon has seen: up to a millisecond short. */
static inline int64_t p_run_time(const struct p *p)
{
    if (load_relaxed(&p->switches) != load_relaxed(&p->seen.switches))
        return 0;
    return os_now() - load_relaxed(&p->seen.switched_at);
}
