/* The events of a trace: one table, expanded by the writer and by the reader.
 *
 * On the wire an event is its code in one byte, then the ticks since the batch's previous event,
 * then its arguments in the order given here, each an unsigned LEB128 number. An argument called
 * "stack" or "new_stack" is an id in the generation's stack table, and one that ends in "_string"
 * an id in its string table; 0 means none. docs/trace-format.md describes what holds the events. */
#pragma once

/* Codes are Go's, and its parser rejects any other.
 *    name                 code  arguments */
#define GO_EVENTS(X)                                                 \
    X(PROCS_CHANGE, 9, "procs", "stack")                             \
    X(PROC_START, 10, "p", "p_seq")                                  \
    X(PROC_STOP, 11, )                                               \
    X(PROC_STEAL, 12, "p", "p_seq", "m")                             \
    X(PROC_STATUS, 13, "p", "status")                                \
    X(GO_CREATE, 14, "g", "new_stack", "stack")                      \
    X(GO_CREATE_SYSCALL, 15, "g")                                    \
    X(GO_START, 16, "g", "g_seq")                                    \
    X(GO_DESTROY, 17, )                                              \
    X(GO_DESTROY_SYSCALL, 18, )                                      \
    X(GO_STOP, 19, "reason_string", "stack")                         \
    X(GO_BLOCK, 20, "reason_string", "stack")                        \
    X(GO_UNBLOCK, 21, "g", "g_seq", "stack")                         \
    X(GO_SYSCALL_BEGIN, 22, "p_seq", "stack")                        \
    X(GO_SYSCALL_END, 23, )                                          \
    X(GO_SYSCALL_END_BLOCKED, 24, )                                  \
    X(GO_STATUS, 25, "g", "m", "status")                             \
    X(STW_BEGIN, 26, "reason_string", "stack")                       \
    X(STW_END, 27, )                                                 \
    X(GC_ACTIVE, 28, "gc_seq")                                       \
    X(GC_BEGIN, 29, "gc_seq", "stack")                               \
    X(GC_END, 30, "gc_seq")                                          \
    X(SWEEP_ACTIVE, 31, "p")                                         \
    X(SWEEP_BEGIN, 32, "stack")                                      \
    X(SWEEP_END, 33, "swept_bytes", "reclaimed_bytes")               \
    X(ASSIST_ACTIVE, 34, "g")                                        \
    X(ASSIST_BEGIN, 35, "stack")                                     \
    X(ASSIST_END, 36, )                                              \
    X(HEAP_ALLOC, 37, "bytes")                                       \
    X(HEAP_GOAL, 38, "bytes")                                        \
    X(GO_LABEL, 39, "label_string")                                  \
    X(TASK_BEGIN, 40, "task", "parent", "name_string", "stack")      \
    X(TASK_END, 41, "task", "stack")                                 \
    X(REGION_BEGIN, 42, "task", "name_string", "stack")              \
    X(REGION_END, 43, "task", "name_string", "stack")                \
    X(LOG, 44, "task", "category_string", "message_string", "stack") \
    X(GO_SWITCH, 45, "g", "g_seq")                                   \
    X(GO_SWITCH_DESTROY, 46, "g", "g_seq")                           \
    X(GO_CREATE_BLOCKED, 47, "g", "new_stack", "stack")              \
    X(GO_STATUS_STACK, 48, "g", "m", "status", "stack")

/* What Go has no event for. These travel in skippable frames, change no G's or P's state and name
 * everything that they are about, so a reader may merge them in by time alone. A code is never
 * reused, and its arguments never change.
 *
 *   STEAL        `count` goroutines moved between run queues; `stack` is where the first of them,
 *                `g`, will resume.
 *   PREEMPT      comes with the GO_STOP "preempted" of `g`, after it ran for `ran_ns`.
 *   STW_STOPPED  every P has stopped, `wait_ns` after the pause began; the last was `p`, running
 *                `g` (0 if none) at `stack`.
 *   GC_SETTINGS  in every generation and at each change. UINT64_MAX means off, or no limit.
 *   GC_CYCLE     at the end of each cycle, with what its gctrace line holds and the trace does not.
 *   GC_LIMITER   the limiter began (1) or ceased (0) to hold back GC's share of the CPU.
 *   TASK_SPAN    the W3C trace id and span id of a task.
 *   SNAPSHOT     a snapshot of the ring was asked for. */
#define WEFT_EVENTS(X)                                                                \
    X(STEAL, 64, "thief_p", "victim_p", "count", "g", "stack")                        \
    X(PREEMPT, 65, "g", "p", "kind", "ran_ns", "stack")                               \
    X(STW_STOPPED, 66, "p", "g", "wait_ns", "stack")                                  \
    X(GC_SETTINGS, 67, "gogc", "limit_bytes")                                         \
    X(GC_CYCLE, 68, "cycle", "trigger", "live_bytes", "root_bytes", "non_heap_bytes") \
    X(GC_LIMITER, 69, "on")                                                           \
    X(TASK_SPAN, 70, "task", "trace_id_high", "trace_id_low", "span_id")              \
    X(SNAPSHOT, 71, "cause_string")

#define TRACE_EVENTS(X) GO_EVENTS(X) WEFT_EVENTS(X)

#define AS_ENUM(name, code, ...) EV_##name = (code),
enum event_type { TRACE_EVENTS(AS_ENUM) EV_LIMIT };
#undef AS_ENUM

enum { EV_FIRST_WEFT = EV_STEAL, EV_MAX_ARGS = 5 };

/* The codes that give a trace its structure. They carry no time difference. */
enum wire_code {
    WIRE_BATCH = 1,
    WIRE_STACKS = 2,
    WIRE_STACK = 3,
    WIRE_STRINGS = 4,
    WIRE_STRING = 5,
    WIRE_CPU_SAMPLES = 6,
    WIRE_CPU_SAMPLE = 7,
    WIRE_FREQUENCY = 8,
    WIRE_EXPERIMENTAL_BATCH = 49,
    WIRE_SYNC = 50,
    WIRE_CLOCK_SNAPSHOT = 51, /* the exception: it has one */
    WIRE_END_OF_GENERATION = 52,
};

/* Limits that Go's parser enforces. */
enum { WIRE_MAX_BATCH_BYTES = 64 << 10, WIRE_MAX_FRAMES = 128, WIRE_MAX_STRING_BYTES = 1 << 10 };

/* The "status" of GO_STATUS and of PROC_STATUS. */
enum wire_g_status { WIRE_G_RUNNABLE = 1, WIRE_G_RUNNING, WIRE_G_SYSCALL, WIRE_G_WAITING };
enum wire_p_status { WIRE_P_RUNNING = 1, WIRE_P_IDLE, WIRE_P_SYSCALL, WIRE_P_SYSCALL_ABANDONED };

/* The "kind" of PREEMPT: one cause, plus PREEMPT_BY_SIGNAL if the goroutine was interrupted in its
 * own code and not at a call into the runtime. */
enum preempt_kind {
    PREEMPT_SLICE = 0,     /* its time slice ran out */
    PREEMPT_TIMER = 1,     /* a timer was overdue on its P */
    PREEMPT_PAUSE = 2,     /* the world was being stopped */
    PREEMPT_COLLECTOR = 3, /* a mark worker needed the P */
    PREEMPT_CAUSE_MASK = 7,
    PREEMPT_BY_SIGNAL = 8,
};

/* The "trigger" of GC_CYCLE. */
enum gc_trigger { GC_TRIGGER_GOGC, GC_TRIGGER_LIMIT, GC_TRIGGER_FORCED, GC_TRIGGER_PERIODIC };
