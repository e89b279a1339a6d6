/* The model: one ordered pass over a trace, to which any number of analyses subscribe.
 *
 *   struct waits { struct subscriber subscriber; struct histogram latency; } waits = {
 *       .subscriber = {.self = &waits, .states = BIT(G_RUNNABLE), .interval = count_wait}};
 *   g_autoptr(Input) input = input_open(path, options, error);
 *   trace_subscribe(input_trace(input), &waits.subscriber);
 *   trace_run(input_trace(input), error);
 *
 * Times are nanoseconds since the start of the trace, whatever the window. Everything is clipped
 * to the window: at its start, what is under way begins, marked `partial_begin`; at its end, what
 * is still open ends, marked `partial_end`. So every begin has its end, and a goroutine's intervals
 * tile its life exactly.
 *
 * Callbacks run on the caller's thread, in the order of the trace, with `trace->now` never going
 * back. One thing comes late: a goroutine that sleeps through the first generation is first
 * mentioned at the end of it, and then begins with a `born` that lies in the past. Pointers given
 * to a callback last for the call only, but a goroutine lasts until its `goroutine_end`.
 *
 * Where events are missing, through damage or because the recorder lost them, what was open ends as
 * partial, and goroutines wait for WHY_UNKNOWN until they are heard of again.
 *
 * A callback runs for each of millions of events: keep it to a few nanoseconds, with `states`,
 * `spans` and `events`, goroutine_data, arrays indexed by id, and idmap.h. */
#pragma once

#include "analyzer/model/input.h"
#include "analyzer/model/symbols.h"
#include "formats/events.h"

#define BIT(n) (1u << (n))
#define ALL_BITS (~0u)

enum { NO_P = -1, MAX_PROCS = 4096 /* every P's id is below it */ };

enum g_state { G_RUNNABLE, G_RUNNING, G_SYSCALL, G_WAITING, G_GONE, G_STATES = G_GONE };

/* Why a goroutine is in its state. */
enum why {
    WHY_UNKNOWN, /* it was so when the trace began; also every plain G_RUNNING and G_SYSCALL */

    /* G_RUNNABLE */
    WHY_CREATED,
    WHY_WOKEN,
    WHY_PREEMPTED, /* also G_WAITING, while the collector holds it to scan its stack */
    WHY_YIELDED,
    WHY_SYSCALL_RETURNED, /* and found its P gone */

    /* G_RUNNING, as one of the collector's workers */
    WHY_MARK_DEDICATED,
    WHY_MARK_FRACTIONAL,
    WHY_MARK_IDLE,

    /* G_WAITING. Those from WHY_CHAN_SEND to WHY_COND make up the "sync" profile. */
    WHY_CHAN_SEND,
    WHY_CHAN_RECEIVE,
    WHY_SELECT,
    WHY_SYNC, /* a mutex, a wait group or a semaphore: the stack tells which */
    WHY_COND,
    WHY_NETWORK,
    WHY_SLEEP,
    WHY_ASSIST,    /* in a mark assist, with no work to take */
    WHY_GC,        /* for a cycle to end */
    WHY_SYSTEM,    /* one of the runtime's own goroutines, idle */
    WHY_COROUTINE, /* switched away from, or not yet switched to */
    WHY_FOREVER,
    WHY_OTHER,
    WHY_COUNT,
};

/* "runnable", "running", "syscall", "waiting"; and "chan receive", "preempted" and so on. */
const char *g_state_name(enum g_state state);
const char *why_name(enum why why);

/* A stretch of one goroutine's life in one state. */
struct interval {
    const struct goroutine *g;
    int64_t begin, end;

    /* When the trace first showed it. Later than `begin` only for a goroutine's first interval,
     * when that was under way before the trace. Delays and latencies count from here. */
    int64_t since;

    /* How much of it lay inside mark phases, and inside pauses of any kind. */
    int64_t mark_ns, pause_ns;

    /* The goroutine that ended a G_WAITING, or that woke or created a G_RUNNABLE, and its stack
     * then. 0 if a timer, the poller or nobody did. */
    uint64_t waker;
    stack_id waker_stack;
    uint32_t waker_slot;

    /* Where the goroutine itself is. For G_RUNNING: where it was last seen, before it ran. */
    stack_id stack;

    string_id reason; /* in the trace's own words, if it gives any */
    int32_t p;        /* that it runs on, or else that of the event which began it; or NO_P */
    enum g_state state;
    enum why why;
    bool guessed; /* the wait is older than the trace, and `why` was read off its stack */
    bool partial_begin, partial_end;
};

struct goroutine {
    uint64_t id;
    uint64_t parent; /* the goroutine that created it, or 0 */
    int64_t born;    /* if `preexisting`: the window's start, or the end of a gap */
    bool preexisting;
    bool system;    /* it belongs to the runtime; known once `group` is */
    bool assisting; /* inside a SPAN_ASSIST */

    /* Unique among live goroutines, small, and used again after goroutine_end. */
    uint32_t slot, parent_slot;

    /* Its start function. For one older than the trace, 0 until one of its stacks has been seen:
     * read it in goroutine_end. */
    string_id group;
    stack_id creation_stack; /* of its parent, at the go statement */

    /* The task that it works for: that of its innermost region, else the last that it began and
     * that is still open, else its parent's at its creation. 0 if none. */
    uint64_t task;
    string_id task_name;

    /* What it is doing now; `end` and the overlaps are not filled in. During the `interval`
     * callback this is already what follows, and G_GONE if it exits. At the end of the window it
     * stays as it was, so in goroutine_end any other state means "still alive". */
    struct interval current;
};

enum span_kind {
    SPAN_MARK,   /* a GC cycle's mark phase, from inside its first pause to inside its second */
    SPAN_PAUSE,  /* the world is stopped, or being stopped, by `g`; `name` says why */
    SPAN_ASSIST, /* `g` pays for its allocations, running or not */
    SPAN_SWEEP,  /* `p` sweeps to make room for an allocation */
    SPAN_TASK,
    SPAN_REGION,
    SPAN_PROC, /* a thread holds `p` */
    SPAN_KINDS,
};

/* Any other stretch of time. In span_begin, what is known only at the end is 0. */
struct span {
    enum span_kind kind;
    bool partial_begin, partial_end;
    int64_t begin, end;
    uint64_t g; /* that began it, or 0 */
    uint32_t g_slot;
    int32_t p;
    stack_id stack; /* at its beginning */
    string_id name; /* a task's, a region's or a pause's reason; 0 if older than the trace */
    union {
        struct {
            uint64_t task;   /* of a task or region */
            uint64_t parent; /* of a task, or 0 */
        };
        bool for_gc; /* a pause that is the collector's */
        struct {
            uint64_t swept_bytes, reclaimed_bytes;
        };
        struct {
            uint64_t heap_begin_bytes, heap_end_bytes; /* the heap as marking began and ended */
            uint64_t live_bytes;                       /* what it found reachable */
            uint64_t goal_bytes;                       /* the goal that it ran under */
            bool forced;                               /* the program asked for it */
        };
    };
};

/* A CPU sample is given as one more type of event, with the one argument "stack". */
enum { EV_CPU_SAMPLE = WIRE_CPU_SAMPLE };

enum { LOG_MESSAGE_ARGUMENT = 2 };

/* One event of formats/events.h, Go's or weft's. It comes after the intervals and spans that it
 * ends or begins, and `trace` already shows its effect. Those outside the window are not given. */
struct event {
    int type;
    int64_t time;
    uint64_t thread;           /* UINT64_MAX if none */
    int32_t p;                 /* that the thread held, or NO_P */
    const struct goroutine *g; /* that the thread ran, or null. Null for weft's own events. */

    /* As the table lists them, with each stack a stack_id and each string a string_id. But a LOG's
     * message is 0 here and is in `message`: messages are not interned, as they rarely repeat. */
    uint64_t args[EV_MAX_ARGS];
    stack_id stack; /* the argument called "stack", or 0 */
    const char *message;
};

/* An analysis. Any callback may be null. */
struct subscriber {
    void *self; /* the first argument of every callback */

    /* The model keeps this many bytes for it with each goroutine, zeroed: see goroutine_data. */
    size_t goroutine_bytes;
    void (*goroutine_begin)(void *self, const struct goroutine *g);
    void (*goroutine_end)(void *self, const struct goroutine *g); /* after its last interval */

    unsigned states; /* BIT(G_...) of the intervals to be given, each as it ends */
    void (*interval)(void *self, const struct interval *interval);

    unsigned spans; /* BIT(SPAN_...) */
    void (*span_begin)(void *self, const struct span *span);
    void (*span_end)(void *self, const struct span *span);

    bool events[EV_LIMIT]; /* `.events = {[EV_STEAL] = true}` */
    void (*event)(void *self, const struct event *event);

    /* Once, after everything has ended, unless the pass failed. */
    void (*finish)(void *self);

    /* It does not care how anything began that is more than a second older than the window:
     * the reason of a long wait, a goroutine's creation, a task's name. If every subscriber says
     * so, the generations before that are skipped without being decoded. */
    bool skips_ahead;

    size_t goroutine_offset; /* set by trace_subscribe */
};

static inline void *goroutine_data(const struct subscriber *subscriber, const struct goroutine *g)
{
    return (char *)g + subscriber->goroutine_offset;
}

/* What the pass knows. Read-only; it belongs to the input and lasts as long. */
struct trace {
    struct symbols *symbols;
    const char *name;    /* as input_name gives it */
    int version;         /* of the wire format: 22, 23, 25 or 26 */
    bool is_weft;        /* written by weft's runtime, so the WEFT_EVENTS are recorded */
    const char *program; /* if a weft trace names it, or null */

    /* As of the current callback, and after the pass as of the end of the window. */
    int64_t now;
    int procs; /* GOMAXPROCS, or 0 until it is known */
    uint64_t heap_bytes, heap_goal_bytes;
    bool marking, paused;
    uint64_t alive; /* goroutines */

    /* `begin` is the start of the window, from the first callback on. The rest are final only in
     * `finish` and after. */
    int64_t begin, end;
    int64_t wall_clock_ns; /* the Unix time of time 0, or 0 if it is not recorded */
    uint64_t events, generations;
    uint64_t lost_events;   /* that the recorder could not keep */
    uint64_t dropped_bytes; /* decompressed bytes that could not be used */
    bool complete;          /* false if the file is cut or damaged */
    bool recovered;         /* finished from the ring's file after the program had died */
};

/* Every input has one, though only that of an INPUT_TRACE can be run. */
struct trace *input_trace(struct input *input);

/* A second model, for a pass with more analyses than one core can keep up with. It follows the same
 * events, and its subscribers are called on the decoding thread, but for `finish`. It has symbols
 * of its own and gives no stacks for intervals. Run `trace` and not the twin, which on a machine of
 * one core is `trace` itself. */
struct trace *trace_twin(struct trace *trace);

/* For the next pass only. Subscribers are called in the order in which they subscribed. */
void trace_subscribe(struct trace *trace, struct subscriber *subscriber);

/* During a pass, but not from its own callback: the subscriber gets no more intervals. */
void trace_stop_intervals(const struct trace *trace, const struct subscriber *subscriber);

/* Makes one pass. A cut or damaged trace succeeds as far as it can be trusted, and the first pass
 * prints the warning. Fails if the input is no trace, if nothing in it can be read, or if the
 * window lies past its end. Run it again, with new subscribers, for a second pass. */
bool trace_run(struct trace *trace, GError **error);

/* During a pass: the live goroutine with this id, or null. From the first call on, the model keeps
 * a map of them all, so prefer the three below, which need none. */
const struct goroutine *trace_goroutine(const struct trace *trace, uint64_t id);

/* During a pass: each is null if there was none, or if it has ended. */
const struct goroutine *interval_waker(const struct trace *trace, const struct interval *interval);
const struct goroutine *goroutine_parent(const struct trace *trace, const struct goroutine *g);
const struct goroutine *span_goroutine(const struct trace *trace, const struct span *span);

/* The stack that Go's tools charge a wait to: the waker's or the creator's for a goroutine that
 * was woken or created, none after a syscall, and otherwise its own. */
stack_id interval_blame(const struct interval *interval);

/* The name of a group for people: "(unknown)" for 0. */
const char *group_name(const struct symbols *symbols, string_id group);
