#include "runtime/os/cpu_timer.h"

#include "runtime/os/os.h"
#include "runtime/os/signals.h"

#include <errno.h>
#include <stdlib.h>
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
    enum { BLOCKED_FIELD = 32 };
    char text[1024];
    const char *blocked = os_thread_stat_field(thread, BLOCKED_FIELD, text, sizeof text);
    return blocked && !(strtoull(blocked, NULL, 10) >> (SIGPROF - 1) & 1);
}

int cpu_timer_start(int thread, int64_t first, int64_t period)
{
    int timer = takes_signal(thread)
                    ? signals_timer_for(thread, os_thread_clock(thread), SIGPROF, &timers)
                    : -1;
    if (timer < 0)
        return -1;
    /* One that had expired by the time that it was set would be delivered there and then. */
    struct itimerspec setting = {os_timespec(period), os_timespec(first + 50 * MICROSECOND)};
    OS_CALL(SYS_timer_settime, timer, 0, &setting);
    return timer;
}
