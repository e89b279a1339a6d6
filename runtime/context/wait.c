#include "runtime/context/wait.h"

struct alarm {
    struct timer timer;
    struct wait *wait;
    struct waiter rang; /* in no queue: it wins when the timer fires */
};

static bool claim(struct wait *wait, struct waiter *by)
{
    struct waiter *none = NULL;
    return atomic_compare_exchange_strong(&wait->winner, &none, by);
}

void wait_join(struct wait *wait, struct wait_queue *queue, struct lock *lock)
{
    wait->place.g = NULL;
    atomic_init(&wait->winner, NULL);
    wait->queue = queue;
    wait->lock = lock;
    wait_queue_push(queue, &wait->place);
}

/* One that something else has woken takes the lock next, and finds that it was granted after all.
 */
void wait_grant(struct wait *wait, struct g_list *woken)
{
    wait_queue_remove(wait->queue, &wait->place);
    if (wait->place.g && claim(wait, &wait->place))
        g_list_push(woken, wait->place.g);
}

static void ring(struct m *m, struct timer *timer, int64_t now)
{
    (void)now;
    struct alarm *alarm = CONTAINER_OF(timer, struct alarm, timer);
    if (claim(alarm->wait, &alarm->rang))
        sched_ready(m, alarm->wait->place.g);
}

static struct m *switch_until(struct m *m, struct wait *wait, int64_t deadline)
{
    if (deadline == NEVER)
        return sched_switch(m);
    struct alarm alarm = {.timer.fire = ring, .wait = wait};
    timer_start(m, &alarm.timer, deadline);
    m = sched_switch(m);
    timer_stop(m, &alarm.timer);
    return m;
}

/* Needs the lock, and unlocks. */
static weft_status give_up(struct wait *wait, weft_status why)
{
    bool granted = !wait->place.queued;
    if (!granted)
        wait_queue_remove(wait->queue, &wait->place);
    lock_release(wait->lock);
    return granted ? WEFT_OK : why;
}

weft_status wait_park(struct m **m, struct wait *wait, weft_context *context, int64_t deadline,
                      enum wait_reason reason)
{
    if (!wait->place.queued)
        return give_up(wait, WEFT_OK);
    weft_chan *done = context ? &context->done : NULL;
    struct waiter on_done = {.g = (*m)->g, .winner = &wait->winner};
    if (done) {
        lock_acquire(&done->lock);
        if (load_relaxed(&done->closed)) {
            lock_release(&done->lock);
            return give_up(wait, context_status(context));
        }
        wait_queue_push(&done->receivers, &on_done);
    }
    wait->place.g = on_done.g;
    sched_block(*m, reason);
    if (done)
        lock_release(&done->lock);
    lock_release(wait->lock);
    *m = switch_until(*m, wait, deadline);

    if (done) {
        lock_acquire(&done->lock);
        if (on_done.queued)
            wait_queue_remove(&done->receivers, &on_done);
        lock_release(&done->lock);
    }
    const struct waiter *winner = load_acquire(&wait->winner);
    if (winner == &wait->place)
        return WEFT_OK;
    lock_acquire(wait->lock);
    return give_up(wait, winner == &on_done ? context_status(context) : WEFT_TIMED_OUT);
}
