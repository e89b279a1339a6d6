/* The condition variable. It holds its own queue, but the lock is the lot's, so a waiter that has
 * been signalled never touches it again and it may be freed straight after a broadcast. */
#include "runtime/context/wait.h"
#include "runtime/sync/lot.h"

_Static_assert(sizeof(weft_cond) == sizeof(struct wait_queue), "a condition is a queue");

static struct wait_queue *queue_of(weft_cond *cond)
{
    return (struct wait_queue *)cond;
}

weft_status weft_cond_wait_context(weft_context *context, weft_cond *cond, weft_mutex *mutex)
{
    struct wait wait;
    struct m *m = runtime_enter();
    struct lot_bucket *bucket = lot_lock(cond);
    wait_join(&wait, queue_of(cond), &bucket->lock);
    lot_unlock(bucket);
    runtime_leave(m);

    weft_mutex_unlock(mutex);

    m = runtime_enter();
    lock_acquire(&bucket->lock);
    weft_status status = wait_park(&m, &wait, context, NEVER, WAIT_COND);
    sanitizer_acquire(&wait);
    runtime_leave(m);

    weft_mutex_lock(mutex);
    return status;
}

void weft_cond_wait(weft_cond *cond, weft_mutex *mutex)
{
    weft_cond_wait_context(NULL, cond, mutex);
}

static void wake(weft_cond *cond, size_t most)
{
    /* Whoever has unlocked the mutex to wait joined the queue before that. */
    if (!wait_first(queue_of(cond)))
        return;
    struct g_list woken = {0};
    struct m *m = runtime_enter();
    struct lot_bucket *bucket = lot_lock(cond);
    for (struct wait *wait; most-- && (wait = wait_first(queue_of(cond)));) {
        sanitizer_release(wait);
        wait_grant(wait, &woken);
    }
    lot_unlock(bucket);
    sched_ready_list(m, &woken);
    runtime_leave(m);
}

void weft_cond_signal(weft_cond *cond)
{
    wake(cond, 1);
}

void weft_cond_broadcast(weft_cond *cond)
{
    wake(cond, SIZE_MAX);
}
