/* Keeps SIGURG ours. A program that blocks every signal, or resets every handler, would otherwise
 * stop preemption and hang the next pause. */
#include "runtime/debug/sanitizer.h"
#include "runtime/os/interpose.h"
#include "runtime/os/signals.h"
#include "runtime/sched/sched.h"

#include <dlfcn.h>

static struct hidden hidden_sigaction = {"sigaction", NULL}, hidden_signal = {"signal", NULL},
                     hidden_sysv_signal = {"sysv_signal", NULL},
                     hidden_sigprocmask = {"sigprocmask", NULL},
                     hidden_pthread_sigmask = {"pthread_sigmask", NULL};

#define HIDDEN_CALL(name) ((__typeof__(name) *)hidden_address(&hidden_##name))

void interpose_signals_init(void)
{
    hidden_address(&hidden_sigaction);
    hidden_address(&hidden_signal);
    hidden_address(&hidden_sysv_signal);
    hidden_address(&hidden_sigprocmask);
    hidden_address(&hidden_pthread_sigmask);
}

/* ThreadSanitizer holds a signal back until the thread is out of its own code, whose locks the
 * scheduler needs, but only for a handler that it was told of. When it comes ahead of libweft.so in
 * the search order our own calls would pass it by, and the program's reach it first. */
static struct {
    __typeof__(sigaction) *sigaction; /* null unless it is ahead */
    struct sigaction own_action;
} race_detector;

static _Thread_local volatile bool telling_race_detector __attribute__((tls_model("initial-exec")));

void interpose_set_own_action(const struct sigaction *action, struct sigaction *old)
{
    void *first = sanitizer_finds_races() ? dlsym(RTLD_DEFAULT, "sigaction") : NULL;
    race_detector.own_action = *action;
    race_detector.sigaction = first == (void *)sigaction ? NULL : first;
    (race_detector.sigaction ? race_detector.sigaction : sigaction)(SIGURG, action, old);
}

/* It has put the program's action in the place of ours, and passed on one of its own. */
static const struct sigaction *take_back_from_race_detector(struct sigaction *programs)
{
    telling_race_detector = true;
    race_detector.sigaction(SIGURG, &race_detector.own_action, programs);
    telling_race_detector = false;
    return programs;
}

/* The parameters of these functions have reserved names in libc's headers.
 * NOLINTBEGIN(readability-inconsistent-declaration-parameter-name) */

INTERPOSER int sigaction(int number, const struct sigaction *action, struct sigaction *old)
{
    if (number != SIGURG || telling_race_detector || !signals_swap_program_action(NULL, NULL))
        return HIDDEN_CALL(sigaction)(number, action, old);
    struct sigaction programs;
    if (action && race_detector.sigaction)
        action = take_back_from_race_detector(&programs);
    signals_swap_program_action(action, old);
    return 0;
}

static sighandler_t set_handler(__typeof__(signal) *set, int number, sighandler_t handler)
{
    struct sigaction action = {.sa_handler = handler}, old;
    if (number == SIGURG && signals_swap_program_action(&action, &old))
        return old.sa_handler;
    return set(number, handler);
}

INTERPOSER sighandler_t signal(int number, sighandler_t handler)
{
    return set_handler(HIDDEN_CALL(signal), number, handler);
}

/* What a call to `signal` becomes under -std=c11. */
INTERPOSER sighandler_t __sysv_signal(int number, sighandler_t handler)
{
    return set_handler(HIDDEN_CALL(sysv_signal), number, handler);
}

/* It blocks every signal while it delivers one, and must not be overruled. Its mask, unlike one
 * from sigfillset, has the signals that libc keeps for itself. */
static bool is_race_detectors(const sigset_t *mask)
{
    return race_detector.sigaction && sigismember(mask, __SIGRTMIN) == 1;
}

static int set_mask(__typeof__(sigprocmask) *set, int how, const sigset_t *mask, sigset_t *old)
{
    const struct m *m = current_m();
    if (!mask || how == SIG_UNBLOCK || !m || load_relaxed(&m->in_runtime) ||
        load_relaxed(&m->requests) & M_FOREIGN || is_race_detectors(mask))
        return set(how, mask, old);
    sigset_t allowed = *mask;
    sigdelset(&allowed, SIGURG);
    return set(how, &allowed, old);
}

INTERPOSER int sigprocmask(int how, const sigset_t *mask, sigset_t *old)
{
    return set_mask(HIDDEN_CALL(sigprocmask), how, mask, old);
}

INTERPOSER int pthread_sigmask(int how, const sigset_t *mask, sigset_t *old)
{
    return set_mask(HIDDEN_CALL(pthread_sigmask), how, mask, old);
}

/* NOLINTEND(readability-inconsistent-declaration-parameter-name) */
