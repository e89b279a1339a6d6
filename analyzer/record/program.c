#include "analyzer/record/program.h"

#include <errno.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#include "analyzer/base/error.h"
#include "analyzer/record/capture.h"
#include "analyzer/record/child.h"
#include "tracer/ring_file.h"
#include "tracer/ring_settings.h"

enum { STRAY_POLL_US = 20 * 1000 };

struct session {
    const struct record_options *options;
    struct ring_settings settings;
    struct capture capture;
    struct ring_file ring; /* with no path if it is only in memory */
};

static bool read_options(struct session *session, GError **error)
{
    const struct record_options *options = session->options;
    char problem[RING_PROBLEM_BYTES];
    if (options->ring && !ring_parse_size(options->ring, &session->settings, problem))
        return fail(error, "--ring %s", problem);
    if (options->triggers && !ring_parse_triggers(options->triggers, &session->settings, problem))
        return fail(error, "--triggers %s", problem);
    if (!session->settings.cap && (options->ring_file || options->triggers || options->snapshots))
        return fail(error, "--ring-file, --triggers and --snapshots are about the ring; add "
                           "--ring SIZE");
    return true;
}

static bool overwrites_program(const char *output, const char *name)
{
    g_autofree char *program = g_find_program_in_path(name);
    struct stat a, b;
    return program && stat(program, &a) == 0 && stat(output, &b) == 0 && a.st_dev == b.st_dev &&
           a.st_ino == b.st_ino;
}

static bool make_ring(struct session *session, GError **error)
{
    const struct trace_file *output = &session->capture.file;
    g_autofree char *path = session->options->ring_file ? g_strdup(session->options->ring_file)
                            : output->temporary
                                ? g_strconcat(output->target, ".ring", NULL)
                                : g_strdup_printf("%s/weft-%d.ring", g_get_tmp_dir(), getpid());
    int code =
        ring_file_create(&session->ring, &session->capture.recording, path, session->settings.cap);
    if (code == EEXIST)
        return fail(error,
                    "earlier crashes have left %s and %d more; use 'weft recover' on them, "
                    "or remove them",
                    path, RING_FILE_NAMES - 1);
    return !code || fail_errno(error, code, "make the ring", path);
}

static bool make_stream(struct session *session, GError **error)
{
    struct recording *recording = &session->capture.recording;
    session->ring.fd = memfd_create("weft", MFD_CLOEXEC);
    int code = session->ring.fd < 0 ? errno : recording_create(recording, 0, session->ring.fd);
    if (code)
        return fail(error,
                    "cannot make room for the recording: %s; raise the limits that ulimit "
                    "shows, or use a small --ring",
                    g_strerror(code));
    recording->header->follower_pid = getpid();
    return true;
}

/* By name and not by descriptor, since a wrapper may close those that it does not know. */
static char **make_environment(const struct session *session)
{
    const struct record_options *options = session->options;
    g_autofree char *in_memory = g_strdup_printf("/proc/%d/fd/%d", getpid(), session->ring.fd);
    const char *recording = session->ring.path ? session->ring.path : in_memory;
    char **environment = g_environ_setenv(g_get_environ(), RECORD_VARIABLE, recording, true);
    if (options->triggers)
        environment = g_environ_setenv(environment, TRIGGERS_VARIABLE, options->triggers, true);
    if (session->settings.cap) {
        bool beside = session->capture.file.temporary && !options->snapshots;
        g_autofree char *folder =
            beside ? g_path_get_dirname(session->capture.file.target)
                   : g_canonicalize_filename(options->snapshots ? options->snapshots : ".", NULL);
        environment =
            g_environ_setenv(environment, SNAPSHOTS_VARIABLE, folder, options->snapshots != NULL);
    }
    return environment;
}

static void follow(struct session *session)
{
    if (!session->settings.cap)
        capture_follow(&session->capture);
}

static bool is_being_written(const struct session *session)
{
    return !session->capture.recording.header->stopped && recording_is_held(session->ring.fd);
}

static int await_end(struct session *session)
{
    int status;
    while (!child_poll(&status))
        follow(session);

    /* A wrapper may end before the program that it started. */
    if (is_being_written(session))
        notice("process %d is still running; recording until it ends",
               session->capture.recording.header->pid);
    while (is_being_written(session)) {
        g_usleep(STRAY_POLL_US);
        follow(session);
    }
    return status;
}

static bool run(struct session *session, char **argv, int *status, GError **error)
{
    struct capture *capture = &session->capture;
    if (!(session->settings.cap ? make_ring(session, error) : make_stream(session, error)))
        return false;
    const struct recording_header *header = capture->recording.header;
    g_auto(GStrv) environment = make_environment(session);
    if (!child_start(argv, environment, &capture->file.impatient, &header->pid, error))
        return false;
    *status = await_end(session);
    if (!header->pid)
        return fail(error,
                    "%s does not appear to use weft, or ended before weft_run; for a Go "
                    "service, record its URL",
                    argv[0]);
    g_autoptr(GError) cause = NULL;
    if (capture_finish(capture, &cause))
        return true;
    if (!session->ring.path || !capture->error)
        return fail(error, "%s", cause->message);
    fail(error, "%s, then run 'weft recover' on %s", cause->message, session->ring.path);
    ring_file_close(&session->ring, false);
    return false;
}

static void rescue_ring(void *state)
{
    const struct session *session = state;
    const struct recording_header *header = session->capture.recording.header;
    if (session->ring.path && header && header->pid)
        fprintf(stderr, "weft: run 'weft recover' on %s\n", session->ring.path);
    else if (session->ring.path)
        unlink(session->ring.path);
}

bool record_program(char **argv, const struct record_options *options, int *status, GError **error)
{
    struct session session = {.options = options, .ring.fd = -1};
    *status = 0;
    if (overwrites_program(options->output, argv[0]))
        return fail(error, "%s is the program and would be overwritten; choose another name for -o",
                    options->output);
    if (!read_options(&session, error) || !capture_open(&session.capture, options->output, error))
        return false;
    on_giving_up(RESCUE_RING, rescue_ring, &session);
    bool done = run(&session, argv, status, error);
    on_giving_up(RESCUE_RING, NULL, NULL);
    ring_file_close(&session.ring, true);
    capture_close(&session.capture);
    if (!done && *status) {
        notice("%s", (*error)->message);
        g_clear_error(error);
    }
    return done || *status;
}
