/* Constant preemption and collection, for programs that check that ordinary C is unharmed. It uses
 * only the public API, so that they build with any compiler against either library. */
#pragma once

#include "tests/support/expect.h"

#include <stdatomic.h>
#include <weft.h>

static struct {
    _Atomic unsigned beats, cycles;
    atomic_bool stop;
    weft_waitgroup running;
} pressure;

/* Its timer is nearly always due, which cuts every time slice short. */
static inline void keep_beating(void *unused)
{
    (void)unused;
    for (; !pressure.stop; pressure.beats++)
        weft_sleep(100 * WEFT_MICROSECOND);
    weft_waitgroup_done(&pressure.running);
}

static inline void keep_collecting(void *unused)
{
    (void)unused;
    for (; !pressure.stop; pressure.cycles++)
        weft_gc();
    weft_waitgroup_done(&pressure.running);
}

static inline void keep_spinning(void *unused)
{
    (void)unused;
    while (!pressure.stop)
        ;
    weft_waitgroup_done(&pressure.running);
}

static inline void pressure_begin(int spinners)
{
    pressure.stop = false;
    weft_waitgroup_add(&pressure.running, 2 + spinners);
    EXPECT(weft_go(keep_beating, NULL) == WEFT_OK && weft_go(keep_collecting, NULL) == WEFT_OK);
    while (spinners--)
        EXPECT(weft_go(keep_spinning, NULL) == WEFT_OK);
}

static inline void pressure_end(void)
{
    pressure.stop = true;
    weft_waitgroup_wait(&pressure.running);
}

typedef void check_fn(void);

struct trial {
    check_fn *check;
    unsigned until_cycle;
};

static inline weft_error *repeat_check(weft_context *context, void *arg)
{
    (void)context;
    const struct trial *trial = arg;
    do
        trial->check();
    while (pressure.cycles < trial->until_cycle);
    return NULL;
}

/* Runs `copies` of each check at once, again and again until `cycles` more collections are over. */
static inline void run_checks(check_fn *const *checks, size_t count, int copies, unsigned cycles)
{
    struct trial trials[count];
    weft_errgroup *group = weft_errgroup_make(NULL, 0);
    EXPECT(group);
    for (size_t i = 0; i < count; i++) {
        trials[i] = (struct trial){checks[i], pressure.cycles + cycles};
        for (int copy = 0; copy < copies; copy++)
            EXPECT(weft_errgroup_go(group, repeat_check, &trials[i]) == WEFT_OK);
    }
    weft_errgroup_free(group);
}

#define RUN_CHECKS(checks, copies, cycles) \
    run_checks(checks, sizeof(checks) / sizeof *(checks), copies, cycles)
