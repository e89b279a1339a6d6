#include "tests/support/observe.h"

enum { CAPACITY = 10 };

static weft_semaphore *semaphore;
static weft_waitgroup group;
static _Atomic size_t held;

static void want_all(void *context)
{
    EXPECT(weft_semaphore_acquire(context, semaphore, CAPACITY) == WEFT_CANCELED);
    weft_waitgroup_done(&group);
}

static void want_one(void *unused)
{
    (void)unused;
    EXPECT(weft_semaphore_acquire(NULL, semaphore, 1) == WEFT_OK);
    weft_waitgroup_done(&group);
}

GOROUTINE_TEST(a_large_request_holds_up_small_ones_until_it_is_canceled, 2)
{
    semaphore = weft_semaphore_make(CAPACITY);
    weft_context *context = weft_context_make(NULL);
    EXPECT(weft_semaphore_acquire(NULL, semaphore, CAPACITY + 1) == WEFT_INVALID);
    EXPECT(weft_semaphore_try_acquire(semaphore, 4));
    weft_waitgroup_add(&group, 2);
    must_go(want_all, context);
    await_parked(1, WAIT_SEMAPHORE);
    EXPECT(!weft_semaphore_try_acquire(semaphore, 1));
    must_go(want_one, NULL);
    await_parked(2, WAIT_SEMAPHORE);
    weft_context_cancel(context, NULL);
    weft_waitgroup_wait(&group);
    EXPECT(weft_semaphore_acquire(context, semaphore, 1) == WEFT_CANCELED);
    EXPECT(!weft_semaphore_try_acquire(semaphore, 6) && weft_semaphore_try_acquire(semaphore, 5));
    weft_context_free(context);
    weft_semaphore_free(semaphore);
}

static void acquire_impatiently(void *unused)
{
    (void)unused;
    uint64_t random = test_seed() + weft_goroutine_id();
    for (int i = 0; i < 2000; i++) {
        size_t weight = test_random(&random) % CAPACITY + 1;
        weft_context *context = weft_context_with_timeout(NULL, test_random(&random) % 20000);
        if (weft_semaphore_acquire(context, semaphore, weight) == WEFT_OK) {
            EXPECT(atomic_fetch_add(&held, weight) + weight <= CAPACITY);
            weft_yield();
            held -= weight;
            weft_semaphore_release(semaphore, weight);
        }
        weft_context_free(context);
    }
    weft_waitgroup_done(&group);
}

GOROUTINE_TEST(timeouts_that_race_with_grants_lose_no_units, 4)
{
    semaphore = weft_semaphore_make(CAPACITY);
    go_and_wait(&group, 16, acquire_impatiently, NULL);
    EXPECT(weft_semaphore_try_acquire(semaphore, CAPACITY));
    weft_semaphore_free(semaphore);
}

TEST_MAIN(a_large_request_holds_up_small_ones_until_it_is_canceled,
          timeouts_that_race_with_grants_lose_no_units)
