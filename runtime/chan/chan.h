/* Channels, for select and for the parts of the runtime that own one.
 *
 * Invariants, under the channel's lock:
 *   - receivers wait only while the buffer is empty, and senders only while it is full;
 *   - both wait at once only on an unbuffered channel, and then in the same select.
 *
 * Whoever completes an exchange copies the element itself, straight to or from the waiter's stack,
 * and wakes the waiter only after it has unlocked. The waiter never touches that channel again, so
 * either side may free it as soon as its own call returns. */
#pragma once

#include "runtime/debug/sanitizer.h"
#include "runtime/gc/hooks.h"

#include <string.h>

/* A goroutine's place in a channel's queue. It lives on that goroutine's stack. */
struct waiter {
    struct waiter *next, *previous;
    struct g *g;
    void *elem;
    /* In a select: where the first of its waiters to be taken is noted. The rest are dropped. */
    struct waiter *_Atomic *winner;
    bool queued, ok;
};

struct wait_queue {
    struct waiter
        *_Atomic head; /* select peeks at this, and at `count` and `closed`, with no lock */
    struct waiter *tail;
};

struct weft_chan {
    struct lock lock;
    _Atomic bool closed;
    size_t elem_size, capacity, first;
    _Atomic size_t count;
    struct wait_queue receivers, senders;
    struct root_range root; /* unused if its size is 0 */
    char buffer[];
};

/* Called outside the runtime. `holds_references` says whether its buffer is a root. A zeroed
 * struct weft_chan is an open, unbuffered channel of empty elements. */
weft_chan *chan_make(size_t elem_size, size_t capacity, bool holds_references);

/* These are called inside the runtime, with or without a goroutine, and do not park. chan_offer
 * sends if that needs no wait, and chan_discard receives likewise; each says whether it did. */
bool chan_offer(struct m *m, weft_chan *ch, const void *elem);
bool chan_discard(struct m *m, weft_chan *ch);
void chan_close(struct m *m, weft_chan *ch);

/* What came of an attempt under the channel's lock. Once unlocked, the caller readies `woken`. */
struct exchange {
    bool done, ok;
    struct g *woken;
};

struct exchange chan_try(struct m *m, weft_chan *ch, void *elem, bool send);

static inline void wait_queue_push(struct wait_queue *queue, struct waiter *waiter)
{
    waiter->next = NULL;
    waiter->queued = true;
    if ((waiter->previous = queue->tail))
        queue->tail->next = waiter;
    else
        store_relaxed(&queue->head, waiter);
    queue->tail = waiter;
    sanitizer_release(waiter);
}

static inline void wait_queue_remove(struct wait_queue *queue, struct waiter *waiter)
{
    waiter->queued = false;
    if (waiter->previous)
        waiter->previous->next = waiter->next;
    else
        store_relaxed(&queue->head, waiter->next);
    *(waiter->next ? &waiter->next->previous : &queue->tail) = waiter->previous;
}
