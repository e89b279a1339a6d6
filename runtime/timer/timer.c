/* Per-P timers, kept in a four-way min-heap on deadline.
 *
 * Invariants, under the heap's lock:
 *   - t->pending exactly while t is in t->owner's heap, and then heap[t->index] refers to t.
 *   - an entry is never later than its timer, which timer_postpone changes with no lock.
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
    SKIPPED = ARITY - 1, /* entries before the root, so that each family fills one cache line */
    IS_SLEEPER = 1,
    SPENT = 0, /* the `when` of a timer that cannot be put off */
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

static void place(struct timer_entry *heap, size_t index, struct timer_entry entry)
{
    heap[index] = entry;
    if (timer_of(entry))
        timer_of(entry)->index = index;
}

static int64_t earlier(int64_t a, int64_t b)
{
    return a < b ? a : b;
}

/* Arithmetic and not branches, which could only be guessed. */
static size_t earliest_of(const struct timer_entry *family)
{
    size_t left = family[1].when < family[0].when, right = 2 + (family[3].when < family[2].when);
    size_t is_right =
        earlier(family[2].when, family[3].when) < earlier(family[0].when, family[1].when);
    return left ^ ((left ^ right) & -is_right);
}

/* Puts `entry` in the hole at `index`, moving the hole up or down as far as it must go. */
static void settle(struct timers *timers, size_t index, struct timer_entry entry)
{
    struct timer_entry *heap = timers->heap;
    for (size_t parent; index && heap[parent = (index - 1) / ARITY].when > entry.when;
         index = parent)
        place(heap, index, heap[parent]);
    for (size_t child, count = timers->count; (child = index * ARITY + 1) < count; index = child) {
        const struct timer_entry *next = &heap[child * ARITY + 1];
        __builtin_prefetch(next);
        __builtin_prefetch(next + ARITY);
        __builtin_prefetch(next + 2 * ARITY);
        __builtin_prefetch(next + 3 * ARITY);
        child += earliest_of(&heap[child]);
        if (heap[child].when >= entry.when)
            break;
        place(heap, index, heap[child]);
    }
    place(heap, index, entry);
}

static void unlock(struct timers *timers)
{
    store_relaxed(&timers->next, timers->count ? timers->heap[0].when : NEVER);
    lock_release(&timers->lock);
}

static NOINLINE void grow(struct timers *timers)
{
    struct timer_entry *memory = timers->heap ? timers->heap - SKIPPED : NULL;
    size_t bytes = memory ? (SKIPPED + timers->capacity) * sizeof *memory : 0;
    size_t grown = memory ? 2 * bytes : ARCH_PAGE;
    if (!(memory = os_remap(memory, bytes, grown)))
        fatal("out of memory for timers");
    timers->heap = memory + SKIPPED;
    timers->capacity = grown / sizeof *memory - SKIPPED;
    for (uint32_t i = timers->count; i < timers->capacity; i++)
        timers->heap[i].when = NEVER;
}

static void insert(struct timers *timers, struct timer_entry entry)
{
    if (unlikely(timers->count + ARITY > timers->capacity))
        grow(timers);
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
    when = when < NEVER ? when : NEVER - 1;
    store_relaxed(&timer->when, timer->period ? SPENT : when);
    add(&m->p->timers, (struct timer_entry){when, (uintptr_t)timer});
    sched_timer_added(when);
}

bool timer_postpone(struct timer *timer, int64_t when)
{
    for (int64_t old = load_relaxed(&timer->when); old > SPENT && old <= when;)
        if (atomic_compare_exchange_weak(&timer->when, &old, when))
            return true;
    return false;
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
            store_relaxed(&timer->when, SPENT);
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
    int64_t when = timers->heap[0].when;
    if (!atomic_compare_exchange_strong(&timer->when, &when, SPENT) && when != SPENT) {
        settle(timers, 0, (struct timer_entry){when, (uintptr_t)timer});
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
