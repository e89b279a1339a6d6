#include "runtime/sync/lot.h"

#include "runtime/profile/hooks.h"

/* Pages that no address hashes to are never touched. A million addresses with waiters make chains
 * of 16. */
enum { BUCKET_BITS = 16 };

static struct lot_bucket buckets[1 << BUCKET_BITS];

struct lot_bucket *lot_lock(const void *address)
{
    struct lot_bucket *bucket =
        &buckets[(uintptr_t)address * 0x9e3779b97f4a7c15 >> (64 - BUCKET_BITS)];
    lock_acquire(&bucket->lock);
    return bucket;
}

/* The link that holds the address's queue, or the null one at the end. */
static struct lot_waiter **find_queue(struct lot_bucket *bucket, const void *address)
{
    struct lot_waiter **link = &bucket->queues;
    while (*link && (*link)->address != address)
        link = &(*link)->next_queue;
    return link;
}

struct m *lot_park(struct m *m, struct lot_bucket *bucket, struct lot_waiter *self, bool first,
                   enum wait_reason reason)
{
    struct lot_waiter **link = find_queue(bucket, self->address), *head = *link;
    struct lot_waiter *new_head = head && !first ? head : self;
    new_head->count = (head ? head->count : 0) + 1;
    new_head->starts = (head ? head->starts : 0) + profile_wait_clock();
    self->g = m->g;
    if (head && !first) {
        self->next = NULL;
        head->last->next = self;
        head->last = self;
    } else {
        self->next = head;
        self->last = head ? head->last : self;
        self->next_queue = head ? head->next_queue : NULL;
        *link = self;
    }
    sched_block(m, reason);
    lot_unlock(bucket);
    return sched_switch(m);
}

struct lot_waiter *lot_first(struct lot_bucket *bucket, const void *address)
{
    return *find_queue(bucket, address);
}

struct lot_waiter *lot_take(struct lot_bucket *bucket, const void *address)
{
    struct lot_waiter **link = find_queue(bucket, address), *head = *link;
    if (head && head->next) {
        head->next->last = head->last;
        head->next->next_queue = head->next_queue;
        head->next->count = head->count - 1;
        head->next->starts = head->next->count * profile_wait_clock();
    }
    if (head)
        *link = head->next ? head->next : head->next_queue;
    return head;
}

void lot_take_all(struct lot_bucket *bucket, const void *address, struct g_list *woken)
{
    struct lot_waiter **link = find_queue(bucket, address), *head = *link;
    if (head)
        *link = head->next_queue;
    for (struct lot_waiter *waiter = head; waiter; waiter = waiter->next)
        g_list_push(woken, waiter->g);
}
