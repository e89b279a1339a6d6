/* The runtime's threads, and what the kernel says about them. */
#include "runtime/os/os.h"

#include "runtime/debug/sanitizer.h"

#include <errno.h>
#include <pthread.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/rseq.h>
#include <sys/syscall.h>
#include <time.h>

/* Goroutines bring their own stacks, so the first is for the scheduler loop. A named thread may
 * call libdw, which needs 150 KiB of what is left once thread-local storage has taken its part. */
enum { THREAD_STACK_BYTES = 512 << 10, HELPER_STACK_BYTES = 4 << 20 };

static _Atomic int own_threads;

struct start {
    const char *name;
    void (*fn)(void *);
    void *arg;
};

static void *thread_main(void *arg)
{
    sanitizer_ignore_begin();
    struct start start = *(struct start *)arg;
    if (start.name)
        OS_CALL(SYS_prctl, PR_SET_NAME, start.name);
    pthread_cleanup_push(free, arg); /* not now: a preempted thread may hold malloc's lock */
    start.fn(start.arg);
    pthread_cleanup_pop(true);
    sanitizer_ignore_end();
    own_threads--;
    return NULL;
}

bool os_thread_start(const char *name, void (*fn)(void *), void *arg)
{
    struct start *start = malloc(sizeof *start);
    if (!start)
        return false;
    *start = (struct start){name, fn, arg};

    sigset_t blocked, before;
    sigfillset(&blocked);
    static const int faults[] = {SIGSEGV, SIGBUS, SIGFPE, SIGILL, SIGTRAP, SIGSYS};
    for (size_t i = 0; i < COUNT_OF(faults); i++)
        sigdelset(&blocked, faults[i]);
    sigdelset(&blocked, SIGPROF); /* so that a CPU profile shows what the runtime costs */

    pthread_attr_t attributes;
    pthread_attr_init(&attributes);
    pthread_attr_setdetachstate(&attributes, PTHREAD_CREATE_DETACHED);
    pthread_attr_setstacksize(&attributes, name ? HELPER_STACK_BYTES : THREAD_STACK_BYTES);
    pthread_t thread;
    pthread_sigmask(SIG_SETMASK, &blocked, &before);
    int error = pthread_create(&thread, &attributes, thread_main, start);
    /* The program's thread-local storage comes out of the stack, and may not fit. */
    if (error == EINVAL && pthread_attr_setstacksize(&attributes, 64 << 20) == 0)
        error = pthread_create(&thread, &attributes, thread_main, start);
    pthread_sigmask(SIG_SETMASK, &before, NULL);
    pthread_attr_destroy(&attributes);
    if (error)
        free(start);
    else
        own_threads++;
    return !error;
}

int os_own_thread_count(void)
{
    return own_threads;
}

const char *os_stat_field(const char *path, int field, char *text, size_t size)
{
    const char *at = os_read_file(path, text, size) ? strrchr(text, ')') : NULL;
    for (int i = 2; at && i < field; i++)
        at = strchr(at + 1, ' ');
    return at ? at + 1 : NULL;
}

int os_process_thread_count(void)
{
    char text[512];
    const char *count = os_stat_field("/proc/self/stat", 20, text, sizeof text);
    return count ? (int)strtol(count, NULL, 10) : -1;
}

int os_thread_id(void)
{
    return OS_CALL(SYS_gettid, 0);
}

int os_thread_clock(int thread)
{
    /* How the kernel numbers a thread's clock; pthread_getcpuclockid would read freed memory if the
     * thread had gone. */
    return (clockid_t)(~(unsigned)thread << 3 | 6);
}

const volatile uint32_t *os_cpu_location(void)
{
    return &((struct rseq *)((char *)__builtin_thread_pointer() + __rseq_offset))->cpu_id;
}

int64_t os_thread_cpu_time(int thread)
{
    struct timespec used = {0};
    if (OS_CALL(SYS_clock_gettime, os_thread_clock(thread), &used) < 0)
        return -1;
    return used.tv_sec * SECOND + used.tv_nsec;
}

const char *os_thread_stat_field(int thread, int field, char *text, size_t size)
{
    char path[64];
    snprintf(path, sizeof path, "/proc/self/task/%d/stat", thread);
    return os_stat_field(path, field, text, size);
}

bool os_thread_is_asleep(int thread)
{
    char text[128];
    const char *state = os_thread_stat_field(thread, 3, text, sizeof text);
    return !state || *state != 'R';
}
