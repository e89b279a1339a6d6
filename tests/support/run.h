/* Running a test's goroutines. They record what they saw, and the test asserts once weft_run has
 * returned: Check's assertions take a thread's lock and write to a file. */
#pragma once

#include "tests/support/test.h"

#include <stdatomic.h>
#include <stdlib.h>
#include <weft.h>

/* Runs `main_fn` on `procs` Ps; with 0, on as many as the environment says. */
static inline void run_on(int procs, void (*main_fn)(void *), void *arg)
{
    weft_maxprocs(procs);
    ck_assert_int_eq(weft_run(main_fn, arg), WEFT_OK);
}

static inline void must_go(void (*fn)(void *), void *arg)
{
    if (weft_go(fn, arg) != WEFT_OK)
        abort();
}

/* Starts `count` goroutines that each end with weft_waitgroup_done(group), and waits for them. */
static inline void go_and_wait(weft_waitgroup *group, int count, void (*fn)(void *), void *arg)
{
    weft_waitgroup_add(group, count);
    for (int i = 0; i < count; i++)
        must_go(fn, arg);
    weft_waitgroup_wait(group);
}

/* A loop with no call in it, until the atomic_bool at `stop` is set. */
static inline void spin_until_set(void *stop)
{
    while (!atomic_load((atomic_bool *)stop))
        ;
}
