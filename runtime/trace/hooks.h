/* Where the rest of the runtime reports events: TRACE(go_block, m, reason).
 *
 * Each hook is called by the thread whose M it is given, or by one that has seized that M, and just
 * BEFORE the change that it reports: m->p, m->g and every status still have their old values, and
 * nobody else can yet act on the change. The caller holds a P, or else sched.lock. So `tracing` can
 * change, with no event torn, while the world is stopped and sched.lock is held.
 *
 * A P on its way from one M to another is idle, and a paused one is running. When m->signal_context
 * is set, that is where the goroutine was interrupted. */
#pragma once

#include "formats/events.h"
#include "runtime/sched/sched.h"

extern HIDDEN _Atomic bool tracing;

#ifdef WITHOUT_TRACE_HOOKS /* for `make bench-hooks` to compare with */
#define TRACE(event, ...) (false ? trace_##event(__VA_ARGS__) : (void)0)
#else
#define TRACE(event, ...) (unlikely(load_relaxed(&tracing)) ? trace_##event(__VA_ARGS__) : (void)0)
#endif

/* Called by weft_run. trace_init comes before any thread starts. trace_main_begin and
 * trace_main_end are called outside the runtime by the first goroutine, around main_fn. */
weft_status trace_init(void);
void trace_main_begin(void);
void trace_main_end(void);

/* Called, tracing or not, when the program is about to die of a fatal error; perhaps in a signal
 * handler, with any lock held. */
void trace_fatal(void);

/* Called, tracing or not, as a thread's last use of its M; a later thread reuses it with a new id.
 */
void trace_thread_end(struct m *m);

void trace_proc_start(struct m *m, struct p *p);
void trace_proc_stop(struct m *m);
void trace_procs_change(struct m *m, int procs);

/* `first` is one of the stolen goroutines, and is still the thief's alone. */
void trace_steal(struct m *m, struct p *victim, uint32_t count, struct g *first);

/* `g` has its id and function. m->g may be null here and in go_unblock; there m->p may be too. */
void trace_go_create(struct m *m, struct g *g);
void trace_go_unblock(struct m *m, struct g *g);
void trace_go_start(struct m *m, struct g *g);

/* These four end m->g's run. */
void trace_go_yield(struct m *m);
void trace_go_preempt(struct m *m, enum preempt_kind kind, int64_t ran_ns);
void trace_go_block(struct m *m, enum wait_reason reason);
void trace_go_end(struct m *m);

/* m->g becomes G_SYSCALL and keeps its P; and becomes G_RUNNING again with the same P. */
void trace_syscall_begin(struct m *m);
void trace_syscall_end(struct m *m);

/* Another thread has seized `m` and takes its P. m->g is G_SYSCALL, or G_RUNNING and becomes
 * G_SYSCALL; its stack is known only if m->frozen is set. */
void trace_retake(struct m *m);

/* m->g, which has no P, goes from G_SYSCALL to G_RUNNABLE. */
void trace_syscall_end_blocked(struct m *m);

/* A foreign thread gets `g`, which starts as G_SYSCALL with no P; and loses it in the same state.
 */
void trace_foreign_begin(struct m *m, struct g *g);
void trace_foreign_end(struct m *m);

/* Adds a CPU sample, from a signal handler on any thread; `m` is that thread's, or null. Unlike the
 * other hooks it needs no P and may interrupt one of them. */
struct callers;
void trace_cpu_sample(const struct m *m, const struct callers *callers);

/* A pause. `last` stopped last, after `wait_ns`; `last_g`, if not null, was running on it and is
 * standing still at `where`, which is null if that is unknown. */
void trace_stw_begin(struct m *m, const char *reason);
void trace_stw_stopped(struct m *m, struct p *last, struct g *last_g, const struct context *where,
                       int64_t wait_ns);
void trace_stw_end(struct m *m);

/* The collector's. A sweep range belongs to the P, so nothing may park or pause within it; an
 * assist belongs to the goroutine and may. gc_begin and gc_end come with the world stopped. */
void trace_gc_begin(struct m *m);
void trace_gc_end(struct m *m);
void trace_gc_cycle(struct m *m, uint64_t cycle, enum gc_trigger trigger, uint64_t live_bytes,
                    uint64_t root_bytes, uint64_t non_heap_bytes);
void trace_gc_limiter(struct m *m, bool on);
void trace_assist_begin(struct m *m);
void trace_assist_end(struct m *m);
void trace_sweep_begin(struct m *m);
void trace_sweep_end(struct m *m, uint64_t swept_bytes, uint64_t reclaimed_bytes);
void trace_heap_alloc(struct m *m, uint64_t bytes);

/* Names what a mark worker that has just started is doing, in Go's words: "GC (dedicated)",
 * "GC (fractional)" or "GC (idle)". `label` is static text. */
void trace_go_label(struct m *m, const char *label);

/* Call these directly, tracing or not: the tracer keeps the last values, to repeat them in each
 * generation. `m` is null from gc_init. UINT64_MAX means off, or no limit. */
void trace_heap_goal(struct m *m, uint64_t bytes);
void trace_gc_settings(struct m *m, uint64_t gogc, uint64_t limit_bytes);
