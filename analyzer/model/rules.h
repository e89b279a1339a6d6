/* When an event may happen: the states and sequence numbers of goroutines, Ps and the collector.
 *
 * Clocks on different threads disagree, so time only suggests which event is next. An event that
 * takes a goroutine or a P from another thread carries that thing's next sequence number, and must
 * wait until the state is ready for it. An event that can never happen just waits for ever, so
 * damage needs no second path: order.c finds that nothing can move.
 *
 * Only order.c includes this. It is a header so that each rule is inlined into its event's case. */
#pragma once

#include "analyzer/base/idmap.h"
#include "analyzer/model/model.h"
#include "analyzer/model/relay.h"

/* Sequence numbers start again with each generation's status event, which sets `epoch`. */
struct sequence {
    uint64_t number;
    uint32_t epoch;
    uint8_t status; /* as on the wire; 0 if unknown or gone */
};

struct ordered_g {
    struct sequence sequence;
    uint64_t id;
};

struct ordered_thread {
    uint64_t id;
    uint32_t g; /* a slot */
    int16_t p;
};

struct rules {
    uint32_t epoch; /* counts generations */
    bool fresh;     /* this generation has none before it to agree with */

    struct ordered_g *gs; /* by slot */
    uint32_t slot_count, slot_capacity;
    GArray *free_slots;
    struct idmap slots;   /* goroutine id -> slot */
    struct idmap threads; /* thread id -> struct ordered_thread * */

    /* The last slot found for an id's low bits. Ids are handed out in order, so this rarely misses,
     * and it is smaller and more predictable than the map. */
    uint32_t *recent;
    uint64_t recent_mask;

    struct sequence gc; /* status is GC_... */
    struct sequence ps[MAX_PROCS];
};

enum { GC_UNKNOWN, GC_IDLE, GC_MARKING };

/* The rules that are rare or long. */
uint32_t rules_add_goroutine(struct rules *rules, uint64_t id, enum wire_g_status status);
void rules_remove_goroutine(struct rules *rules, uint32_t slot);
struct ordered_thread *rules_thread(struct rules *rules, uint64_t id);
bool rules_g_status(struct rules *rules, struct ordered_thread *thread, struct record *event);
bool rules_p_status(struct rules *rules, struct ordered_thread *thread, struct record *event);
bool rules_collector(struct rules *rules, const struct record *event);

void rules_init(struct rules *rules);
void rules_clear(struct rules *rules);

/* Before each generation. After a gap, only the goroutines' slots are still believed. */
void rules_begin_generation(struct rules *rules, bool fresh);

static inline bool sequence_advance(const struct rules *rules, struct sequence *sequence,
                                    uint64_t number, uint8_t from, uint8_t to)
{
    if (sequence->status != from || sequence->epoch != rules->epoch ||
        sequence->number + 1 != number)
        return false;
    sequence->number = number;
    sequence->status = to;
    return true;
}

/* 0 if it is not known. */
static inline uint32_t rules_slot_of(struct rules *rules, uint64_t id)
{
    uint32_t *recent = &rules->recent[id & rules->recent_mask];
    if (G_UNLIKELY(rules->gs[*recent].id != id || id == 0))
        *recent = idmap_get(&rules->slots, id);
    return *recent;
}

/* Takes the goroutine that the event names, by its id and sequence number. */
static inline bool take_goroutine(struct rules *rules, struct record *event, uint8_t from,
                                  uint8_t to)
{
    event->target = rules_slot_of(rules, event->args[0]);
    return sequence_advance(rules, &rules->gs[event->target].sequence, event->args[1], from, to);
}

/* Slot 0 has no status, so a thread without a goroutine fails this. */
static inline bool own_g_is(const struct rules *rules, const struct ordered_thread *thread,
                            uint8_t status)
{
    return rules->gs[thread->g].sequence.status == status;
}

static inline bool own_p_is(const struct rules *rules, const struct ordered_thread *thread,
                            uint8_t status)
{
    return thread->p != NO_P && rules->ps[thread->p].status == status;
}

/* The thread's goroutine leaves it, for the status `to` or, if that is 0, for good. */
static inline bool release_goroutine(struct rules *rules, struct ordered_thread *thread,
                                     uint8_t from, uint8_t to)
{
    if (!own_g_is(rules, thread, from))
        return false;
    rules->gs[thread->g].sequence.status = to;
    if (!to)
        rules_remove_goroutine(rules, thread->g);
    thread->g = 0;
    return true;
}

static inline bool create_goroutine(struct rules *rules, struct record *event, uint8_t status)
{
    if (idmap_get(&rules->slots, event->args[0]))
        return false;
    event->target = rules_add_goroutine(rules, event->args[0], status);
    return true;
}

static inline bool start_proc(struct rules *rules, struct ordered_thread *thread,
                              const struct record *event)
{
    uint64_t p = event->args[0];
    if (p >= MAX_PROCS || thread->p != NO_P ||
        !sequence_advance(rules, &rules->ps[p], event->args[1], WIRE_P_IDLE, WIRE_P_RUNNING))
        return false;
    thread->p = (int16_t)p;
    return true;
}

static inline bool release_proc(struct rules *rules, struct ordered_thread *thread, uint8_t to)
{
    if (thread->p == NO_P)
        return false;
    rules->ps[thread->p].status = to;
    thread->p = NO_P;
    return true;
}

/* An abandoned P is in a syscall on a thread that the trace does not tie it to. */
static inline bool steal_proc(struct rules *rules, const struct record *event)
{
    uint64_t p = event->args[0], number = event->args[1];
    if (p >= MAX_PROCS)
        return false;
    if (sequence_advance(rules, &rules->ps[p], number, WIRE_P_SYSCALL_ABANDONED, WIRE_P_IDLE))
        return true;
    struct ordered_thread *victim = (void *)idmap_get(&rules->threads, event->args[2]);
    return victim && victim->p == (int16_t)p &&
           sequence_advance(rules, &rules->ps[p], number, WIRE_P_SYSCALL, WIRE_P_IDLE) &&
           release_proc(rules, victim, WIRE_P_IDLE);
}

static inline bool enter_syscall(struct rules *rules, const struct ordered_thread *thread,
                                 const struct record *event)
{
    if (!own_g_is(rules, thread, WIRE_G_RUNNING) || thread->p == NO_P)
        return false;
    struct sequence *p = &rules->ps[thread->p];
    if (!sequence_advance(rules, p, event->args[0], p->status, WIRE_P_SYSCALL))
        return false;
    rules->gs[thread->g].sequence.status = WIRE_G_SYSCALL;
    return true;
}

static inline bool leave_syscall(struct rules *rules, const struct ordered_thread *thread)
{
    if (!own_g_is(rules, thread, WIRE_G_SYSCALL) || !own_p_is(rules, thread, WIRE_P_SYSCALL))
        return false;
    rules->gs[thread->g].sequence.status = WIRE_G_RUNNING;
    rules->ps[thread->p].status = WIRE_P_RUNNING;
    return true;
}

static inline bool bind_goroutine(struct ordered_thread *thread, const struct record *event)
{
    thread->g = event->target;
    return true;
}

/* Applies the event if it can happen now, and sets its `target`. Otherwise changes no state. */
__attribute__((always_inline)) static inline bool
rules_apply(struct rules *rules, struct ordered_thread *thread, int type, struct record *event)
{
    switch (type) {
    case EV_PROC_STATUS:
        return rules_p_status(rules, thread, event);
    case EV_PROC_START:
        return start_proc(rules, thread, event);
    case EV_PROC_STOP:
        return release_proc(rules, thread, WIRE_P_IDLE);
    case EV_PROC_STEAL:
        return steal_proc(rules, event);
    case EV_GO_STATUS:
    case EV_GO_STATUS_STACK:
        return rules_g_status(rules, thread, event);
    case EV_GO_CREATE:
        return create_goroutine(rules, event, WIRE_G_RUNNABLE);
    case EV_GO_CREATE_BLOCKED:
        return create_goroutine(rules, event, WIRE_G_WAITING);
    case EV_GO_CREATE_SYSCALL:
        return !thread->g && create_goroutine(rules, event, WIRE_G_SYSCALL) &&
               bind_goroutine(thread, event);
    case EV_GO_START:
        return !thread->g && thread->p != NO_P &&
               take_goroutine(rules, event, WIRE_G_RUNNABLE, WIRE_G_RUNNING) &&
               bind_goroutine(thread, event);
    case EV_GO_UNBLOCK:
        return take_goroutine(rules, event, WIRE_G_WAITING, WIRE_G_RUNNABLE);
    case EV_GO_STOP:
        return release_goroutine(rules, thread, WIRE_G_RUNNING, WIRE_G_RUNNABLE);
    case EV_GO_BLOCK:
        return release_goroutine(rules, thread, WIRE_G_RUNNING, WIRE_G_WAITING);
    case EV_GO_DESTROY:
        return release_goroutine(rules, thread, WIRE_G_RUNNING, 0);
    case EV_GO_DESTROY_SYSCALL:
        if (!release_goroutine(rules, thread, WIRE_G_SYSCALL, 0))
            return false;
        release_proc(rules, thread, WIRE_P_SYSCALL_ABANDONED);
        return true;
    case EV_GO_SWITCH:
    case EV_GO_SWITCH_DESTROY:
        return own_g_is(rules, thread, WIRE_G_RUNNING) &&
               take_goroutine(rules, event, WIRE_G_WAITING, WIRE_G_RUNNING) &&
               release_goroutine(rules, thread, WIRE_G_RUNNING,
                                 type == EV_GO_SWITCH ? WIRE_G_WAITING : 0) &&
               bind_goroutine(thread, event);
    case EV_GO_SYSCALL_BEGIN:
        return enter_syscall(rules, thread, event);
    case EV_GO_SYSCALL_END:
        return leave_syscall(rules, thread);
    case EV_GO_SYSCALL_END_BLOCKED: /* not before the P has been stolen */
        return !own_p_is(rules, thread, WIRE_P_SYSCALL) &&
               release_goroutine(rules, thread, WIRE_G_SYSCALL, WIRE_G_RUNNABLE);
    case EV_GC_ACTIVE:
    case EV_GC_BEGIN:
    case EV_GC_END:
        return rules_collector(rules, event);
    case EV_ASSIST_ACTIVE:
        return (event->target = idmap_get(&rules->slots, event->args[0])) != 0;
    case EV_SWEEP_ACTIVE:
        return event->args[0] < MAX_PROCS;
    case EV_SWEEP_BEGIN:
    case EV_SWEEP_END:
        return thread->p != NO_P;
    case EV_PROCS_CHANGE:
        return event->args[0] <= MAX_PROCS;
    case EV_ASSIST_BEGIN:
    case EV_ASSIST_END:
    case EV_GO_LABEL:
    case EV_TASK_BEGIN:
    case EV_TASK_END:
    case EV_REGION_BEGIN:
    case EV_REGION_END:
        return thread->g != 0;
    case EV_STEAL:
        return event->args[0] < MAX_PROCS && event->args[1] < MAX_PROCS;
    default:
        return true;
    }
}
