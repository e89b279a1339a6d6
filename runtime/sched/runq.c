#include "runtime/sched/runq.h"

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
