#include "tests/support/observe.h"

#include <string.h>

static weft_rwmutex lock;
static weft_waitgroup group;
static long left, right;
static char order[8];
static _Atomic int turns;

static void read_and_write(void *unused)
{
    (void)unused;
    uint64_t random = test_seed() + weft_goroutine_id();
    for (int i = 0; i < 4000; i++) {
        bool writing = i % 8 == 0;
        (writing ? weft_rwmutex_lock : weft_rwmutex_read_lock)(&lock);
        long before = writing ? left++ : left;
        if (test_random(&random) % 8 == 0)
            weft_yield();
        EXPECT(before == (writing ? right++ : right));
        (writing ? weft_rwmutex_unlock : weft_rwmutex_read_unlock)(&lock);
    }
    weft_waitgroup_done(&group);
}

GOROUTINE_TEST(a_writer_excludes_everyone, 4)
{
    go_and_wait(&group, 12, read_and_write, NULL);
    EXPECT(left == 6000 && right == 6000);
}

GOROUTINE_TEST(readers_share, 1)
{
    EXPECT(weft_rwmutex_try_read_lock(&lock) && weft_rwmutex_try_read_lock(&lock));
    weft_rwmutex_read_unlock(&lock);
    EXPECT(!weft_rwmutex_try_lock(&lock));
    weft_rwmutex_read_unlock(&lock);
    EXPECT(weft_rwmutex_try_lock(&lock));
    EXPECT(!weft_rwmutex_try_read_lock(&lock) && !weft_rwmutex_try_lock(&lock));
}

static void take_turn(void *letter)
{
    bool writing = *(char *)letter == 'w';
    (writing ? weft_rwmutex_lock : weft_rwmutex_read_lock)(&lock);
    order[turns++] = *(char *)letter;
    (writing ? weft_rwmutex_unlock : weft_rwmutex_read_unlock)(&lock);
    weft_waitgroup_done(&group);
}

GOROUTINE_TEST(readers_and_writers_alternate, 2)
{
    weft_waitgroup_add(&group, 4);
    weft_rwmutex_read_lock(&lock);
    must_go(take_turn, "w");
    await_parked(1, WAIT_WRITE_LOCK);
    must_go(take_turn, "w");
    await_parked(1, WAIT_MUTEX);
    must_go(take_turn, "r");
    must_go(take_turn, "r");
    await_parked(2, WAIT_READ_LOCK);
    weft_rwmutex_read_unlock(&lock);
    weft_waitgroup_wait(&group);
    EXPECT(strcmp(order, "wrrw") == 0);
}

TEST_MAIN(a_writer_excludes_everyone, readers_share, readers_and_writers_alternate)
