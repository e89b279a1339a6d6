#include "runtime/sched/sched.h"
#include "tests/support/run.h"

enum { TIMERS = 2000 };

static weft_waitgroup group;
static _Atomic int early, count;
static int seen[5];

static void sleep_own_time(void *unused)
{
    (void)unused;
    int64_t length = (int64_t)(weft_goroutine_id() % 50) * 100 * WEFT_MICROSECOND,
            began = weft_now();
    weft_sleep(length);
    early += weft_now() - began < length;
    count++;
    weft_waitgroup_done(&group);
}

static void many_sleepers(void *unused)
{
    (void)unused;
    go_and_wait(&group, 500, sleep_own_time, NULL);
}

START_TEST(sleep_never_returns_early)
{
    run_on(3, many_sleepers, NULL);
    ck_assert_int_eq(count, 500);
    ck_assert_int_eq(early, 0);
}
END_TEST

static struct entry {
    struct timer timer;
    int64_t when;
    bool stopped, fired;
} entries[TIMERS];
static int64_t latest;

static void note_firing(struct m *m, struct timer *timer, int64_t now)
{
    (void)m;
    struct entry *entry = CONTAINER_OF(timer, struct entry, timer);
    early += entry->when < latest || entry->when > now;
    latest = entry->when;
    entry->fired = true;
}

static void fill_and_thin_heap(void *unused)
{
    (void)unused;
    uint64_t random = test_seed();
    struct m *m = runtime_enter();
    for (int i = 0; i < TIMERS; i++) {
        entries[i].timer.fire = note_firing;
        timer_start(m, &entries[i].timer, entries[i].when = (int64_t)(test_random(&random) % 1000));
        struct entry *victim = &entries[test_random(&random) % (i + 1)];
        if (i % 3 == 0) {
            early += timer_stop(m, &victim->timer) == victim->stopped;
            victim->stopped = true;
        }
    }
    while (timers_run(m, &m->p->timers, 1000))
        ;
    runtime_leave(m);
}

START_TEST(heap_fires_in_order_all_that_were_not_stopped)
{
    run_on(1, fill_and_thin_heap, NULL);
    int wrong = 0;
    for (int i = 0; i < TIMERS; i++)
        wrong += entries[i].fired == entries[i].stopped;
    ck_assert_int_eq(wrong, 0);
    ck_assert_int_eq(early, 0);
}
END_TEST

static void reuse_timer(void *unused)
{
    (void)unused;
    weft_timer *timer = weft_timer_make(INT64_MAX);
    weft_chan *ch = weft_timer_chan(timer);
    seen[0] = weft_timer_reset(timer, 0);
    while (!weft_chan_len(ch))
        weft_yield();
    int64_t reset_at = weft_now(), fired_at = 0;
    seen[1] = weft_timer_reset(timer, WEFT_MILLISECOND);
    weft_chan_recv(ch, &fired_at);
    seen[2] = fired_at >= reset_at + WEFT_MILLISECOND;
    seen[3] = weft_timer_stop(timer);
    weft_timer_free(timer);
}

START_TEST(reset_drops_a_time_that_was_not_received)
{
    run_on(2, reuse_timer, NULL);
    ck_assert_mem_eq(seen, ((int[]){true, true, true, false}), 4 * sizeof(int));
}
END_TEST

static void put_off_twice(void *unused)
{
    (void)unused;
    weft_timer *timer = weft_timer_make(WEFT_MILLISECOND);
    weft_timer_reset(timer, 2 * WEFT_MILLISECOND);
    int64_t reset_at = weft_now(), fired_at = 0;
    weft_timer_reset(timer, 8 * WEFT_MILLISECOND);
    weft_chan_recv(weft_timer_chan(timer), &fired_at);
    seen[0] = fired_at >= reset_at + 8 * WEFT_MILLISECOND;
    weft_timer_free(timer);
}

START_TEST(timer_that_is_put_off_fires_only_at_its_new_time)
{
    run_on(1, put_off_twice, NULL);
    ck_assert(seen[0]);
}
END_TEST

static void miss_ticks(void *unused)
{
    (void)unused;
    int64_t began = weft_now(), tick;
    weft_timer *ticker = weft_ticker_make(200 * WEFT_MICROSECOND);
    weft_chan *ch = weft_timer_chan(ticker);
    while (count < 10) {
        weft_chan_recv(ch, &tick);
        early += tick < began + 200 * WEFT_MICROSECOND * ++count;
    }
    weft_sleep(3 * WEFT_MILLISECOND);
    seen[0] = (int)weft_chan_len(ch);
    weft_timer_stop(ticker);
    weft_sleep(WEFT_MILLISECOND);
    seen[1] = (int)weft_chan_len(ch);
    weft_timer_free(ticker);
}

START_TEST(ticker_repeats_and_keeps_at_most_one_tick)
{
    run_on(2, miss_ticks, NULL);
    ck_assert_int_eq(early, 0);
    ck_assert_int_le(seen[0], 1);
    ck_assert_int_eq(seen[1], 0);
}
END_TEST

static void add_and_finish(void *amount)
{
    count += *(int *)amount;
    weft_waitgroup_done(&group);
}

static void start_two_stop_one(void *unused)
{
    (void)unused;
    weft_waitgroup_add(&group, 1);
    weft_timer *stopped = weft_after(1000 * WEFT_SECOND, add_and_finish, &(int){100});
    weft_timer *kept = weft_after(WEFT_MILLISECOND, add_and_finish, &(int){7});
    seen[0] = weft_timer_stop(stopped);
    weft_waitgroup_wait(&group);
    seen[1] = weft_timer_stop(kept);
    weft_timer_free(stopped);
    weft_timer_free(kept);
}

START_TEST(function_runs_unless_stopped)
{
    run_on(2, start_two_stop_one, NULL);
    ck_assert_int_eq(count, 7);
    ck_assert(seen[0] && !seen[1]);
}
END_TEST

TEST_MAIN(timer_that_is_put_off_fires_only_at_its_new_time, sleep_never_returns_early,
          heap_fires_in_order_all_that_were_not_stopped, reset_drops_a_time_that_was_not_received,
          ticker_repeats_and_keeps_at_most_one_tick, function_runs_unless_stopped)
