/* The clock, sleep, timers and tickers. Times and durations are in nanoseconds. */
#ifndef WEFT_TIME_H
#define WEFT_TIME_H

#include <weft/chan.h>

#define WEFT_MICROSECOND INT64_C(1000)
#define WEFT_MILLISECOND INT64_C(1000000)
#define WEFT_SECOND INT64_C(1000000000)

/* CLOCK_MONOTONIC. */
WEFT_API int64_t weft_now(void);

/* Parks the goroutine for at least `nanoseconds`. Returns at once if that is not positive. */
WEFT_API void weft_sleep(int64_t nanoseconds);

typedef struct weft_timer weft_timer;

/* Each makes a running timer, or returns null if memory ran out. A timer sends the time, an
 * int64_t, on its channel once. A ticker does so every `period`, which must be positive, and drops
 * the ticks that its receiver is too slow for. */
WEFT_API weft_timer *weft_timer_make(int64_t nanoseconds);
WEFT_API weft_timer *weft_ticker_make(int64_t period);

/* Makes a timer with no channel that starts `fn(arg)` as a goroutine. It keeps a collected `arg`
 * alive until it is freed. */
WEFT_API weft_timer *weft_after(int64_t nanoseconds, void (*fn)(void *), void *arg);

/* The timer's channel, to receive from. It lives as long as the timer. */
WEFT_API weft_chan *weft_timer_chan(const weft_timer *timer);

/* Stops the timer; or starts it again, a ticker with a new period. No time from before the call is
 * received after it. Each returns whether it kept a firing from being seen, and does not park. */
WEFT_API bool weft_timer_stop(weft_timer *timer);
WEFT_API bool weft_timer_reset(weft_timer *timer, int64_t nanoseconds);

/* Stops and frees `timer`, which may be null. */
WEFT_API void weft_timer_free(weft_timer *timer);

#endif
