#include "tests/support/observe.h"

static weft_mutex mutex;
static weft_cond cond;
static weft_waitgroup group;
static int woken, items;

static void wait_once(void *context)
{
    weft_mutex_lock(&mutex);
    weft_status status = weft_cond_wait_context(context, &cond, &mutex);
    EXPECT(status == weft_context_status(context) && !weft_mutex_try_lock(&mutex));
    woken += status == WEFT_OK;
    weft_mutex_unlock(&mutex);
    weft_waitgroup_done(&group);
}

GOROUTINE_TEST(signal_wakes_one_and_broadcast_the_rest, 2)
{
    weft_cond_signal(&cond); /* is not remembered */
    weft_waitgroup_add(&group, 5);
    for (int i = 0; i < 5; i++)
        must_go(wait_once, NULL);
    await_parked(5, WAIT_COND);
    weft_cond_signal(&cond);
    await_parked(4, WAIT_COND);
    weft_cond_broadcast(&cond);
    weft_waitgroup_wait(&group);
    EXPECT(woken == 5);
}

GOROUTINE_TEST(a_canceled_wait_leaves_the_queue, 2)
{
    weft_context *context = weft_context_make(NULL);
    weft_waitgroup_add(&group, 1);
    must_go(wait_once, context);
    await_parked(1, WAIT_COND);
    must_go(wait_once, NULL);
    await_parked(2, WAIT_COND);
    weft_context_cancel(context, NULL);
    weft_waitgroup_wait(&group);
    weft_waitgroup_add(&group, 1);
    weft_cond_signal(&cond);
    weft_waitgroup_wait(&group);
    EXPECT(woken == 1);
    weft_context_free(context);
}

static void consume(void *unused)
{
    (void)unused;
    for (int i = 0; i < 5000; i++) {
        weft_mutex_lock(&mutex);
        while (!items)
            weft_cond_wait(&cond, &mutex);
        items--;
        weft_mutex_unlock(&mutex);
    }
    weft_waitgroup_done(&group);
}

static void produce(void *unused)
{
    (void)unused;
    for (int i = 0; i < 20000; i++, weft_yield()) {
        weft_mutex_lock(&mutex);
        items++;
        weft_mutex_unlock(&mutex);
        weft_cond_signal(&cond);
    }
}

GOROUTINE_TEST(no_signal_is_lost, 4)
{
    must_go(produce, NULL);
    go_and_wait(&group, 4, consume, NULL);
    EXPECT(items == 0);
}

static void prepare_slowly(void *unused)
{
    (void)unused;
    weft_sleep(WEFT_MILLISECOND);
    items++;
}

static void use_prepared(void *once)
{
    weft_once_do(once, prepare_slowly, NULL);
    EXPECT(items == 1);
    weft_waitgroup_done(&group);
}

GOROUTINE_TEST(once_runs_once_and_holds_back_the_others, 4)
{
    go_and_wait(&group, 20, use_prepared, &(weft_once){0});
}

TEST_MAIN(signal_wakes_one_and_broadcast_the_rest, a_canceled_wait_leaves_the_queue,
          no_signal_is_lost, once_runs_once_and_holds_back_the_others)
