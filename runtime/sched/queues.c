/* Moving goroutines between a P's queue and the two that all Ps share. */
#include "runtime/sched/internal.h"

static bool grow(struct g_ring *ring, size_t slots)
{
    if (slots <= ring->capacity)
        return true;
    struct g_ring grown = {.capacity = ring->capacity ? 4 * ring->capacity : 4096};
    if (!(grown.items = os_map(grown.capacity * sizeof *grown.items)))
        return false;
    lock_acquire(&sched.lock);
    struct g_ring old = {ring->items, ring->first, ring->capacity, load_relaxed(&ring->count)};
    for (struct g *g; (g = g_ring_pop(&old));)
        g_ring_push(&grown, g);
    ring->items = grown.items;
    ring->first = 0;
    ring->capacity = grown.capacity;
    lock_release(&sched.lock);
    if (old.items)
        os_unmap(old.items, old.capacity * sizeof *old.items);
    return true;
}

/* Called before each new chunk of G slots, one call at a time. */
bool queue_shared_reserve(size_t slots)
{
    return grow(&sched.global, slots) && grow(&sched.pinned, slots);
}

static void put_global(struct g *const *gs, size_t count)
{
    lock_acquire(&sched.lock);
    for (size_t i = 0; i < count; i++)
        g_ring_push(&sched.global, gs[i]);
    lock_release(&sched.lock);
}

/* The P's ring is full, so half of it goes to the global queue. */
void queue_spill(struct p *p, struct g *g)
{
    struct g *older[RUNQ_SLOTS / 2];
    put_global(older, runq_take_half(&p->runq, older));
    INVARIANT(runq_try_put(&p->runq, g));
}

void queue_shared_put(struct g *g)
{
    put_global(&g, 1);
}

/* Returns the first of `ring`, and moves more to the P's queue, which must have room: up to `most`
 * in all, and no more than its share. */
struct g *queue_shared_take(struct p *p, struct g_ring *ring, size_t most)
{
    if (!load_relaxed(&ring->count))
        return NULL;
    lock_acquire(&sched.lock);
    size_t share = load_relaxed(&ring->count) / load_relaxed(&sched.procs) + 1;
    struct g *first = g_ring_pop(ring), *g;
    size_t taken = 1;
    for (; taken < most && taken < share && (g = g_ring_pop(ring)); taken++)
        INVARIANT(runq_try_put(&p->runq, g));
    lock_release(&sched.lock);
    if (taken > 1) /* an M on its way to rest may have seen them in neither queue */
        sched_work_added();
    return first;
}

/* sched_ready_list for a thread that has no P. */
void queue_inject(struct m *m, struct g_list *ready)
{
    if (!ready->head)
        return;
    lock_acquire(&sched.lock);
    for (struct g *g; (g = g_list_pop(ready));) {
        TRACE(go_unblock, m, g);
        profile_ready(m, g);
        store_relaxed(&g->status, G_RUNNABLE);
        g_ring_push(&sched.global, g);
    }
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
