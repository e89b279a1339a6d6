#include "analyzer/model/rules.h"

#include <string.h>

#include "analyzer/base/large.h"

enum { FEWEST_RECENT = 4096 };

void rules_init(struct rules *rules)
{
    memset(rules, 0, sizeof *rules);
    rules->slot_count = rules->slot_capacity = 1;
    rules->gs = g_new0(struct ordered_g, 1);
    rules->recent = g_new0(uint32_t, FEWEST_RECENT);
    rules->recent_mask = FEWEST_RECENT - 1;
    rules->free_slots = g_array_new(false, false, sizeof(uint32_t));
}

/* Keeps the threads that hold something, unless `all`: a long trace can see any number come and go.
 */
static void forget_threads(struct rules *rules, bool all)
{
    struct idmap old = rules->threads;
    rules->threads = (struct idmap){0};
    for (size_t i = 0; i < old.capacity; i++) {
        struct ordered_thread *thread = (void *)old.entries[i].value;
        if (thread && !all && (thread->g || thread->p != NO_P))
            idmap_put(&rules->threads, thread->id, (uintptr_t)thread);
        else
            g_free(thread);
    }
    idmap_clear(&old);
}

void rules_clear(struct rules *rules)
{
    forget_threads(rules, true);
    idmap_clear(&rules->slots);
    g_array_unref(rules->free_slots);
    g_free(rules->gs);
    g_free(rules->recent);
}

void rules_begin_generation(struct rules *rules, bool fresh)
{
    rules->epoch++;
    rules->fresh = fresh;
    forget_threads(rules, fresh);
    if (fresh) {
        rules->gc = (struct sequence){0};
        memset(rules->ps, 0, sizeof rules->ps);
    }
}

struct ordered_thread *rules_thread(struct rules *rules, uint64_t id)
{
    struct ordered_thread *thread = (void *)idmap_get(&rules->threads, id);
    if (!thread) {
        thread = g_new(struct ordered_thread, 1);
        *thread = (struct ordered_thread){.id = id, .p = NO_P};
        idmap_put(&rules->threads, id, (uintptr_t)thread);
    }
    return thread;
}

static void add_slots(struct rules *rules)
{
    size_t old_count = rules->slot_capacity;
    rules->slot_capacity *= 2;
    rules->gs = g_renew(struct ordered_g, rules->gs, rules->slot_capacity);
    if (rules->slot_capacity <= rules->recent_mask / 2)
        return;
    g_free(rules->recent);
    rules->recent_mask = 2 * rules->recent_mask + 1;
    rules->recent = large_new(rules->recent_mask + 1, sizeof *rules->recent);
    for (uint32_t slot = 1; slot < old_count; slot++)
        rules->recent[rules->gs[slot].id & rules->recent_mask] = slot;
}

uint32_t rules_add_goroutine(struct rules *rules, uint64_t id, enum wire_g_status status)
{
    GArray *free_slots = rules->free_slots;
    uint32_t slot = free_slots->len ? g_array_index(free_slots, uint32_t, --free_slots->len)
                                    : rules->slot_count++;
    if (slot == rules->slot_capacity)
        add_slots(rules);
    rules->gs[slot] = (struct ordered_g){{.epoch = rules->epoch, .status = status}, id};
    idmap_put(&rules->slots, id, slot);
    rules->recent[id & rules->recent_mask] = slot;
    return slot;
}

void rules_remove_goroutine(struct rules *rules, uint32_t slot)
{
    idmap_take(&rules->slots, rules->gs[slot].id);
    rules->gs[slot] = (struct ordered_g){0};
    g_array_append_val(rules->free_slots, slot);
}

/* A running goroutine reports its own status. One in a syscall may have another thread do it. */
bool rules_g_status(struct rules *rules, struct ordered_thread *thread, struct record *event)
{
    uint64_t id = event->args[0], status = event->args[2];
    if (status < WIRE_G_RUNNABLE || status > WIRE_G_WAITING)
        return false;
    uint32_t slot = rules_slot_of(rules, id);
    const struct sequence *old = &rules->gs[slot].sequence;
    bool is_continued = slot && (!rules->fresh || old->epoch == rules->epoch);
    if (is_continued && old->status != status)
        return false;

    struct ordered_thread *host = status == WIRE_G_RUNNING   ? thread
                                  : status == WIRE_G_SYSCALL ? rules_thread(rules, event->args[1])
                                                             : NULL;
    /* No goroutine may come to be on two threads: one could end it under the other. */
    if (host && host->g != (is_continued ? slot : 0))
        return false;
    if (!slot) {
        slot = rules_add_goroutine(rules, id, status);
        event->flags = RECORD_FIRST_SIGHT;
    }
    rules->gs[slot].sequence = (struct sequence){.epoch = rules->epoch, .status = status};
    if (host)
        host->g = slot;
    event->p = host ? host->p : NO_P;
    event->target = slot;
    return true;
}

bool rules_p_status(struct rules *rules, struct ordered_thread *thread, struct record *event)
{
    uint64_t p = event->args[0], status = event->args[1];
    if (p >= MAX_PROCS || status < WIRE_P_RUNNING || status > WIRE_P_SYSCALL_ABANDONED)
        return false;
    struct sequence *sequence = &rules->ps[p];
    /* A thief does not know whose P it takes, but the last generation did. */
    bool stays_bound = status == WIRE_P_SYSCALL_ABANDONED && sequence->status == WIRE_P_SYSCALL;
    if (sequence->status && sequence->status != status && !stays_bound)
        return false;
    if (status == WIRE_P_RUNNING || status == WIRE_P_SYSCALL)
        thread->p = (int16_t)p;
    *sequence =
        (struct sequence){.epoch = rules->epoch, .status = stays_bound ? WIRE_P_SYSCALL : status};
    return true;
}

/* The collector's sequence runs on through all generations. */
bool rules_collector(struct rules *rules, const struct record *event)
{
    struct sequence *gc = &rules->gc;
    bool is_first = gc->status == GC_UNKNOWN && event->type != EV_GC_END;
    uint8_t from = event->type == EV_GC_BEGIN ? GC_IDLE : GC_MARKING;
    if (!is_first && (gc->status != from || gc->number + 1 != event->args[0]))
        return false;
    gc->number = event->args[0];
    gc->status = event->type == EV_GC_END ? GC_IDLE : GC_MARKING;
    return true;
}
