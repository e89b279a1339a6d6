#include "runtime/os/cpu_timer.h"

#include "runtime/os/os.h"
#include "runtime/os/signals.h"

#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/syscall.h>
#include <time.h>

/* Its address, as a signal's value, marks the signal as ours. */
static struct {
    void (*handler)(const ucontext_t *context);
    struct sigaction program_action;
} timers;

static void on_signal(int signal, siginfo_t *info, void *context)
{
    int error = errno;
    if (info->si_code == SI_TIMER && info->si_value.sival_ptr == &timers)
        timers.handler(context);
    else
        signals_forward(&timers.program_action, signal, info, context);
    errno = error;
}

void cpu_timers_init(void (*handler)(const ucontext_t *context))
{
    struct sigaction present;
    sigaction(SIGPROF, NULL, &present);
    if (present.sa_sigaction == on_signal)
        return;
    timers.handler = handler;
    timers.program_action = present;
    struct sigaction action = {.sa_sigaction = on_signal,
                               .sa_flags = SA_SIGINFO | SA_RESTART | SA_ONSTACK};
    sigfillset(&action.sa_mask);
    sigaction(SIGPROF, &action, NULL);
}

/* A signal that stayed pending would end a later sigwait, ppoll or sigsuspend. */
static bool takes_signal(int thread)
{
    static const char field[] = "SigBlk:";
    char path[64], text[4096];
    snprintf(path, sizeof path, "/proc/self/task/%d/status", thread);
    const char *line = os_read_file(path, text, sizeof text) ? strstr(text, field) : NULL;
    return line && !(strtoull(line + strlen(field), NULL, 16) >> (SIGPROF - 1) & 1);
}

static struct timespec timespec_of(int64_t nanoseconds)
{
    return (struct timespec){nanoseconds / SECOND, nanoseconds % SECOND};
}

int cpu_timer_start(int thread, int64_t first, int64_t period)
{
    struct sigevent event = {
        .sigev_notify = SIGEV_THREAD_ID, .sigev_signo = SIGPROF, .sigev_value.sival_ptr = &timers};
    event._sigev_un._tid = thread;
    int timer = -1;
    if (!takes_signal(thread) ||
        OS_CALL(SYS_timer_create, os_thread_clock(thread), &event, &timer) < 0)
        return -1;
    /* One that had expired by the time that it was set would be delivered there and then. */
    struct itimerspec setting = {timespec_of(period), timespec_of(first + 50 * MICROSECOND)};
    OS_CALL(SYS_timer_settime, timer, 0, &setting);
    return timer;
}
