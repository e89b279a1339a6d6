/* What the scheduler offers the rest of the runtime.
 *
 * Every public call that touches runtime state lies between runtime_enter and runtime_leave; these
 * do not nest. In between, "inside the runtime", the thread holds a P, cannot be preempted, and no
 * pause can complete unless it calls a function here that says it may pause. So code inside must be
 * brief, and must not call malloc, stdio, the loader or the program: a preempted thread may hold
 * their locks. A function that takes an M is called inside the runtime by that M; one that returns
 * an M may have moved the goroutine to another thread. */
#pragma once

#include "runtime/sched/types.h"

#include <weft.h>

extern HIDDEN _Thread_local struct m *this_m __attribute__((tls_model("initial-exec")));

/* Null on a thread that has never used the runtime. */
ALWAYS_INLINE struct m *current_m(void)
{
    struct m *m;
    ARCH_LOAD_TLS(m, this_m);
    return m;
}

/* The calling goroutine. Callable outside the runtime; a foreign thread gets one. */
struct g *current_g(void);

struct m *runtime_enter_slow(struct m *m);
void runtime_leave_slow(struct m *m);

/* Stays on this thread. May wait for a P and pause before it returns. Any thread may call it, but
 * after weft_run has returned, a call that parks or stops the world never returns. */
ALWAYS_INLINE struct m *runtime_enter(void)
{
    struct m *m = current_m();
    if (unlikely(!m))
        return runtime_enter_slow(m);
    store_relaxed(&m->in_runtime, 1);
    light_fence(); /* pairs with the fence in m_seize */
    return unlikely(load_acquire(&m->requests)) ? runtime_enter_slow(m) : m;
}

/* Stays on this thread. May be preempted and pause before it returns. */
ALWAYS_INLINE void runtime_leave(struct m *m)
{
    if (unlikely(load_relaxed(&m->requests)))
        runtime_leave_slow(m);
    else
        store_release(&m->in_runtime, 0);
}

struct m *sched_take_preemption(struct m *m);

/* runtime_leave for a call that may park: a preemption here needs no thread to wait on. */
ALWAYS_INLINE void runtime_leave_parking(struct m *m)
{
    if (unlikely(load_relaxed(&m->requests)))
        runtime_leave_slow(sched_take_preemption(m));
    else
        store_release(&m->in_runtime, 0);
}

/* Whether weft_run has started and not finished. */
bool runtime_is_running(void);

/* Parking comes in two steps, so that the caller can publish the goroutine and drop its locks in
 * between. After sched_block another thread may call sched_ready at any moment. Nothing may come
 * between the steps that could pause. sched_switch may pause. */
void sched_block(struct m *m, enum wait_reason reason);
struct m *sched_switch(struct m *m);

/* As sched_switch, but comes back on the same thread, which costs a few microseconds. For a wait
 * inside a call that the manual says does not park, such as an allocation. */
void sched_switch_pinned(struct m *m);

/* Makes a waiting goroutine runnable: to run next on this P, or after those already queued. */
void sched_ready(struct m *m, struct g *g);
void sched_ready_last(struct m *m, struct g *g);

/* Makes all of `list` runnable, and empties it. */
void sched_ready_list(struct m *m, struct g_list *list);

/* Goes to the back of this P's queue. May pause. */
struct m *sched_yield_p(struct m *m);

/* Whether a long job inside the runtime should now call sched_safepoint or sched_yield_p. */
static inline bool sched_interrupted(struct m *m)
{
    add_owned(&m->polls, 1);
    return load_relaxed(&m->requests) & (M_PREEMPT | M_PAUSE);
}

/* Takes a pending pause or preemption, and stays on this thread; m->p may change. */
void sched_safepoint(struct m *m);

/* How many Ps can run at once. */
static inline int sched_usable_procs(void)
{
    int procs = load_relaxed(&sched.procs);
    return procs < sched.cpus ? procs : sched.cpus;
}

/* Whether anything waits for this P: a runnable goroutine, or a timer that is due at `now`. */
bool sched_has_work(const struct p *p, int64_t now);

/* Sets an idle P looking for work, unless one already is. Any thread may call it. */
void sched_wake_p(void);

/* Says that a timer was set for `when`, so that an idle P can see to it if this one stays busy. */
void sched_timer_added(int64_t when);

/* Asks whatever runs on `p` to give way soon. Any thread may call it. */
void sched_preempt(struct p *p, uint8_t cause /* enum preempt_kind */);

/* Starts `fn(arg)` with the given enum g_flags. It begins outside the runtime, like any goroutine.
 */
weft_status sched_spawn(struct m *m, void (*fn)(void *), void *arg, uint8_t flags);

/* Starts `wrapper->run(wrapper)` on the program's behalf. Traces and dumps show it as the function
 * `name`, created at `caller`. */
struct wrapper {
    void (*run)(void *wrapper);
};
weft_status sched_spawn_wrapped(struct m *m, struct wrapper *wrapper, void (*name)(void),
                                void *caller);

static inline uint32_t sched_random(struct m *m, uint32_t bound)
{
    /* wyrand, then Lemire's multiplication in place of a remainder. */
    m->random += 0xa0761d6478bd642f;
    __uint128_t product = (__uint128_t)m->random * (m->random ^ 0xe7037ed1a0b428db);
    return (uint64_t)(uint32_t)((product >> 64) ^ product) * bound >> 32;
}

/* Stops every other P at a safe point. If another pause is under way this one pauses for it first,
 * so check afterwards that the reason for stopping still holds. `reason` is static text in Go's
 * words ("GC mark termination"). Returns how many nanoseconds stopping took.
 *
 * A goroutine that has no P is not stopped: it may run its own code, and read what it can reach,
 * but it cannot enter the runtime. */
int64_t world_stop(struct m *m, const char *reason);
void world_start(struct m *m);

/* Watches for a few microseconds. Returns false if some thread stayed inside the runtime without
 * coming to a point where it could stop, as it may in a page fault or a system call. */
bool world_would_stop_promptly(const struct m *m);

/* Every goroutine lives in one of these slots, dead ones too. Any thread may call them. */
size_t g_slot_count(void);
struct g *g_slot(size_t index);

/* The function that the program started the goroutine with; null for a foreign thread's. */
static inline uintptr_t g_start_function(const struct g *g)
{
    return (uintptr_t)(g->id == sched.main_id ? sched.main_fn : g->fn);
}

/* The lowest address of the stack of a goroutine that has one. */
char *g_stack_limit(const struct g *g);

typedef void root_visitor(void *state, const void *low, const void *high);

/* Calls `visit` on each range of words that the goroutine holds: its argument, its local storage,
 * and its stack with its registers. The caller must keep it from starting to run, through
 * `scanned` or with the world stopped; it may be the caller's own. One that has no P is held still
 * meanwhile, with a signal if need be.
 *
 * Returns false, with the visit not or not wholly made, if it could not be held still just now. */
bool g_visit_roots(struct m *m, struct g *g, root_visitor *visit, void *state);

/* As g_visit_roots, for a caller that wants the goroutine's context: null if it has not yet run or
 * is a foreign thread's. `m` may be null. */
typedef void g_inspector(void *state, struct g *g, const struct context *context);
bool g_inspect(struct m *m, struct g *g, g_inspector *inspect, void *state);

/* The same for one that is on a thread, even if it is running. The caller is not a goroutine. */
bool g_inspect_on_thread(struct g *g, g_inspector *inspect, void *state);

/* Calls `fn(arg)`, which makes one system call, so that the P can be handed on and no signal of
 * ours can cut the call short. Keeps the errno that `fn` leaves. Any thread may call it, at any
 * time, even in a signal handler: for all but a goroutine outside the runtime it is a plain call.
 */
void sched_shielded_call(void (*fn)(void *), void *arg);

/* The source of readiness events. `poll` waits until `deadline` (0: not at all) and adds the
 * waiting goroutines that can go on to `ready`; any thread calls it, with or without a P, and at
 * most one at a time with a deadline. `interrupt` ends that wait, or the next one if none is under
 * way. */
struct poller {
    void (*poll)(int64_t deadline, struct g_list *ready);
    void (*interrupt)(void);
};
void sched_set_poller(const struct poller *poller);

/* Counts the things outside the runtime that could yet wake a goroutine: waits on descriptors,
 * watched signals. While there are any, the poller is polled and no deadlock is reported. */
void sched_add_outside_wakers(int delta);
