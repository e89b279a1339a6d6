#include "runtime/chan/chan.h"

#include "runtime/debug/fatal.h"
#include "runtime/sched/switch.h"

#include <stdlib.h>

weft_chan *chan_make(size_t elem_size, size_t capacity, bool holds_references)
{
    size_t bytes;
    if (__builtin_mul_overflow(elem_size, capacity, &bytes) || bytes > PTRDIFF_MAX / 2)
        return NULL;
    /* Not calloc for a small one, which would pass over malloc's cache for this thread. */
    bool small = bytes <= 1024;
    weft_chan *ch = small ? malloc(sizeof *ch + bytes) : calloc(1, sizeof *ch + bytes);
    if (!ch)
        return NULL;
    *ch = (weft_chan){.elem_size = elem_size, .capacity = capacity};
    if (holds_references && bytes && elem_size % sizeof(void *) == 0) {
        if (small)
            memset(ch->buffer, 0, bytes);
        ch->root = (struct root_range){.start = ch->buffer, .bytes = bytes};
        gc_add_root_range(&ch->root);
    }
    return ch;
}

weft_chan *weft_chan_make(size_t elem_size, size_t capacity)
{
    return chan_make(elem_size, capacity, true);
}

void weft_chan_free(weft_chan *ch)
{
    if (ch && ch->root.bytes)
        gc_remove_root_range(&ch->root);
    free(ch);
}

size_t weft_chan_len(const weft_chan *ch)
{
    return ch ? load_relaxed(&ch->count) : 0;
}

size_t weft_chan_cap(const weft_chan *ch)
{
    return ch ? ch->capacity : 0;
}

/* Copies an element, or with a null `from` zeroes it. */
ALWAYS_INLINE void move(struct m *m, const weft_chan *ch, void *to, const void *from)
{
    size_t size = ch->elem_size;
    if (unlikely(gc_is_marking()) && size >= sizeof(void *) && (to || from))
        gc_copy_barrier(m, from ? to : NULL, from ? from : to, size);
    if (!to)
        return;
    if (likely(size == 8))
        from ? memcpy(to, from, 8) : memset(to, 0, 8);
    else if (size == 4 && from)
        memcpy(to, from, 4);
    else if (size)
        from ? memcpy(to, from, size) : memset(to, 0, size);
}

/* Takes the first waiter that is still waiting. */
ALWAYS_INLINE struct waiter *take_waiter(struct wait_queue *queue, bool ok)
{
    for (struct waiter *waiter; (waiter = load_relaxed(&queue->head));) {
        wait_queue_remove(queue, waiter);
        struct waiter *none = NULL;
        if (!waiter->winner || atomic_compare_exchange_strong(waiter->winner, &none, waiter)) {
            waiter->ok = ok;
            return waiter;
        }
    }
    return NULL;
}

/* For ThreadSanitizer: the nth send and the nth receive meet at the same place. */
ALWAYS_INLINE void meet_at(const void *place)
{
    sanitizer_acquire(place);
    sanitizer_release(place);
}

/* The slot `offset` places on from the oldest element. */
ALWAYS_INLINE char *slot(weft_chan *ch, size_t offset)
{
    size_t index = ch->first + offset;
    char *at = ch->buffer + (index < ch->capacity ? index : index - ch->capacity) * ch->elem_size;
    meet_at(ch->elem_size ? at : (char *)&ch->first);
    return at;
}

ALWAYS_INLINE struct exchange try_send(struct m *m, weft_chan *ch, const void *elem)
{
    if (unlikely(load_relaxed(&ch->closed)))
        fatal("send on closed channel");
    struct waiter *receiver = take_waiter(&ch->receivers, true);
    if (receiver) {
        meet_at(receiver);
        move(m, ch, receiver->elem, elem);
        return (struct exchange){true, true, receiver->g};
    }
    size_t count = load_relaxed(&ch->count);
    if (count == ch->capacity)
        return (struct exchange){0};
    move(m, ch, slot(ch, count), elem);
    store_relaxed(&ch->count, count + 1);
    return (struct exchange){true, true, NULL};
}

ALWAYS_INLINE struct exchange try_receive(struct m *m, weft_chan *ch, void *elem)
{
    size_t count = load_relaxed(&ch->count);
    struct waiter *sender = take_waiter(&ch->senders, true);
    if (sender)
        meet_at(sender);
    if (count) {
        /* A sender waits only if the buffer is full, so its element goes where this one was. */
        char *oldest = slot(ch, 0);
        move(m, ch, elem, oldest);
        if (sender || ch->root.bytes)
            move(m, ch, oldest, sender ? sender->elem : NULL);
        ch->first = ch->first + 1 == ch->capacity ? 0 : ch->first + 1;
        store_relaxed(&ch->count, count - !sender);
    } else if (sender) {
        move(m, ch, elem, sender->elem);
    } else if (load_relaxed(&ch->closed)) {
        sanitizer_acquire(ch);
        move(m, ch, elem, NULL);
        return (struct exchange){true, false, NULL};
    }
    return (struct exchange){count || sender, true, sender ? sender->g : NULL};
}

struct exchange chan_try(struct m *m, weft_chan *ch, void *elem, bool send)
{
    return send ? try_send(m, ch, elem) : try_receive(m, ch, elem);
}

ALWAYS_INLINE void unlock_and_wake(struct m *m, weft_chan *ch, struct exchange exchange)
{
    lock_release(&ch->lock);
    if (exchange.woken)
        ready_inline(m, exchange.woken);
}

static bool try_at_once(struct m *m, weft_chan *ch, void *elem, bool send)
{
    lock_acquire(&ch->lock);
    struct exchange exchange = chan_try(m, ch, elem, send);
    unlock_and_wake(m, ch, exchange);
    return exchange.done && exchange.ok;
}

bool chan_offer(struct m *m, weft_chan *ch, const void *elem)
{
    return try_at_once(m, ch, (void *)elem, true);
}

bool chan_discard(struct m *m, weft_chan *ch)
{
    return try_at_once(m, ch, NULL, false);
}

static _Noreturn void wait_for_ever(struct m *m, enum wait_reason reason)
{
    sched_block(m, reason);
    sched_switch(m);
    fatal("a goroutine woke from an endless wait");
}

ALWAYS_INLINE bool communicate(weft_chan *ch, void *elem, bool send)
{
    struct m *m = runtime_enter();
    if (unlikely(!ch))
        wait_for_ever(m, send ? WAIT_NULL_SEND : WAIT_NULL_RECV);
    lock_acquire(&ch->lock);
    struct exchange exchange = send ? try_send(m, ch, elem) : try_receive(m, ch, elem);
    if (exchange.done) {
        unlock_and_wake(m, ch, exchange);
        runtime_leave_parking(m);
        return exchange.ok;
    }
    struct waiter self;
    self.g = m->g;
    self.elem = elem;
    self.winner = NULL;
    wait_queue_push(send ? &ch->senders : &ch->receivers, &self);
    block_inline(m, send ? WAIT_CHAN_SEND : WAIT_CHAN_RECV);
    lock_release(&ch->lock);
    m = switch_inline(m);
    weft_keep_alive(ch); /* so that a leak checker sees who holds it */
    sanitizer_acquire(&self);
    if (send && unlikely(!self.ok))
        fatal("send on closed channel");
    runtime_leave(m);
    return self.ok;
}

void weft_chan_send(weft_chan *ch, const void *elem)
{
    communicate(ch, (void *)elem, true);
}

bool weft_chan_recv(weft_chan *ch, void *elem)
{
    return communicate(ch, elem, false);
}

void chan_close(struct m *m, weft_chan *ch)
{
    lock_acquire(&ch->lock);
    if (load_relaxed(&ch->closed))
        fatal("close of closed channel");
    sanitizer_release(ch);
    store_relaxed(&ch->closed, true);
    struct g_list woken = {0};
    for (struct waiter *waiter; (waiter = take_waiter(&ch->receivers, false));) {
        sanitizer_release(waiter);
        move(m, ch, waiter->elem, NULL);
        g_list_push(&woken, waiter->g);
    }
    for (struct waiter *waiter; (waiter = take_waiter(&ch->senders, false));)
        g_list_push(&woken, waiter->g); /* to fail, with its own stack */
    lock_release(&ch->lock);
    sched_ready_list(m, &woken);
}

void weft_chan_close(weft_chan *ch)
{
    struct m *m = runtime_enter();
    if (!ch)
        fatal("close of nil channel");
    chan_close(m, ch);
    runtime_leave(m);
}
