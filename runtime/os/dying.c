#include "runtime/os/dying.h"

#include "runtime/os/os.h"
#include "runtime/os/signals.h"

#include <signal.h>
#include <sys/syscall.h>
#include <time.h>

static void take_over(int signal, void (*handler)(int))
{
    sigaction(signal,
              &(struct sigaction){.sa_handler = handler, .sa_flags = SA_NODEFER | SA_RESTART},
              NULL);
    uint64_t mask = UINT64_C(1) << (signal - 1);
    OS_CALL(SYS_rt_sigprocmask, SIG_UNBLOCK, &mask, NULL, sizeof mask);
}

void dying_start_watchdog(void (*handler)(int signal))
{
    take_over(SIGALRM, handler);
    int timer = signals_timer_for(os_thread_id(), CLOCK_MONOTONIC, SIGALRM, NULL);
    if (timer >= 0)
        OS_CALL(SYS_timer_settime, timer, 0, (&(struct itimerspec){{1, 0}, {1, 0}}));
}

void dying_of(int signal)
{
    take_over(signal, SIG_DFL);
    OS_CALL(SYS_tgkill, OS_CALL(SYS_getpid, 0), os_thread_id(), signal);
}
