/* G, M and P, and the scheduler's shared state. docs/architecture.md explains the words. */
#pragma once

#include "runtime/arch/arch.h"
#include "runtime/base/compiler.h"
#include "runtime/base/lock.h"
#include "runtime/base/note.h"
#include "runtime/gc/state.h"
#include "runtime/profile/state.h"
#include "runtime/sched/wait_reason.h"
#include "runtime/timer/timer.h"
#include "runtime/trace/state.h"

#include <stdalign.h>

enum { MAX_PROCS = 1024, RUNQ_SLOTS = 256, STACK_CACHE_SLOTS = 64, G_CACHE_SLOTS = 256 };

enum g_status {
    G_DEAD, /* the slot is free */
    G_RUNNABLE,
    G_RUNNING,
    G_SYSCALL, /* on its thread and presumed blocked: in a bracket, or with its P taken away */
    G_WAITING,
};

/* A goroutine. Its memory is never unmapped, so a stale pointer is safe to read through. */
struct g {
    /* Null while it runs. Otherwise the lowest live address of its stack; see struct context. */
    alignas(ARCH_CACHE_LINE) struct context *_Atomic context;
    struct g *link;        /* in whichever g_list holds it */
    int64_t waiting_since; /* profile_wait_clock when it parked */
    void *arg;
    char *stack_top; /* null until it first runs, and for a foreign thread */
    /* The one thread that may resume it, which waits for that on its stack: it was preempted, is
     * back from a system call, or is locked to the thread. */
    struct m *_Atomic pinned;
    uint64_t id;
    _Atomic uint32_t scanned; /* it may run only while this equals sched.scan_epoch */
    _Atomic uint8_t status;   /* enum g_status */
    uint8_t wait_reason;      /* enum wait_reason */
    uint8_t stack_order;      /* its stack has 1 << stack_order bytes */
    uint8_t flags;            /* enum g_flags */

    struct m *_Atomic m; /* its thread, while G_SYSCALL */
    uint64_t parent_id;
    uintptr_t created_at;
    void (*fn)(void *);
    struct local *locals;
    void *sanitizer;
    struct g_gc gc;
    struct g_trace trace;
    struct g_profile profile;
};

enum g_flags {
    G_SYSTEM = 1,    /* the runtime's own: not counted, not dumped */
    G_FOREIGN = 2,   /* stands for a thread that is not ours; its stack is not a root */
    G_UNBOUND = 4,   /* it has not run, and gets its stack when it does */
    G_PREEMPTED = 8, /* at least once */
    G_WRAPPED = 16,  /* see sched_spawn_wrapped */
    G_TIMED = 32,    /* the profiler wants to know when it next runs */
};

/* First in, first out. Zero is empty. */
struct g_list {
    struct g *head, *tail;
    _Atomic size_t count;
};

/* First in, first out, with room for every G slot. Unlike a g_list it can be filled and emptied
 * without touching the goroutines, whose memory is cold when there are many. */
struct g_ring {
    struct g **items;
    size_t first, capacity; /* a power of two */
    _Atomic size_t count;   /* may be read without sched.lock */
};

/* See runq.h. */
struct runq {
    struct g *_Atomic next;
    _Atomic uint32_t head, tail;
    uint32_t prefetched; /* the holder's: where the last burst of prefetches ended */
    struct g *_Atomic slots[RUNQ_SLOTS];
};

enum p_status {
    P_IDLE, /* no thread is using it: it is in the idle list, on its way to an M, or retired */
    P_RUNNING,
    P_PAUSED, /* its M holds it and waits for the world to start */
};

/* The right to run goroutines, and the caches that go with it. Only the M that holds it, or one
 * that has stopped the world, may touch the fields that are not atomic. */
struct p {
    alignas(ARCH_CACHE_LINE) int id;
    _Atomic uint8_t status; /* enum p_status */
    struct m *_Atomic m;
    struct p *idle_link;
    bool retired;         /* beyond sched.procs and given up by its last M; guarded by sched.lock */
    uint8_t resumes_owed; /* see preempt.c */
    bool pinned_first;
    uint32_t rounds; /* goroutines taken from a queue, which times the looks at the others */

    _Atomic uint32_t slices;   /* time slices begun; a goroutine from `next` inherits one */
    _Atomic uint32_t switches; /* goroutines run */
    uint64_t next_id, id_limit;
    uint32_t free_g_count, stack_count;
    _Atomic uint64_t created, ended, steals, preemptions;

    alignas(ARCH_CACHE_LINE) struct runq runq;
    char *stacks[STACK_CACHE_SLOTS];
    struct g *free_gs[G_CACHE_SLOTS];
    struct timers timers;
    struct p_gc gc;
    struct p_trace trace;

    /* What sysmon and the lookout saw last time. */
    alignas(ARCH_CACHE_LINE) struct observation {
        _Atomic uint32_t switches;
        uint32_t slices, syscalls;
        _Atomic int64_t switched_at;
        int64_t slice_began, syscall_began, cpu_time;
    } seen;
    _Atomic uint32_t lookout_switches;
    _Atomic int64_t robbed_at; /* see steal.c */
};

/* What other threads ask of an M, or what it must put right before it uses the runtime. */
enum m_request {
    M_PREEMPT = 1 << 0,
    M_PAUSE = 1 << 1,    /* the world is stopping */
    M_SEIZED = 1 << 2,   /* see seize.h */
    M_SIGNALED = 1 << 3, /* a signal that could cut a system call short may be on its way */
    M_DETACHED = 1 << 4, /* its goroutine has no P */
    M_IN_SYSCALL = 1 << 5,
    M_FOREIGN = 1 << 6,   /* a thread that is not ours: it has a P only during a call */
    M_SANITIZED = 1 << 7, /* ThreadSanitizer must be told of every entry and exit */
};

/* A thread. Its memory is never unmapped, and is reused by a later thread. */
struct m {
    /* 1 from runtime_enter to runtime_leave, and whenever it runs no goroutine. Only while this is
     * 0 can the thread be preempted or seized. */
    alignas(ARCH_CACHE_LINE) _Atomic uint32_t in_runtime;
    _Atomic uint32_t requests; /* enum m_request */
    struct p *p;
    struct g *g; /* null on the thread's own stack */
    uint64_t random;
    struct context *_Atomic scheduler; /* the thread's own stack, while a goroutine runs */
    struct context *_Atomic discarded; /* where a goroutine that ends is saved */
    struct g *paused;                  /* the goroutine that it will go on with after this pause */
    struct g *chosen;                  /* picked already, for the scheduler loop to run */
    struct g *yielded; /* runnable and in no queue: the loop runs it if nothing else waits */
    int id;            /* the kernel's thread id, which is its M in a trace */
    uint32_t thread_locks;
    struct m_profile profile;
    const ucontext_t *signal_context; /* not null inside the preemption handler */

    /* Not null while the goroutine's stack stands still although it is G_RUNNING or G_SYSCALL. */
    struct context *_Atomic frozen;
    _Atomic uint32_t syscalls; /* brackets begun */
    _Atomic uint32_t heard;    /* the last of them that sysmon was told of, at `heard_at` */
    _Atomic int64_t heard_at;
    _Atomic uint32_t polls; /* calls to sched_interrupted */
    _Atomic uint8_t preempt_cause;
    uint8_t preempts_put_off;
    bool spinning, idle, woken_to_spin, seized_for_good;
    bool borrowed_p; /* see finish.c */
    _Atomic bool straggling;
    char *dead_stack; /* of an unusual size, to free once the thread is off it */
    int dead_stack_order;
    struct timer *_Atomic firing;
    int slice_timer;
    int *errno_location;
    const volatile uint32_t *_Atomic cpu; /* from os_cpu_location; see world_forget_thread */
    int64_t stole_at, restraint;          /* see steal.c */
    bool steal_judged;
    void **escape;         /* see finish.c */
    struct g *interrupted; /* the goroutine that the handler interrupted */

    struct note note;
    struct p *_Atomic given;
    struct m *idle_next, *idle_previous;
    struct m *all_link; /* sched.all_ms; never changes once the M is in the list */
    _Atomic bool alive;
    void *sanitizer;
    struct m_trace trace;
};

/* Reasons for every switch to go by the scheduler loop. */
enum detour { DETOUR_MARKING = 1, DETOUR_SANITIZER = 2 };

struct sched {
    /* Changed only with the world stopped. */
    struct p *ps; /* p_count of them have ever been used, and the first `procs` are in use */
    _Atomic int procs, p_count;
    _Atomic uint32_t scan_epoch; /* the collector moves it on to have every stack scanned */
    _Atomic uint32_t detours;
    bool async_preempt;
    uint64_t main_id;
    void (*main_fn)(void *); /* what weft_run was given; its goroutine starts in run_program */
    int cpus;
    const struct poller *_Atomic poller;
    _Atomic bool crowded; /* at any time: more stacks have pages than the TLB can keep */

    alignas(ARCH_CACHE_LINE) _Atomic int64_t coarse_now; /* at most a few milliseconds old */
    _Atomic uint32_t stopping;                           /* see world.c */
    _Atomic bool finished;                               /* weft_run's goroutine has returned */
    struct m *_Atomic all_ms;

    /* See idle.c. */
    alignas(ARCH_CACHE_LINE) _Atomic int idle_p_count, spinning;
    _Atomic bool lookout;
    _Atomic int64_t watch_until, last_poll;
    _Atomic long outside_wakers;

    /* Guards what follows, and each change of a goroutine's status by a thread that has no P. */
    alignas(ARCH_CACHE_LINE) struct lock lock;
    struct g_ring global;
    struct g_ring pinned; /* runnable, each with a thread that waits for a P */
    struct p *idle_ps;
    struct m *idle_ms;
    struct m *_Atomic polling; /* the M that waits in the poller */
    _Atomic int idle_m_count;
};

extern HIDDEN struct sched sched;

static inline void g_list_push(struct g_list *list, struct g *g)
{
    g->link = NULL;
    *(list->head ? &list->tail->link : &list->head) = g;
    list->tail = g;
    add_owned(&list->count, 1);
}

static inline struct g *g_list_pop(struct g_list *list)
{
    struct g *g = list->head;
    if (g) {
        list->head = g->link;
        add_owned(&list->count, -1);
    }
    return g;
}

/* Moves all of `from` to the end of `list`. */
static inline void g_list_append(struct g_list *list, struct g_list *from)
{
    if (!from->head)
        return;
    *(list->head ? &list->tail->link : &list->head) = from->head;
    list->tail = from->tail;
    add_owned(&list->count, load_relaxed(&from->count));
    *from = (struct g_list){0};
}
