#include <errno.h>
#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include "analyzer/cli/command.h"
#include "analyzer/record/capture.h"

static bool open_ring(struct recording *recording, int fd, const struct invocation *call,
                      GError **error)
{
    const char *path = call->operands[0];
    struct stat ring, output;
    if (fd < 0 || fstat(fd, &ring) != 0)
        return fail_errno(error, errno, "read", path);
    if (stat(call->output, &output) == 0 && ring.st_dev == output.st_dev &&
        ring.st_ino == output.st_ino)
        return fail(error, "%s is the ring and would be overwritten; choose another name for -o",
                    call->output);
    if (recording_is_held(fd))
        return fail(error,
                    "the program that writes %s is still running; send it SIGUSR2 for a "
                    "snapshot",
                    path);
    int code = S_ISREG(ring.st_mode) ? recording_open(recording, fd, false) : EPROTO;
    if (code == EPROTO)
        return fail(error,
                    "%s is not a ring of this version of weft; name the .ring file that the "
                    "program left",
                    path);
    if (code == ENODATA)
        return fail(error, "%s is cut short; copy the whole ring again", path);
    if (code)
        return fail_errno(error, code, "read", path);
    recording->header->follower = 0;
    return true;
}

static bool run(struct invocation *call, GError **error)
{
    struct recording recording = {0};
    int fd = open(call->operands[0], O_RDONLY | O_CLOEXEC | O_NONBLOCK);
    bool opened = open_ring(&recording, fd, call, error);
    if (fd >= 0)
        close(fd);
    struct capture capture;
    if (!opened || !capture_open(&capture, call->output, error))
        return false;
    capture.recording = recording;
    bool done = capture_finish(&capture, error);
    capture_close(&capture);
    return done;
}

const struct command recover_command = {
    .name = "recover",
    .purpose = "Make a trace from the ring that a dead program left",
    .operands = "RING",
    .details = "Run it where the program and its libraries are still at the same paths, since the\n"
               "symbols come from them. The ring's file is left as it is.",
    .examples = "  weft recover -o crash.trace app.ring",
    .min_operands = 1,
    .max_operands = 1,
    .flags = NEEDS_OUTPUT,
    .run = run,
};
