/* Goroutines. */
#ifndef WEFT_SCHED_H
#define WEFT_SCHED_H

#include <weft/base.h>

/* Starts the runtime, runs `main_fn(arg)` as the first goroutine and returns when it does. Other
 * goroutines never run again. A process may call this once.
 *
 * Returns WEFT_INVALID, after a line on standard error, if GOMAXPROCS, GOGC, GOMEMLIMIT or GODEBUG
 * is malformed; WEFT_WRONG_STATE on a second call; WEFT_NO_MEMORY or WEFT_NO_THREADS. */
WEFT_API weft_status weft_run(void (*main_fn)(void *), void *arg);

/* Starts `fn(arg)` as a goroutine with a 256 KiB stack. Does not park.
 *
 * Returns WEFT_NO_MEMORY or WEFT_NO_STACKS if no stack could be reserved, and WEFT_WRONG_STATE
 * once weft_run has returned; `fn` then never runs. */
WEFT_API weft_status weft_go(void (*fn)(void *), void *arg);

/* As weft_go, with a stack of at least `stack_bytes`. More than 1 GiB is WEFT_INVALID. */
WEFT_API weft_status weft_go_sized(void (*fn)(void *), void *arg, size_t stack_bytes);

/* Parks behind the goroutines that are waiting for this P. */
WEFT_API void weft_yield(void);

/* Lets a pending preemption or pause happen here. Stays on the same thread. Only a long loop under
 * GODEBUG=asyncpreemptoff=1 needs it. */
WEFT_API void weft_safepoint(void);

/* Bracket a call that may block in the kernel, so that other goroutines get the P after about 20 us
 * and not after 2 ms. The goroutine stays on its thread, and errno is kept. Any other weft call
 * ends the bracket early. */
WEFT_API void weft_blocking_begin(void);
WEFT_API void weft_blocking_end(void);

/* Gives the goroutine its thread to itself until as many unlocks have been made. If it ends while
 * locked, the thread ends with it. */
WEFT_API void weft_lock_thread(void);
WEFT_API void weft_unlock_thread(void);

/* The calling goroutine's number, as traces and dumps show it. */
WEFT_API uint64_t weft_goroutine_id(void);

/* How many of the program's goroutines exist. */
WEFT_API size_t weft_goroutine_count(void);

/* How many CPUs the process may run on. */
WEFT_API int weft_cpu_count(void);

/* Sets the number of Ps, if `procs` is positive, in a brief pause; at most 1,024 are used. Returns
 * the number before the call. */
WEFT_API int weft_maxprocs(int procs);

/* Sets the most threads that the runtime may have (10,000 at first), if `threads` is positive.
 * Returns the limit before the call. At the limit, preemptions and hand-offs wait. */
WEFT_API int weft_max_threads(int threads);

/* A deadlock is reported only if no plain thread is left that could end it. This says that `count`
 * more of them, or fewer if it is negative, never wake a goroutine. Add them after they have
 * started, and take them off before they end. */
WEFT_API void weft_add_bystander_threads(int count);

/* A key to a value that each goroutine has for itself, null at first. Define one in static storage
 * as `weft_local key = {destroy};`, where `destroy` is null or is called with each value that is
 * not null when its goroutine ends. A value keeps a collected object alive. */
typedef struct weft_local {
    void (*destroy)(void *value);
} weft_local;

WEFT_API void *weft_local_get(const weft_local *key);

/* Returns WEFT_NO_MEMORY, with nothing changed, if the first value for `key` found no room. */
WEFT_API weft_status weft_local_set(const weft_local *key, void *value);

#endif
