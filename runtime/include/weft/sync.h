/* Locks and their kin. Each but the semaphore is ready for use when zeroed, needs no clean-up, and
 * must not be copied or moved while in use. */
#ifndef WEFT_SYNC_H
#define WEFT_SYNC_H

#include <weft/context.h>

typedef struct weft_mutex {
    uint32_t state;
} weft_mutex;

/* Parks until the mutex is free. A newcomer may get it ahead of a waiter, until that waiter has
 * waited 1 ms. It is not recursive. */
WEFT_API void weft_mutex_lock(weft_mutex *mutex);
WEFT_API bool weft_mutex_try_lock(weft_mutex *mutex);

/* Any goroutine may unlock. Does not park. Unlocking an unlocked mutex is fatal. */
WEFT_API void weft_mutex_unlock(weft_mutex *mutex);

typedef struct weft_waitgroup {
    uint64_t state;
} weft_waitgroup;

/* Changes the counter, and wakes the waiters if it reaches zero. Does not park. A negative counter
 * is fatal. */
WEFT_API void weft_waitgroup_add(weft_waitgroup *group, int delta);
WEFT_API void weft_waitgroup_done(weft_waitgroup *group);

/* Parks until the counter is zero. The group may be freed as soon as every wait has returned. */
WEFT_API void weft_waitgroup_wait(weft_waitgroup *group);

/* Held by any number of readers or by one writer. A waiting writer holds back new readers, so a
 * reader must not lock it twice; the readers that it held back go ahead of the next writer. */
typedef struct weft_rwmutex {
    uint32_t state;
    weft_mutex writers;
} weft_rwmutex;

/* As for the mutex, except that it may be freed only once every unlock has returned. */
WEFT_API void weft_rwmutex_lock(weft_rwmutex *mutex);
WEFT_API bool weft_rwmutex_try_lock(weft_rwmutex *mutex);
WEFT_API void weft_rwmutex_unlock(weft_rwmutex *mutex);
WEFT_API void weft_rwmutex_read_lock(weft_rwmutex *mutex);
WEFT_API bool weft_rwmutex_try_read_lock(weft_rwmutex *mutex);
WEFT_API void weft_rwmutex_read_unlock(weft_rwmutex *mutex);

typedef struct weft_cond {
    void *waiters[2];
} weft_cond;

/* Unlocks `mutex`, parks until a signal or a broadcast, and locks it again. It never wakes without
 * one, but another goroutine may get the mutex first, so test the condition in a loop. */
WEFT_API void weft_cond_wait(weft_cond *cond, weft_mutex *mutex);

/* The same, but also ends when `context` does, with its status and with no signal used up. */
WEFT_API weft_status weft_cond_wait_context(weft_context *context, weft_cond *cond,
                                            weft_mutex *mutex);

/* Wake the longest waiter, or all of them. Neither parks or needs the mutex. */
WEFT_API void weft_cond_signal(weft_cond *cond);
WEFT_API void weft_cond_broadcast(weft_cond *cond);

typedef struct weft_once {
    uint32_t done;
    weft_mutex mutex;
} weft_once;

/* The first call runs `fn(arg)`, which may park. The others park until that has returned. */
WEFT_API void weft_once_do_slowly(weft_once *once, void (*fn)(void *), void *arg);
static inline void weft_once_do(weft_once *once, void (*fn)(void *), void *arg)
{
    if (!__atomic_load_n(&once->done, __ATOMIC_ACQUIRE))
        weft_once_do_slowly(once, fn, arg);
}

/* Units of something, handed out in the order that they were asked for. */
typedef struct weft_semaphore weft_semaphore;

/* Returns null if memory ran out. `semaphore` may be null, and no call on it may be waiting. */
WEFT_API weft_semaphore *weft_semaphore_make(size_t capacity);
WEFT_API void weft_semaphore_free(weft_semaphore *semaphore);

/* Parks until `weight` units are free and every earlier caller has been served.
 *
 * Takes nothing if it returns the status of `context`, which has ended, or WEFT_INVALID because
 * `weight` is more than the capacity. */
WEFT_API weft_status weft_semaphore_acquire(weft_context *context, weft_semaphore *semaphore,
                                            size_t weight);
WEFT_API bool weft_semaphore_try_acquire(weft_semaphore *semaphore, size_t weight);

/* Does not park. Releasing more than is held is fatal. */
WEFT_API void weft_semaphore_release(weft_semaphore *semaphore, size_t weight);

#endif
