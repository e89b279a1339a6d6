/* Producers and consumers on channels of random capacity, by plain calls and by selects with and
 * without timeouts. Every message must arrive once, and those from one sender on one channel in
 * order. */
#include "tests/support/run.h"

enum { CHANNELS = 5, PRODUCERS = 8, CONSUMERS = 8, MESSAGES = 4000 };

struct message {
    int producer, number;
};

static weft_chan *channels[CHANNELS];
static _Atomic unsigned char arrivals[PRODUCERS][MESSAGES];
static _Atomic int producers_started, consumers_started, out_of_order;
static weft_waitgroup producers, consumers;

static int select_somehow(weft_case *cases, uint64_t *random)
{
    switch (test_random(random) % 4) {
    case 0:
        return weft_select_try(cases, CHANNELS);
    case 1:
        return weft_select_for(cases, CHANNELS, (int64_t)(test_random(random) % 20000));
    default:
        return weft_select(cases, CHANNELS);
    }
}

static void produce(void *unused)
{
    (void)unused;
    struct message message = {producers_started++, 0};
    uint64_t random = test_seed() * 100 + message.producer;
    weft_case cases[CHANNELS];
    for (int i = 0; i < CHANNELS; i++)
        cases[i] = weft_case_send(channels[i], &message);
    for (; message.number < MESSAGES; message.number++) {
        if (test_random(&random) % 2)
            weft_chan_send(channels[test_random(&random) % CHANNELS], &message);
        else
            while (select_somehow(cases, &random) == WEFT_SELECT_NONE)
                ;
    }
    weft_waitgroup_done(&producers);
}

/* The first few keep to one channel each, with plain receives. */
static void consume(void *unused)
{
    (void)unused;
    int self = consumers_started++, after[CHANNELS][PRODUCERS] = {0};
    uint64_t random = test_seed() * 100 + PRODUCERS + self;
    struct message message;
    weft_case cases[CHANNELS];
    for (int i = 0; i < CHANNELS; i++)
        cases[i] = weft_case_recv(channels[i], &message);
    for (int open = self < 3 ? 1 : CHANNELS; open;) {
        int from = self < 3 ? self : select_somehow(cases, &random);
        if (from == WEFT_SELECT_NONE)
            continue;
        if (!(self < 3 ? weft_chan_recv(channels[self], &message) : cases[from].ok)) {
            cases[from].ch = NULL;
            open--;
            continue;
        }
        arrivals[message.producer][message.number]++;
        out_of_order += message.number < after[from][message.producer];
        after[from][message.producer] = message.number + 1;
    }
    weft_waitgroup_done(&consumers);
}

static void exchange_all(void *unused)
{
    (void)unused;
    uint64_t random = test_seed();
    for (int i = 0; i < CHANNELS; i++)
        channels[i] = weft_chan_make(sizeof(struct message), i % 2 ? test_random(&random) % 9 : 0);
    weft_waitgroup_add(&consumers, CONSUMERS);
    for (int i = 0; i < CONSUMERS; i++)
        must_go(consume, NULL);
    go_and_wait(&producers, PRODUCERS, produce, NULL);
    for (int i = 0; i < CHANNELS; i++)
        weft_chan_close(channels[i]);
    weft_waitgroup_wait(&consumers);
}

START_TEST(every_message_arrives_once_and_in_order)
{
    run_on(0, exchange_all, NULL);
    int wrong = 0;
    for (int p = 0; p < PRODUCERS; p++)
        for (int n = 0; n < MESSAGES; n++)
            wrong += arrivals[p][n] != 1;
    ck_assert_int_eq(wrong, 0);
    ck_assert_int_eq(out_of_order, 0);
}
END_TEST

static void answer(void *reply)
{
    weft_case send = weft_case_send(reply, &(int){1});
    weft_goroutine_id() % 2 ? weft_chan_send(reply, send.elem) : (void)weft_select(&send, 1);
}

static void ask_and_free(void *answers)
{
    for (int i = 0; i < 1000; i++) {
        weft_chan *reply = weft_chan_make(sizeof(int), i % 2);
        must_go(answer, reply);
        if (i % 3 == 0)
            weft_yield();
        int value = 0;
        weft_chan_recv(reply, &value);
        weft_chan_free(reply);
        *(_Atomic int *)answers += value;
    }
    weft_waitgroup_done(&consumers);
}

static void eight_askers(void *answers)
{
    go_and_wait(&consumers, 8, ask_and_free, answers);
}

START_TEST(channel_can_be_freed_as_soon_as_the_answer_is_in)
{
    _Atomic int answers = 0;
    run_on(0, eight_askers, &answers);
    ck_assert_int_eq(answers, 8000);
}
END_TEST

TEST_MAIN(every_message_arrives_once_and_in_order, channel_can_be_freed_as_soon_as_the_answer_is_in)
