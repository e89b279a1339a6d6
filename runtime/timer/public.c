/* The clock, sleep, timers and tickers of <weft/time.h>. */
#include "runtime/chan/chan.h"
#include "runtime/debug/fatal.h"
#include "runtime/debug/sanitizer.h"
#include "runtime/gc/root_word.h"

#include <stdlib.h>

struct weft_timer {
    struct timer timer;
    struct lock lock; /* keeps stops and resets apart */
    weft_chan *ch;    /* holds at most one time; null if there is a function instead */
    void (*fn)(void *);
    void *arg;
    struct root_range root;
};

int64_t weft_now(void)
{
    return os_now();
}

void weft_sleep(int64_t nanoseconds)
{
    if (nanoseconds <= 0)
        return;
    int64_t when = timer_deadline(os_now(), nanoseconds);
    runtime_leave(timer_sleep_until(runtime_enter(), when));
}

static void send_time(struct m *m, struct timer *timer, int64_t now)
{
    chan_offer(m, CONTAINER_OF(timer, weft_timer, timer)->ch, &now);
}

static void start_function(struct m *m, struct timer *due, int64_t now)
{
    weft_timer *timer = CONTAINER_OF(due, weft_timer, timer);
    sanitizer_acquire(timer);
    /* There is nobody to return an error to, and a firing must not be lost. */
    if (sched_spawn(m, timer->fn, timer->arg, 0) != WEFT_OK)
        timer_start(m, due, now + 10 * MILLISECOND);
}

/* Stops the timer, and starts it again unless `nanoseconds` is null. */
static bool restart(weft_timer *timer, const int64_t *nanoseconds)
{
    bool ticker = timer->timer.period;
    if (ticker && nanoseconds && *nanoseconds <= 0)
        fatal("non-positive period for a ticker");
    int64_t when = nanoseconds ? timer_deadline(os_now(), *nanoseconds > 0 ? *nanoseconds : 0) : 0;
    sanitizer_release(timer);
    if (nanoseconds && timer_postpone(&timer->timer, when))
        return true;
    struct m *m = runtime_enter();
    lock_acquire(&timer->lock);
    bool unseen = timer_stop(m, &timer->timer);
    if (timer->ch)
        unseen |= chan_discard(m, timer->ch);
    if (nanoseconds) {
        timer->timer.period = ticker ? *nanoseconds : 0;
        timer_start(m, &timer->timer, when);
    }
    lock_release(&timer->lock);
    runtime_leave(m);
    return unseen;
}

static weft_timer *make_with_channel(int64_t nanoseconds, bool ticker)
{
    weft_timer *timer = calloc(1, sizeof *timer);
    if (!timer || !(timer->ch = chan_make(sizeof(int64_t), 1, false))) {
        free(timer);
        return NULL;
    }
    timer->timer.fire = send_time;
    timer->timer.period = ticker;
    restart(timer, &nanoseconds);
    return timer;
}

weft_timer *weft_timer_make(int64_t nanoseconds)
{
    return make_with_channel(nanoseconds, false);
}

weft_timer *weft_ticker_make(int64_t period)
{
    return make_with_channel(period, true);
}

weft_timer *weft_after(int64_t nanoseconds, void (*fn)(void *), void *arg)
{
    weft_timer *timer = calloc(1, sizeof *timer);
    if (!timer)
        return NULL;
    timer->timer.fire = start_function;
    timer->fn = fn;
    root_word_hold(&timer->root, &timer->arg, arg);
    restart(timer, &nanoseconds);
    return timer;
}

weft_chan *weft_timer_chan(const weft_timer *timer)
{
    return timer->ch;
}

bool weft_timer_stop(weft_timer *timer)
{
    return restart(timer, NULL);
}

bool weft_timer_reset(weft_timer *timer, int64_t nanoseconds)
{
    return restart(timer, &nanoseconds);
}

void weft_timer_free(weft_timer *timer)
{
    if (!timer)
        return;
    restart(timer, NULL);
    if (timer->fn)
        gc_remove_root_range(&timer->root);
    weft_chan_free(timer->ch);
    free(timer);
}
