/* For tests whose goroutines check many things in a row, and that must know where another one is.
 */
#pragma once

#include "runtime/sched/sched.h"
#include "tests/support/expect.h"
#include "tests/support/run.h"

/* Defines a test whose body is the first goroutine. */
#define GOROUTINE_TEST(name, procs)       \
    static void name##_body(void *);      \
    START_TEST(name)                      \
    {                                     \
        run_on(procs, name##_body, NULL); \
    }                                     \
    END_TEST                              \
    static void name##_body(__attribute__((unused)) void *unused)

/* Returns once exactly `count` of the program's goroutines are parked for `reason`. */
static inline void await_parked(size_t count, enum wait_reason reason)
{
    for (;; weft_sleep(100 * WEFT_MICROSECOND)) {
        size_t parked = 0;
        for (size_t i = 0; i < g_slot_count(); i++) {
            const struct g *g = g_slot(i);
            parked += g->status == G_WAITING && g->wait_reason == reason && !(g->flags & G_SYSTEM);
        }
        if (parked == count)
            return;
    }
}
