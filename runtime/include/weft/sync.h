/* The mutex and the wait group. Each is ready for use when zeroed, needs no clean-up, and must not
 * be copied or moved while in use. */
#ifndef WEFT_SYNC_H
#define WEFT_SYNC_H

#include <weft/base.h>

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

#endif
