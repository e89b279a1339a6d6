/* mistakes NAME: makes one of the mistakes that the runtime, a debugger or a sanitizer must show,
 * or one of the things that only look like a deadlock. */
#include <pthread.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>
#include <weft.h>

/* Keeps the function's frame on the stack during the call before it. */
#define STAY() __asm__ volatile("" ::: "memory")
#define NAMED __attribute__((noinline)) static void

static weft_chan *ch;
static weft_mutex mutex;
static weft_waitgroup group;

NAMED send_on_closed(void)
{
    weft_chan_close(ch);
    weft_chan_send(ch, &(int){1});
    STAY();
}

NAMED close_twice(void)
{
    weft_chan_close(ch);
    weft_chan_close(ch);
    STAY();
}

NAMED unlock_unlocked(void)
{
    weft_mutex_unlock(&mutex);
    STAY();
}

NAMED negative_group(void)
{
    weft_waitgroup_done(&group);
    STAY();
}

/* Each frame is wider than a page, so that a narrow guard would be jumped. */
NAMED overflow(void)
{
    static volatile bool deeper = true;
    volatile char frame[20000];
    frame[0] = 1;
    if (deeper)
        overflow();
    frame[1] = frame[0];
}

NAMED null_pointer(void)
{
    static int *volatile nowhere;
    *nowhere = 1; // NOLINT(clang-analyzer-core.NullDereference): the mistake
}

NAMED wait_for_message(void *unused)
{
    (void)unused;
    weft_waitgroup_done(&group);
    weft_chan_recv(ch, NULL);
    STAY();
}

NAMED wait_for_mutex(void *unused)
{
    (void)unused;
    weft_waitgroup_done(&group);
    weft_mutex_lock(&mutex);
    STAY();
}

NAMED start_waiters(void)
{
    weft_mutex_lock(&mutex);
    weft_waitgroup_add(&group, 2);
    weft_go(wait_for_message, NULL);
    weft_go(wait_for_mutex, NULL);
    weft_waitgroup_wait(&group);
    weft_sleep(20 * WEFT_MILLISECOND);
    STAY();
}

NAMED deadlock(void)
{
    weft_new_bytes(1); /* the collector's own goroutines and timers must not hide it */
    start_waiters();
    weft_select(NULL, 0);
    STAY();
}

static atomic_bool spinning;

NAMED spin_for_ever(void *unused)
{
    (void)unused;
    for (;;)
        spinning = true;
}

NAMED quit(void)
{
    start_waiters();
    weft_go(spin_for_ever, NULL);
    while (!spinning)
        weft_sleep(WEFT_MILLISECOND);
    kill(getpid(), SIGQUIT);
    weft_sleep(1000 * WEFT_SECOND);
}

NAMED trap(void)
{
    start_waiters();
    raise(SIGTRAP);
    STAY();
}

/* Longer than the runtime takes to report a deadlock. */
static void send_late(void *unused)
{
    (void)unused;
    usleep(900000);
    weft_chan_send(ch, &(int){1});
}

static void *plain_send_late(void *unused)
{
    send_late(unused);
    return NULL;
}

static void *exit_late(void *unused)
{
    usleep(100000);
    return unused;
}

static void receive_beside(void *(*thread_main)(void *))
{
    pthread_t thread;
    pthread_create(&thread, NULL, thread_main, NULL);
    weft_chan_recv(ch, NULL);
    pthread_join(thread, NULL);
}

NAMED woken_by_thread(void)
{
    receive_beside(plain_send_late);
}

NAMED left_by_thread(void)
{
    receive_beside(exit_late);
}

NAMED woken_by_blocked(void)
{
    weft_go(send_late, NULL);
    weft_chan_recv(ch, NULL);
}

NAMED woken_by_timer(void)
{
    weft_sleep(900 * WEFT_MILLISECOND);
}

NAMED use_in_child(void)
{
    int status = 0;
    if (fork() == 0)
        weft_yield();
    wait(&status);
    exit(WEXITSTATUS(status));
}

static volatile int shared;

NAMED add_racily(void *unused)
{
    (void)unused;
    shared++;
    weft_waitgroup_done(&group);
}

NAMED race(void)
{
    weft_waitgroup_add(&group, 2);
    weft_go(add_racily, NULL);
    weft_go(add_racily, NULL);
    weft_waitgroup_wait(&group);
}

NAMED use_after_free(void)
{
    int *volatile block = calloc(1, sizeof(int));
    free(block);
    weft_yield();
    shared = *block; // NOLINT(clang-analyzer-unix.Malloc): the mistake
}

// clang-format off
#define MISTAKES(X) \
    X(send_on_closed) X(close_twice) X(unlock_unlocked) X(negative_group) \
    X(overflow) X(null_pointer) X(deadlock) X(quit) \
    X(trap) X(woken_by_thread) X(left_by_thread) X(woken_by_blocked) \
    X(woken_by_timer) X(use_in_child) X(race) X(use_after_free)
// clang-format on

NAMED make_mistake(void *name)
{
    ch = weft_chan_make(sizeof(int), 0);
#define MATCH(function)               \
    if (strcmp(name, #function) == 0) \
        function();
    MISTAKES(MATCH)
    STAY();
}

int main(int argc, char **argv)
{
    return argc == 2 && weft_run(make_mistake, argv[1]) == WEFT_OK ? EXIT_SUCCESS : EXIT_FAILURE;
}
