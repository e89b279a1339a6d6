/* Moving goroutines between a P's queue and the two that all Ps share. */
#include "runtime/sched/internal.h"

static void put_global(struct g_list *list)
{
    lock_acquire(&sched.lock);
    g_list_append(&sched.global, list);
    lock_release(&sched.lock);
}

/* The P's ring is full, so half of it goes to the global queue. */
void queue_spill(struct p *p, struct g *g)
{
    struct g *older[RUNQ_SLOTS / 2];
    uint32_t count = runq_take_half(&p->runq, older);
    struct g_list list = {0};
    for (uint32_t i = 0; i < count; i++)
        g_list_push(&list, older[i]);
    put_global(&list);
    INVARIANT(runq_try_put(&p->runq, g));
}

void queue_shared_put(struct g *g)
{
    struct g_list list = {0};
    g_list_push(&list, g);
    put_global(&list);
}

/* Returns the first of `list`, and moves more to the P's queue, which must have room: up to `most`
 * in all, and no more than its share. */
struct g *queue_shared_take(struct p *p, struct g_list *list, size_t most)
{
    if (!load_relaxed(&list->count))
        return NULL;
    lock_acquire(&sched.lock);
    size_t share = load_relaxed(&list->count) / load_relaxed(&sched.procs) + 1;
    struct g *first = g_list_pop(list);
    for (size_t taken = 1; taken < most && taken < share && list->head; taken++)
        INVARIANT(runq_try_put(&p->runq, g_list_pop(list)));
    lock_release(&sched.lock);
    return first;
}

/* sched_ready_list for a thread that has no P. */
void queue_inject(struct m *m, struct g_list *ready)
{
    if (!ready->head)
        return;
    lock_acquire(&sched.lock);
    for (struct g *g = ready->head; g; g = g->link) {
        TRACE(go_unblock, m, g);
        store_relaxed(&g->status, G_RUNNABLE);
    }
    g_list_append(&sched.global, ready);
    lock_release(&sched.lock);
    sched_work_added();
}

/* The goroutine in `next` would have inherited the slice, so it goes to the global queue. This is
 * what keeps two goroutines that wake each other from starving the rest. */
void queue_end_slice(struct p *p)
{
    struct g *heir = runq_take_next(&p->runq);
    if (heir) {
        queue_shared_put(heir);
        sched_work_added();
    }
    add_owned(&p->slices, 1);
}
