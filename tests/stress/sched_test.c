/* A random tree of goroutines that yield, sleep, compute, block, lock their threads and change the
 * number of Ps, beside plain threads. Each must run exactly once, and never on two threads. */
#include "tests/support/run.h"

#include <pthread.h>
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>

enum { TASKS = 3000, STEPS = 6, PLAIN_THREADS = 2 };

static struct task {
    _Atomic int runs, inside;
} tasks[TASKS];
static _Atomic int started, overlaps;
static weft_waitgroup group;
static weft_mutex mutex;
static long guarded, procs;
static _Atomic long locks_taken;

static void run_task(void *arg);

static void start_task(uint64_t choice)
{
    int index = started++;
    if (index >= TASKS)
        return;
    if (weft_go_sized(run_task, &tasks[index], choice % 16 ? 256 << 10 : 64 << 10) != WEFT_OK)
        abort();
}

static void compute(int64_t nanoseconds)
{
    for (int64_t end = weft_now() + nanoseconds; weft_now() < end;)
        ;
}

/* Straight to the kernel, so that only sysmon can notice. */
static void block(long nanoseconds)
{
    syscall(SYS_nanosleep, &(struct timespec){0, nanoseconds}, NULL);
}

static void rare_step(uint64_t choice)
{
    switch (choice % 64) {
    case 0:
        compute(choice / 64 % 4 ? WEFT_MILLISECOND : 16 * WEFT_MILLISECOND);
        break;
    case 1:
        block(3 * WEFT_MILLISECOND);
        break;
    case 2:
    case 3:
        weft_maxprocs((int)(choice / 64 % 2 ? procs : 1 + (long)(choice / 128) % (procs + 2)));
        break;
    default:
        if (choice % 2) {
            weft_blocking_begin();
            block(100 * WEFT_MICROSECOND);
            weft_blocking_end();
        } else {
            weft_lock_thread();
            choice / 64 % 2 ? weft_yield() : weft_sleep(10 * WEFT_MICROSECOND);
            weft_unlock_thread();
        }
    }
}

static void step(uint64_t *random)
{
    uint64_t kind = test_random(random) % 100, choice = test_random(random);
    if (kind < 2) {
        rare_step(choice);
    } else if (kind < 50) {
        weft_yield();
    } else if (kind < 65) {
        weft_sleep((int64_t)(choice % 500) * WEFT_MICROSECOND);
    } else if (kind < 80) {
        weft_mutex_lock(&mutex);
        guarded++;
        if (choice % 32 == 0)
            weft_yield();
        weft_mutex_unlock(&mutex);
        locks_taken++;
    } else {
        start_task(choice);
    }
}

static void run_task(void *arg)
{
    struct task *task = arg;
    uint64_t random = test_seed() * TASKS + (uint64_t)(task - tasks);
    task->runs++;
    for (int i = 0; i < STEPS; i++) {
        overlaps += task->inside++ != i;
        step(&random);
    }
    start_task(test_random(&random));
    weft_waitgroup_done(&group);
}

static void *plain_thread(void *arg)
{
    uint64_t random = test_seed() + (uintptr_t)arg;
    for (int i = 0; i < 100; i++)
        step(&random);
    weft_waitgroup_done(&group);
    return NULL;
}

static void grow_tree(void *unused)
{
    (void)unused;
    pthread_t threads[PLAIN_THREADS];
    procs = weft_maxprocs(0);
    weft_waitgroup_add(&group, TASKS + PLAIN_THREADS);
    for (uintptr_t i = 0; i < PLAIN_THREADS; i++)
        if (pthread_create(&threads[i], NULL, plain_thread, (void *)i) != 0)
            abort();
    start_task(1);
    weft_waitgroup_wait(&group);
    for (int i = 0; i < PLAIN_THREADS; i++)
        pthread_join(threads[i], NULL);
}

START_TEST(every_goroutine_runs_once_to_its_end)
{
    run_on(0, grow_tree, NULL);
    int wrong = 0;
    for (int i = 0; i < TASKS; i++)
        wrong += tasks[i].runs != 1 || tasks[i].inside != STEPS;
    ck_assert_int_eq(wrong, 0);
    ck_assert_int_eq(overlaps, 0);
    ck_assert_int_eq(guarded, locks_taken);
}
END_TEST

TEST_MAIN(every_goroutine_runs_once_to_its_end)
