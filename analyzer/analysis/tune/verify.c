#include "analyzer/analysis/tune/verify.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

#include "analyzer/base/error.h"

bool verify_environment(struct stated_settings *stated, GError **error)
{
    const char *gogc = g_getenv("GOGC"), *limit = g_getenv("GOMEMLIMIT");
    *stated =
        (struct stated_settings){gogc && *gogc, limit && *limit, {PACER_DEFAULT_GOGC, PACER_OFF}};
    return (!stated->has_gogc || settings_set("GOGC", gogc, &stated->settings, error)) &&
           (!stated->has_limit || settings_set("GOMEMLIMIT", limit, &stated->settings, error));
}

static char **environment_for(const struct pacer_settings *settings)
{
    char **environment = g_get_environ();
    const char *debug = g_getenv("GODEBUG");
    g_autofree char *with_trace =
        g_strconcat(debug ? debug : "", debug ? "," : "", "gctrace=1", NULL);
    environment = g_environ_setenv(environment, "GODEBUG", with_trace, true);
    if (settings) {
        g_autofree char *gogc = settings_gogc_text(*settings);
        g_autofree char *limit = settings_limit_text(*settings);
        environment = g_environ_setenv(environment, "GOGC", gogc, true);
        environment = g_environ_setenv(environment, "GOMEMLIMIT", limit, true);
    }
    return environment;
}

static bool run_to_end(char **program, char **environment, int log, struct trial *trial,
                       GError **error)
{
    g_autoptr(GError) cause = NULL;
    GPid child;
    int64_t began = g_get_monotonic_time();
    if (!g_spawn_async_with_fds(NULL, program, environment,
                                G_SPAWN_SEARCH_PATH | G_SPAWN_DO_NOT_REAP_CHILD, NULL, NULL, &child,
                                -1, STDERR_FILENO, log, &cause))
        return fail(error, "cannot run %s (%s); check its path and permissions", program[0],
                    cause->message);
    int status;
    struct rusage usage;
    while (wait4(child, &status, 0, &usage) < 0) {
        if (errno != EINTR)
            return fail_errno(error, errno, "wait for", program[0]);
    }
    trial->wall_ns = 1000.0 * (double)(g_get_monotonic_time() - began);
    trial->resident_bytes = 1024.0 * (double)usage.ru_maxrss;
    if (WIFSIGNALED(status))
        return fail(error,
                    "%s was killed (%s); --verify needs a program that ends by itself, in the "
                    "memory at hand",
                    program[0], g_strsignal(WTERMSIG(status)));
    return !WEXITSTATUS(status) ||
           fail(error, "%s exited with status %d; run it by itself to see why", program[0],
                WEXITSTATUS(status));
}

static struct gc_history *read_log(int log)
{
    g_autofree char *path = g_strdup_printf("/proc/self/fd/%d", log);
    g_autoptr(Input) input = input_open(path, (struct input_options){0}, NULL);
    return input ? gc_history_of_log(input, WHOLE_TRACE, NULL) : NULL;
}

bool verify_run(char **program, const struct pacer_settings *settings, struct trial *trial,
                struct gc_history **history, GError **error)
{
    /* It has no name, so nothing is left behind however we end. */
    int log = open(g_get_tmp_dir(), O_TMPFILE | O_RDWR | O_APPEND | O_CLOEXEC, 0600);
    if (log < 0)
        return fail_errno(error, errno, "write in", g_get_tmp_dir());
    g_auto(GStrv) environment = environment_for(settings);
    bool ran = run_to_end(program, environment, log, trial, error);
    *history = ran ? read_log(log) : NULL;
    close(log);
    if (*history) {
        (*history)->name = program[0];
        trial->measured = predictor_measure(*history);
    }
    return ran;
}
