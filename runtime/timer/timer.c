/* Per-P timers, kept in a four-way min-heap on deadline.
 *
 * Invariants, under the heap's lock:
 *   - t->pending exactly while t is in t->owner's heap, and then heap[t->index] refers to t.
 *   - an entry is never later than its timer, which timer_postpone changes alone.
 *   - the ARITY - 1 entries after the last have the deadline NEVER, so every family is whole.
 *   - timers->next is the root's deadline. Other Ms read it without the lock.
 *
 * A sleeping goroutine is an entry with no struct timer: nothing can cancel it, so moving the entry
 * need not touch its cold stack. Callbacks run with the lock dropped, since they stop other timers.
 * One global heap would be simpler, but every socket deadline would contend on it. */
#include "runtime/timer/timer.h"

#include "runtime/debug/fatal.h"
#include "runtime/sched/runq.h"
#include "runtime/sched/sched.h"

enum {
    ARITY = 4,
    IS_SLEEPER = 1,
    /* The most to fire at a go, which bounds how long a pause can wait for this. */
    FIRE_BATCH = 64,
};

struct timer_entry {
    int64_t when;
    uintptr_t what; /* a struct timer, or a struct g + IS_SLEEPER */
};

static struct timer *timer_of(struct timer_entry entry)
{
    return entry.what & IS_SLEEPER ? NULL : (struct timer *)entry.what;
}

static void place(struct timers *timers, uint32_t index, struct timer_entry entry)
{
    timers->heap[index] = entry;
    if (timer_of(entry))
        timer_of(entry)->index = index;
}

static uint32_t earliest_child(const struct timers *timers, uint32_t first)
{
    /* Arithmetic and not branches, which could only be guessed. */
    const struct timer_entry *child = &timers->heap[first];
    uint32_t left = child[1].when < child[0].when, right = 2 + (child[3].when < child[2].when);
    return first + (left ^ ((left ^ right) & -(uint32_t)(child[right].when < child[left].when)));
}

/* Puts `entry` in the hole at `index`, moving the hole up or down as far as it must go. */
static void settle(struct timers *timers, uint32_t index, struct timer_entry entry)
{
    for (uint32_t parent; index && timers->heap[parent = (index - 1) / ARITY].when > entry.when;
         index = parent)
        place(timers, index, timers->heap[parent]);
    for (uint32_t child; (child = index * ARITY + 1) < timers->count; index = child) {
        child = earliest_child(timers, child);
        if (timers->heap[child].when >= entry.when)
            break;
        place(timers, index, timers->heap[child]);
    }
    place(timers, index, entry);
}

static void unlock(struct timers *timers)
{
    store_relaxed(&timers->next, timers->count ? timers->heap[0].when : NEVER);
    lock_release(&timers->lock);
}

static void insert(struct timers *timers, struct timer_entry entry)
{
    if (timers->count + ARITY > timers->capacity) {
        size_t bytes = timers->capacity * sizeof entry, grown = bytes ? 2 * bytes : ARCH_PAGE;
        if (!(timers->heap = os_remap(timers->heap, bytes, grown)))
            fatal("out of memory for timers");
        timers->capacity = grown / sizeof entry;
        for (uint32_t i = timers->count; i < timers->capacity; i++)
            timers->heap[i].when = NEVER;
    }
    struct timer *timer = timer_of(entry);
    if (timer) {
        store_release(&timer->owner, timers);
        store_release(&timer->pending, true);
        timers->background += timer->background;
    }
    settle(timers, timers->count++, entry);
}

static struct timer_entry remove_at(struct timers *timers, uint32_t index)
{
    struct timer_entry entry = timers->heap[index];
    struct timer_entry last = timers->heap[--timers->count];
    timers->heap[timers->count].when = NEVER;
    if (index != timers->count)
        settle(timers, index, last);
    if (timer_of(entry)) {
        store_relaxed(&timer_of(entry)->pending, false);
        timers->background -= timer_of(entry)->background;
    }
    return entry;
}

int64_t timer_deadline(int64_t now, int64_t nanoseconds)
{
    return nanoseconds < NEVER - 1 - now ? now + nanoseconds : NEVER - 1;
}

static void add(struct timers *timers, struct timer_entry entry)
{
    lock_acquire(&timers->lock);
    insert(timers, entry);
    unlock(timers);
}

void timer_start(struct m *m, struct timer *timer, int64_t when)
{
    timer->when = when < NEVER ? when : NEVER - 1;
    add(&m->p->timers, (struct timer_entry){timer->when, (uintptr_t)timer});
    sched_timer_added(when);
}

bool timer_postpone(struct timer *timer, int64_t when)
{
    struct timers *timers = load_acquire(&timer->owner);
    if (!timers || timer->period)
        return false;
    lock_acquire(&timers->lock);
    bool later = load_acquire(&timer->pending) && load_acquire(&timer->owner) == timers &&
                 when >= timer->when;
    if (later)
        timer->when = when < NEVER ? when : NEVER - 1;
    lock_release(&timers->lock);
    return later;
}

static bool is_firing_elsewhere(const struct m *m, const struct timer *timer)
{
    const struct m *firer = load_acquire(&timer->fired_by);
    return firer && firer != m && load_acquire(&firer->firing) == timer;
}

bool timer_stop(struct m *m, struct timer *timer)
{
    bool was_pending = false;
    for (unsigned round = 0;; backoff(&round)) {
        struct timers *timers = load_acquire(&timer->owner);
        if (!timers)
            return false;
        lock_acquire(&timers->lock);
        /* In this order: until its callback has returned, that may start it again on another P. */
        bool firing = is_firing_elsewhere(m, timer);
        bool pending = load_acquire(&timer->pending);
        bool here = load_acquire(&timer->owner) == timers;
        if (here && pending) {
            remove_at(timers, timer->index);
            was_pending = true;
        }
        unlock(timers);
        if (here && !firing)
            return was_pending;
    }
}

struct m *timer_sleep_until(struct m *m, int64_t when)
{
    struct p *p = m->p;
    sched_block(m, WAIT_SLEEP);
    add(&p->timers, (struct timer_entry){when, (uintptr_t)m->g + IS_SLEEPER});
    if (!runq_is_empty(&p->runq)) /* otherwise this M is about to take the watch itself */
        sched_timer_added(when);
    return sched_switch(m);
}

/* Fires the root, which is a struct timer, unless it was put off. Drops the lock meanwhile. */
static void fire_first(struct m *m, struct timers *timers, int64_t now)
{
    struct timer *timer = timer_of(timers->heap[0]);
    if (timer->when > timers->heap[0].when) {
        settle(timers, 0, (struct timer_entry){timer->when, (uintptr_t)timer});
        return;
    }
    struct timer_entry entry = remove_at(timers, 0);
    if (timer->period > 0) {
        entry.when = timer_deadline(now - (now - entry.when) % timer->period, timer->period);
        insert(timers, entry);
    }
    store_relaxed(&m->firing, timer);
    store_release(&timer->fired_by, m);
    unlock(timers);
    timer->fire(m, timer, now);
    store_release(&m->firing, NULL);
    lock_acquire(&timers->lock);
}

bool timers_run(struct m *m, struct timers *timers, int64_t now)
{
    if (load_relaxed(&timers->next) > now)
        return false;
    lock_acquire(&timers->lock);
    if (timers->running) { /* so a ticker's callbacks never overlap */
        unlock(timers);
        return false;
    }
    timers->running = true;
    struct g *sleepers[FIRE_BATCH];
    int fired = 0, woken = 0;
    for (; fired < FIRE_BATCH && timers->count && timers->heap[0].when <= now; fired++) {
        if (timer_of(timers->heap[0])) {
            fire_first(m, timers, now);
        } else {
            sleepers[woken] = (struct g *)(remove_at(timers, 0).what - IS_SLEEPER);
            __builtin_prefetch(sleepers[woken++], 1);
        }
    }
    timers->running = false;
    unlock(timers);

    struct g_list ready = {0};
    for (int i = 0; i < woken; i++)
        g_list_push(&ready, sleepers[i]);
    sched_ready_list(m, &ready);
    return fired;
}

/* Called under sched.lock, which keeps two adoptions from taking their locks in opposite orders. */
void timers_adopt(struct timers *timers, struct timers *from)
{
    if (timers == from)
        return;
    lock_acquire(&timers->lock);
    lock_acquire(&from->lock);
    while (from->count)
        insert(timers, remove_at(from, from->count - 1));
    unlock(from);
    unlock(timers);
}

bool timers_could_wake_program(struct timers *timers)
{
    lock_acquire(&timers->lock);
    bool could = timers->count > timers->background;
    unlock(timers);
    return could;
}
