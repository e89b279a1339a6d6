#include "runtime/chan/chan.h"
#include "tests/support/run.h"

static weft_waitgroup group;
static weft_chan *ch;
static int seen[8];

static int waiters_in(const struct wait_queue *queue)
{
    struct m *m = runtime_enter();
    lock_acquire(&ch->lock);
    int count = 0;
    for (const struct waiter *waiter = queue->head; waiter; waiter = waiter->next)
        count++;
    lock_release(&ch->lock);
    runtime_leave(m);
    return count;
}

/* Starts fn(0) to fn(3), each once the one before it is waiting in `queue`. */
static void queue_four(void (*fn)(void *), const struct wait_queue *queue)
{
    weft_waitgroup_add(&group, 4);
    for (intptr_t i = 0; i < 4; i++) {
        must_go(fn, (void *)i);
        while (waiters_in(queue) <= i)
            weft_yield();
    }
}

static void send_number(void *number)
{
    weft_chan_send(ch, &(int){10 + (int)(intptr_t)number});
    weft_waitgroup_done(&group);
}

static void receive_into_seen(void *index)
{
    seen[(intptr_t)index] = -1;
    seen[4 + (intptr_t)index] = weft_chan_recv(ch, &seen[(intptr_t)index]);
    weft_waitgroup_done(&group);
}

static void drain_waiting_senders(void *unused)
{
    (void)unused;
    ch = weft_chan_make(sizeof(int), 2);
    weft_chan_send(ch, &(int){1});
    weft_chan_send(ch, &(int){2});
    queue_four(send_number, &ch->senders);
    seen[6] = (int)weft_chan_len(ch);
    for (int i = 0; i < 6; i++)
        weft_chan_recv(ch, &seen[i]);
    seen[7] = (int)weft_chan_len(ch);
    weft_waitgroup_wait(&group);
}

START_TEST(buffer_comes_first_and_then_senders_in_order)
{
    run_on(2, drain_waiting_senders, NULL);
    ck_assert_mem_eq(seen, ((int[]){1, 2, 10, 11, 12, 13, 2, 0}), sizeof seen);
}
END_TEST

static void feed_two_then_close(void *buffered)
{
    ch = weft_chan_make(sizeof(int), 4);
    queue_four(receive_into_seen, &ch->receivers);
    weft_chan_send(ch, &(int){7});
    weft_chan_send(ch, &(int){8});
    *(size_t *)buffered = weft_chan_len(ch);
    weft_chan_close(ch);
    weft_waitgroup_wait(&group);
}

START_TEST(receivers_are_handed_values_in_order_and_zeros_on_close)
{
    size_t buffered;
    run_on(2, feed_two_then_close, &buffered);
    ck_assert_uint_eq(buffered, 0);
    ck_assert_mem_eq(seen, ((int[]){7, 8, 0, 0, true, true, false, false}), sizeof seen);
}
END_TEST

static void close_then_drain(void *unused)
{
    (void)unused;
    ch = weft_chan_make(sizeof(int), 1);
    weft_chan_send(ch, &(int){42});
    weft_chan_close(ch);
    seen[0] = weft_chan_recv(ch, &seen[1]);
    seen[3] = 9;
    seen[2] = weft_chan_recv(ch, &seen[3]);
}

START_TEST(closed_channel_delivers_buffered_values_first)
{
    run_on(1, close_then_drain, NULL);
    ck_assert_mem_eq(seen, ((int[]){true, 42, false, 0}), 4 * sizeof(int));
}
END_TEST

static _Atomic int entered, returned;

static void use_null(void *send)
{
    entered++;
    send ? weft_chan_send(NULL, &entered) : (void)weft_chan_recv(NULL, NULL);
    returned++;
}

static void outlast_null_users(void *unused)
{
    (void)unused;
    must_go(use_null, NULL);
    must_go(use_null, &entered);
    do
        weft_sleep(5 * WEFT_MILLISECOND);
    while (entered < 2);
}

START_TEST(null_channel_blocks_for_ever)
{
    run_on(2, outlast_null_users, NULL);
    ck_assert_int_eq(returned, 0);
    ck_assert_uint_eq(weft_chan_len(NULL) + weft_chan_cap(NULL), 0);
}
END_TEST

START_TEST(impossible_size_is_refused)
{
    ck_assert_ptr_null(weft_chan_make(1 << 20, SIZE_MAX / 2));
}
END_TEST

struct odd {
    char bytes[1001];
};
typedef WEFT_CHAN_OF(struct odd) odd_chan;

static void send_odd_ones(void *arg)
{
    odd_chan odds = *(odd_chan *)arg;
    for (char i = 1; i <= 10; i++)
        WEFT_SEND(odds, {.bytes = {[0] = i, [1000] = i}});
    weft_chan_close(odds.ch);
}

static void range_over_odd_ones(void *unused)
{
    (void)unused;
    odd_chan odds;
    if (!WEFT_MAKE(odds, 3))
        return;
    must_go(send_odd_ones, &odds);
    struct odd odd;
    WEFT_RANGE (odds, &odd)
        seen[0] += odd.bytes[0] * odd.bytes[1000];
    weft_chan_free(odds.ch);
}

START_TEST(typed_channel_carries_large_elements)
{
    run_on(2, range_over_odd_ones, NULL);
    ck_assert_int_eq(seen[0], 385);
}
END_TEST

TEST_MAIN(buffer_comes_first_and_then_senders_in_order,
          receivers_are_handed_values_in_order_and_zeros_on_close,
          closed_channel_delivers_buffered_values_first, null_channel_blocks_for_ever,
          impossible_size_is_refused, typed_channel_carries_large_elements)
