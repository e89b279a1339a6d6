#include "analyzer/record/child.h"

#include <errno.h>
#include <signal.h>
#include <spawn.h>
#include <sys/wait.h>
#include <unistd.h>

#include "analyzer/base/error.h"
#include "tracer/ring_settings.h"

enum { POLL_NS = 20 * 1000 * 1000, SIGNAL_STATUS = 128 };

static _Atomic pid_t child;
static _Atomic bool *child_ended;
static const _Atomic int32_t *traced_pid;
static int child_status;

static void on_child(int signal_number)
{
    (void)signal_number;
    int saved = errno, status;
    if (child && waitpid(child, &status, WNOHANG) == child) {
        child_status = WIFSIGNALED(status) ? SIGNAL_STATUS + WTERMSIG(status) : WEXITSTATUS(status);
        child = 0;
        *child_ended = true;
    }
    errno = saved;
}

/* What the terminal sends, it sends to the program too, except that a hangup goes to the leader of
 * the session alone. */
static void pass_on(int signal_number, siginfo_t *info, void *context)
{
    (void)context;
    int saved = errno;
    pid_t to = signal_number == SNAPSHOT_SIGNAL || !child ? *traced_pid : child;
    bool is_ours_alone =
        info->si_code != SI_KERNEL || (signal_number == SIGHUP && getsid(0) == getpid());
    if (to > 0 && is_ours_alone)
        kill(to, signal_number);
    errno = saved;
}

static void do_nothing(int signal_number)
{
    (void)signal_number;
}

/* A handler, unlike SIG_IGN, is not inherited. What weft was told to ignore stays ignored. */
static void handle(int signal_number, struct sigaction action)
{
    struct sigaction old;
    if (sigaction(signal_number, NULL, &old) == 0 && old.sa_handler != SIG_IGN)
        sigaction(signal_number, &action, NULL);
}

static void handle_signals(void)
{
    static const int passed[] = {SIGHUP, SIGINT, SIGQUIT, SIGTERM, SIGUSR1, SIGUSR2};
    for (size_t i = 0; i < G_N_ELEMENTS(passed); i++)
        handle(passed[i], (struct sigaction){.sa_sigaction = pass_on, .sa_flags = SA_SIGINFO});
    handle(SIGPIPE, (struct sigaction){.sa_handler = do_nothing});
    handle(SIGXFSZ, (struct sigaction){.sa_handler = do_nothing});
    sigaction(SIGCHLD, &(struct sigaction){.sa_handler = on_child, .sa_flags = SA_NOCLDSTOP}, NULL);
}

bool child_start(char **argv, char **environment, _Atomic bool *ended,
                 const _Atomic int32_t *traced, GError **error)
{
    child_ended = ended;
    traced_pid = traced;
    sigset_t all, before;
    sigfillset(&all);
    sigprocmask(SIG_SETMASK, &all, &before);
    handle_signals();

    posix_spawnattr_t attributes;
    posix_spawnattr_init(&attributes);
    posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETSIGMASK);
    posix_spawnattr_setsigmask(&attributes, &before);
    pid_t pid;
    int code = posix_spawnp(&pid, argv[0], NULL, &attributes, argv, environment);
    posix_spawnattr_destroy(&attributes);
    child = code ? 0 : pid;
    sigdelset(&before, SIGCHLD);
    sigprocmask(SIG_SETMASK, &before, NULL);

    if (code == ENOENT && !strchr(argv[0], '/') && g_file_test(argv[0], G_FILE_TEST_EXISTS))
        return fail(error, "cannot run %s: it is not on PATH; write ./%s", argv[0], argv[0]);
    return !code || fail(error, "cannot run %s: %s; check the program's path and permissions",
                         argv[0], g_strerror(code));
}

bool child_poll(int *status)
{
    sigset_t ending, before;
    sigemptyset(&ending);
    sigaddset(&ending, SIGCHLD);
    sigprocmask(SIG_BLOCK, &ending, &before);
    if (child && sigtimedwait(&ending, NULL, &(struct timespec){0, POLL_NS}) == SIGCHLD)
        on_child(SIGCHLD);
    sigprocmask(SIG_SETMASK, &before, NULL);
    *status = child_status;
    return !child;
}
