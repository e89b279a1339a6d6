#include "runtime/sched/runq.h"
#include "tests/support/test.h"

#include <pthread.h>

enum { ITEMS = 400000, THIEVES = 3 };

static struct runq queue;

/* The queue never looks inside a goroutine, so numbers serve. */
static struct g *item(uintptr_t number)
{
    return (struct g *)number;
}

START_TEST(ring_is_fifo_and_holds_256)
{
    for (uintptr_t i = 1; i <= 256; i++)
        ck_assert(runq_try_put(&queue, item(i)));
    ck_assert(!runq_try_put(&queue, item(257)));
    for (uintptr_t i = 1; i <= 256; i++)
        ck_assert_ptr_eq(runq_take(&queue), item(i));
    ck_assert_ptr_null(runq_take(&queue));
}
END_TEST

START_TEST(thief_takes_the_older_half_rounded_up)
{
    queue.head = queue.tail = UINT32_MAX - 2; /* across the wrap */
    for (uintptr_t i = 1; i <= 7; i++)
        runq_try_put(&queue, item(i));
    struct g *taken[RUNQ_SLOTS / 2];
    ck_assert_uint_eq(runq_take_half(&queue, taken), 4);
    ck_assert_ptr_eq(taken[0], item(1));
    ck_assert_ptr_eq(taken[3], item(4));
    ck_assert_ptr_eq(runq_take(&queue), item(5));
}
END_TEST

static _Atomic unsigned char times_taken[ITEMS + 1];
static atomic_bool all_put;

static void *steal_until_done(void *unused)
{
    (void)unused;
    struct g *taken[RUNQ_SLOTS / 2];
    while (!all_put || runq_length(&queue))
        for (uint32_t count = runq_take_half(&queue, taken); count > 0; count--)
            times_taken[(uintptr_t)taken[count - 1]]++;
    return NULL;
}

START_TEST(each_item_is_taken_once_among_thieves)
{
    pthread_t thieves[THIEVES];
    for (int i = 0; i < THIEVES; i++)
        ck_assert_int_eq(pthread_create(&thieves[i], NULL, steal_until_done, NULL), 0);
    uint64_t random = test_seed();
    for (uintptr_t i = 1; i <= ITEMS; i++) {
        while (!runq_try_put(&queue, item(i)))
            times_taken[(uintptr_t)runq_take(&queue)]++;
        if (test_random(&random) % 3 == 0)
            times_taken[(uintptr_t)runq_take(&queue)]++;
    }
    all_put = true;
    for (int i = 0; i < THIEVES; i++)
        pthread_join(thieves[i], NULL);
    int wrong = 0;
    for (int i = 1; i <= ITEMS; i++)
        wrong += times_taken[i] != 1;
    ck_assert_int_eq(wrong, 0);
}
END_TEST

TEST_MAIN(ring_is_fifo_and_holds_256, thief_takes_the_older_half_rounded_up,
          each_item_is_taken_once_among_thieves)
