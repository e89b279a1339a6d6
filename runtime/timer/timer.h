/* Per-P timers, for the runtime's own use. <weft/time.h> has the public ones. */
#pragma once

#include "runtime/base/lock.h"

struct m;
struct g;

/* The owner fills in the first three fields and zeroes the rest. It must keep calls to timer_start
 * and timer_stop on one timer from overlapping. */
struct timer {
    /* Runs inside the runtime on any M, perhaps with no goroutine (m->g is null), with no lock
     * held. It must not park or pause. It may start and stop timers, its own included. */
    void (*fire)(struct m *m, struct timer *timer, int64_t now);
    int64_t period;  /* if positive, it fires again and again, and skips the ticks it is late for */
    bool background; /* the runtime's own: it does not keep a deadlock from being reported */

    _Atomic bool pending;
    _Atomic int64_t when;
    uint32_t index;
    struct timers *_Atomic owner; /* where it was last started */
    struct m *_Atomic fired_by;   /* its callback is under way while that M is `firing` it */
};

struct timers {
    _Atomic int64_t next; /* never later than the first deadline; NEVER if there is none */
    struct lock lock;
    uint32_t count, capacity, background;
    struct timer_entry *heap;
    bool running; /* some M is firing them */
};

/* Sets a timer that is not pending to fire at `when`, on this M's P. */
void timer_start(struct m *m, struct timer *timer, int64_t when);

/* Returns whether it was pending. Unless this is its own callback, that callback has returned and
 * the timer may be freed; so hold no lock that the callback takes. */
bool timer_stop(struct m *m, struct timer *timer);

/* Puts a pending one-shot timer off to `when`, far more cheaply than stopping and starting it.
 * Returns false, with nothing changed, if it is not pending or `when`, which is before NEVER, is
 * sooner. Any thread may call it at any time, inside the runtime or not. */
bool timer_postpone(struct timer *timer, int64_t when);

/* Parks the goroutine until `when`. May pause. */
struct m *timer_sleep_until(struct m *m, int64_t when);

/* `now` + `nanoseconds`, or NEVER - 1 if that is sooner. */
int64_t timer_deadline(int64_t now, int64_t nanoseconds);

/* For the scheduler. timers_run fires what is due, on the caller's P, and says if anything was. */
bool timers_run(struct m *m, struct timers *timers, int64_t now);
void timers_adopt(struct timers *timers, struct timers *from);
bool timers_could_wake_program(struct timers *timers);
