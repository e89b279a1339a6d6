/* For ThreadSanitizer: plain variables that only a lock, a context, an errgroup or a descriptor
 * puts in order. With an argument it also writes under a read lock, which is a race. */
#include "tests/support/expect.h"

#include <weft.h>

static weft_rwmutex rwmutex;
static weft_mutex mutex;
static weft_cond cond;
static weft_once once;
static weft_semaphore *semaphore;
static weft_context *root;
static weft_fd in, out;
static bool planted, signaled;
static int by_rwmutex, by_semaphore, by_once, by_cond, by_context, by_pipe, by_group[2];

static void prepare(void *unused)
{
    (void)unused;
    by_once = 1;
}

static weft_error *share_locks(weft_context *context, void *slot)
{
    weft_once_do(&once, prepare, NULL);
    EXPECT(by_once);
    for (int i = 0; i < 100; i++) {
        weft_rwmutex_lock(&rwmutex);
        by_rwmutex++;
        weft_yield();
        weft_rwmutex_unlock(&rwmutex);
        weft_rwmutex_read_lock(&rwmutex);
        EXPECT(by_rwmutex);
        weft_rwmutex_read_unlock(&rwmutex);
    }
    for (int i = 0; i < 100; i++) {
        EXPECT(weft_semaphore_acquire(context, semaphore, 2) == WEFT_OK);
        by_semaphore++;
        weft_yield();
        weft_semaphore_release(semaphore, 2);
    }
    *(int *)slot = 1;
    return NULL;
}

static weft_error *announce(weft_context *context, void *unused)
{
    (void)context, (void)unused;
    by_cond = 1;
    weft_mutex_lock(&mutex);
    signaled = true;
    weft_mutex_unlock(&mutex);
    weft_cond_signal(&cond);
    by_pipe = 1;
    EXPECT(weft_write(NULL, out, "x", 1, NULL) == WEFT_OK);
    by_context = 1;
    weft_context_cancel(root, weft_error_new("over"));
    return NULL;
}

static weft_error *listen_in(weft_context *context, void *child)
{
    (void)context;
    weft_mutex_lock(&mutex);
    while (!signaled)
        weft_cond_wait(&cond, &mutex);
    weft_mutex_unlock(&mutex);
    EXPECT(by_cond);
    EXPECT(weft_read_full(NULL, in, &(char){0}, 1, NULL) == WEFT_OK && by_pipe);
    while (weft_context_status(child) == WEFT_OK)
        weft_yield();
    EXPECT(by_context && weft_error_text(weft_context_cause(child))[0] == 'o');
    weft_context_free(child);
    return NULL;
}

static weft_error *write_under_read_lock(weft_context *context, void *unused)
{
    (void)context, (void)unused;
    weft_rwmutex_read_lock(&rwmutex);
    by_rwmutex++;
    weft_sleep(WEFT_MILLISECOND);
    weft_rwmutex_read_unlock(&rwmutex);
    return NULL;
}

static void run_pair(weft_errgroup_fn *first, void *first_arg, weft_errgroup_fn *second,
                     void *second_arg)
{
    weft_errgroup *group = weft_errgroup_make(NULL, 0);
    EXPECT(group && weft_errgroup_go(group, first, first_arg) == WEFT_OK);
    EXPECT(weft_errgroup_go(group, second, second_arg) == WEFT_OK && !weft_errgroup_wait(group));
    weft_errgroup_free(group);
}

static void run(void *unused)
{
    (void)unused;
    semaphore = weft_semaphore_make(3);
    root = weft_context_make(NULL);
    EXPECT(semaphore && root && weft_pipe(&in, &out) == WEFT_OK);
    run_pair(share_locks, &by_group[0], share_locks, &by_group[1]);
    EXPECT(by_group[0] && by_group[1] && by_rwmutex == 200 && by_semaphore == 200);
    run_pair(announce, NULL, listen_in, weft_context_make(root));
    if (planted)
        run_pair(write_under_read_lock, NULL, write_under_read_lock, NULL);
    weft_context_free(root);
    weft_semaphore_free(semaphore);
}

int main(int argc, char **argv)
{
    (void)argv;
    planted = argc > 1;
    return weft_run(run, NULL) != WEFT_OK;
}
