/* select.
 *
 * Most selects in a busy program find a case ready, so the first try locks one channel only: it
 * peeks at them all and draws among those that look ready. Only to say that none is, or to wait,
 * must they all be locked at once, in order of address. */
#include "runtime/chan/chan.h"
#include "runtime/debug/fatal.h"

#include <stdlib.h>

enum { CASES_ON_STACK = 64 };

struct entry {
    struct waiter waiter;
    weft_chan *lock_order; /* the channels, sorted; unrelated to this entry's own case */
    uint32_t try_order;
};

struct selection {
    weft_case *cases;
    struct entry *entries;
    size_t count;
    struct waiter *_Atomic winner;
    struct waiter timed_out; /* in no queue: it wins when the timer fires */
    struct timer timer;
};

static inline bool looks_ready(const weft_case *c)
{
    const weft_chan *ch = c->ch;
    if (!ch)
        return false;
    if (c->send)
        return load_acquire(&ch->count) < ch->capacity || load_acquire(&ch->receivers.head) ||
               load_acquire(&ch->closed);
    return load_acquire(&ch->senders.head) || load_acquire(&ch->count) || load_acquire(&ch->closed);
}

static int complete(struct m *m, weft_case *cases, size_t index, struct exchange exchange)
{
    cases[index].ok = exchange.ok;
    if (exchange.woken)
        sched_ready(m, exchange.woken);
    return index;
}

static int try_one(struct m *m, weft_case *cases, size_t count, struct entry *entries)
{
    uint32_t ready = 0;
    for (size_t i = 0; i < count; i++) {
        entries[ready].try_order = i;
        ready += looks_ready(&cases[i]);
    }
    if (!ready)
        return WEFT_SELECT_NONE;
    size_t index = entries[ready > 1 ? sched_random(m, ready) : 0].try_order;
    weft_case *c = &cases[index];
    lock_acquire(&c->ch->lock);
    struct exchange exchange = chan_try(m, c->ch, c->elem, c->send);
    lock_release(&c->ch->lock);
    return exchange.done ? complete(m, cases, index, exchange) : WEFT_SELECT_NONE;
}

/* Shell's sort, since qsort may call malloc. */
static void sort_locks(struct entry *entries, size_t count)
{
    size_t gap = 1;
    while (gap < count / 3)
        gap = 3 * gap + 1;
    for (; gap; gap /= 3) {
        for (size_t i = gap; i < count; i++) {
            weft_chan *ch = entries[i].lock_order;
            size_t j = i;
            for (; j >= gap && (uintptr_t)entries[j - gap].lock_order > (uintptr_t)ch; j -= gap)
                entries[j].lock_order = entries[j - gap].lock_order;
            entries[j].lock_order = ch;
        }
    }
}

static void for_each_lock(const struct selection *s, void (*act)(struct lock *))
{
    weft_chan *last = NULL;
    for (size_t i = 0; i < s->count; i++)
        if (s->entries[i].lock_order != last)
            act(&(last = s->entries[i].lock_order)->lock);
}

/* Leaves every channel locked if no case is ready. */
static int try_all(struct m *m, struct selection *s)
{
    struct entry *entries = s->entries;
    for (size_t i = 0; i < s->count; i++) {
        size_t other = sched_random(m, i + 1);
        entries[i].try_order = i;
        entries[i].try_order = entries[other].try_order;
        entries[other].try_order = i;
        entries[i].lock_order = s->cases[i].ch;
    }
    sort_locks(entries, s->count);
    for_each_lock(s, lock_acquire);
    for (size_t i = 0; i < s->count; i++) {
        weft_case *c = &s->cases[entries[i].try_order];
        if (!looks_ready(c))
            continue;
        struct exchange exchange = chan_try(m, c->ch, c->elem, c->send);
        if (exchange.done) {
            for_each_lock(s, lock_release);
            return complete(m, s->cases, c - s->cases, exchange);
        }
    }
    return WEFT_SELECT_NONE;
}

static struct wait_queue *queue_of(const weft_case *c)
{
    return c->send ? &c->ch->senders : &c->ch->receivers;
}

static void time_out(struct m *m, struct timer *timer, int64_t now)
{
    (void)now;
    struct selection *s = CONTAINER_OF(timer, struct selection, timer);
    struct waiter *none = NULL;
    if (atomic_compare_exchange_strong(&s->winner, &none, &s->timed_out))
        sched_ready(m, s->timed_out.g);
}

/* Takes the losers out of their queues, and returns the winner's index. */
static int withdraw(struct selection *s)
{
    const struct waiter *winner = load_acquire(&s->winner);
    int chosen = WEFT_SELECT_NONE;
    for (size_t i = 0; i < s->count; i++) {
        weft_case *c = &s->cases[i];
        struct waiter *waiter = &s->entries[i].waiter;
        if (waiter == winner) {
            sanitizer_acquire(waiter);
            c->ok = waiter->ok;
            chosen = i;
        } else if (c->ch) {
            lock_acquire(&c->ch->lock);
            if (waiter->queued)
                wait_queue_remove(queue_of(c), waiter);
            lock_release(&c->ch->lock);
        }
    }
    if (chosen != WEFT_SELECT_NONE && s->cases[chosen].send && !s->cases[chosen].ok)
        fatal("send on closed channel");
    return chosen;
}

/* Called with every channel locked. */
static struct m *wait_on_all(struct m *m, struct selection *s, int64_t timeout)
{
    for (size_t i = 0; i < s->count; i++) {
        struct waiter *waiter = &s->entries[i].waiter;
        *waiter = (struct waiter){.g = m->g, .elem = s->cases[i].elem, .winner = &s->winner};
        if (s->cases[i].ch)
            wait_queue_push(queue_of(&s->cases[i]), waiter);
    }
    s->timed_out.g = m->g;
    sched_block(m, s->count ? WAIT_SELECT : timeout == NEVER ? WAIT_EMPTY_SELECT : WAIT_SLEEP);
    for_each_lock(s, lock_release);
    if (timeout == NEVER)
        return sched_switch(m);
    s->timer = (struct timer){.fire = time_out};
    timer_start(m, &s->timer, timer_deadline(os_now(), timeout));
    m = sched_switch(m);
    timer_stop(m, &s->timer);
    return m;
}

static int select_with(weft_case *cases, size_t count, int64_t timeout, struct entry *entries)
{
    struct m *m = runtime_enter();
    int chosen = try_one(m, cases, count, entries);
    if (chosen == WEFT_SELECT_NONE) {
        struct selection s;
        s.cases = cases;
        s.entries = entries;
        s.count = count;
        atomic_init(&s.winner, NULL);
        if ((chosen = try_all(m, &s)) == WEFT_SELECT_NONE && timeout > 0) {
            m = wait_on_all(m, &s, timeout);
            chosen = withdraw(&s);
        } else if (chosen == WEFT_SELECT_NONE) {
            for_each_lock(&s, lock_release);
        }
    }
    if (timeout > 0)
        runtime_leave_parking(m);
    else
        runtime_leave(m);
    return chosen;
}

int weft_select_for(weft_case *cases, size_t count, int64_t nanoseconds)
{
    if (count <= CASES_ON_STACK) {
        /* Sized to fit, so that a parked goroutine touches no more of its stack than it must. */
        struct entry entries[count + 1];
        return select_with(cases, count, nanoseconds, entries);
    }
    if (count > WEFT_SELECT_MAX_CASES)
        fatal("select with %zu cases; the most is %d", count, WEFT_SELECT_MAX_CASES);
    struct entry *entries = malloc(count * sizeof *entries);
    if (!entries)
        fatal("out of memory for a select with %zu cases", count);
    int chosen = select_with(cases, count, nanoseconds, entries);
    free(entries);
    return chosen;
}

int weft_select(weft_case *cases, size_t count)
{
    return weft_select_for(cases, count, NEVER);
}

int weft_select_try(weft_case *cases, size_t count)
{
    /* A channel never reopens, so if it looks unready and then open, it was both at once. */
    if (count == 1 && !looks_ready(cases)) {
        runtime_leave(runtime_enter());
        return WEFT_SELECT_NONE;
    }
    return weft_select_for(cases, count, 0);
}
