/* Whatever the other goroutines are stuck in, a ticker goes on. */
#include "tests/support/observe.h"

#include <malloc.h>
#include <unistd.h>

enum { BLOCKED = 100, TICKS = 30 };

static _Atomic int entered, returned;
static int silent_pipe[2];

static void block(void *by_reading)
{
    entered++;
    if (by_reading)
        EXPECT(read(silent_pipe[0], &(char){0}, 1) == 1);
    else
        EXPECT(sleep(1000) == 0);
    returned++;
}

/* Too large for malloc's cache, so most of its time is spent with the one arena locked. */
static void allocate_for_ever(void *unused)
{
    (void)unused;
    for (void *volatile memory;; free(memory))
        memory = malloc(20000);
}

static uint64_t preemptions(void)
{
    return sched.ps[0].preemptions + sched.ps[1].preemptions;
}

GOROUTINE_TEST(a_ticker_outlasts_blocked_calls_and_a_preempted_malloc, 2)
{
    static atomic_bool never;
    mallopt(M_ARENA_MAX, 1);
    EXPECT(pipe(silent_pipe) == 0);
    weft_timer *ticker = weft_ticker_make(10 * WEFT_MILLISECOND);
    for (int i = 0; i < BLOCKED; i++)
        must_go(block, i % 2 ? &entered : NULL);
    must_go(allocate_for_ever, NULL);
    must_go(spin_until_set, &never);
    must_go(spin_until_set, &never);

    while (entered < BLOCKED)
        EXPECT(weft_chan_recv(weft_timer_chan(ticker), NULL));
    uint64_t enough = preemptions() + TICKS;
    for (int ticks = 0; ticks < TICKS || preemptions() < enough; ticks++) {
        EXPECT(weft_chan_recv(weft_timer_chan(ticker), NULL));
        void *volatile memory = malloc(20000);
        free(memory);
    }
    EXPECT(returned == 0);
    weft_timer_free(ticker);
}

TEST_MAIN(a_ticker_outlasts_blocked_calls_and_a_preempted_malloc)
