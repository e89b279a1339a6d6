#include "runtime/sched/runq.h"

enum {
    AHEAD = 2, /* places in the queue */
    BURST = 16,
    /* Around a context: the frames that it will return through, and those that it next pushes. */
    LINES_ABOVE = 5,
    LINES_BELOW = 1,
};

uint32_t runq_take_half(struct runq *q, struct g *taken[static RUNQ_SLOTS / 2])
{
    for (;;) {
        uint32_t head = load_acquire(&q->head);
        uint32_t length = load_acquire(&q->tail) - head; /* pairs with runq_try_put */
        if (length > RUNQ_SLOTS)
            continue; /* head went stale between the two loads */
        uint32_t count = length - length / 2;
        for (uint32_t i = 0; i < count; i++)
            taken[i] = load_relaxed(&q->slots[(head + i) % RUNQ_SLOTS]);
        if (!count || atomic_compare_exchange_strong(&q->head, &head, head + count))
            return count;
    }
}

/* The slot may have been stolen meanwhile, which is harmless. */
static const char *context_at(const struct runq *q, uint32_t position)
{
    return (char *)load_relaxed(&load_relaxed(&q->slots[position % RUNQ_SLOTS])->context);
}

/* A prefetch holds the processor up until its page walk is over, but several walks can overlap. */
static void prefetch_pages(struct runq *q, uint32_t at, uint32_t end)
{
    const char *stacks[BURST];
    int count = 0;
    for (q->prefetched = end; at != end; at++) {
        stacks[count] = context_at(q, at);
        count += stacks[count] != NULL;
        __builtin_prefetch(load_relaxed(&q->slots[(at + BURST) % RUNQ_SLOTS]), 1);
    }
    for (int i = 0; i < count; i++)
        __builtin_prefetch(stacks[i], 1);
}

/* With many goroutines, each switch would miss the cache on the G and then the TLB on its stack. */
void runq_prefetch(struct runq *q)
{
    uint32_t head = load_relaxed(&q->head), length = load_relaxed(&q->tail) - head;
    if (length <= AHEAD)
        return;
    if (q->prefetched - (head + AHEAD) - 1 >= BURST)
        prefetch_pages(q, head + AHEAD, head + (length < AHEAD + BURST ? length : AHEAD + BURST));
    const char *context = context_at(q, head + AHEAD);
    for (int line = -LINES_BELOW; context && line < LINES_ABOVE; line++)
        __builtin_prefetch(context + line * ARCH_CACHE_LINE, 1);
}
