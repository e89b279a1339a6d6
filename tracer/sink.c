#include "tracer/sink.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <poll.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

enum { POLL_MS = 50 };

#define TEMPORARY_SUFFIX ".partial"

void trace_file_adopt(struct trace_file *file, int fd)
{
    struct stat status;
    *file = (struct trace_file){.fd = fd};
    file->regular = fstat(fd, &status) == 0 && S_ISREG(status.st_mode);
}

/* A named pipe with no reader gives ENXIO, and is tried again at each write. */
static int open_in_place(struct trace_file *file)
{
    file->fd = open(file->target, O_WRONLY | O_CLOEXEC | O_NONBLOCK | O_NOCTTY);
    return file->fd < 0 ? errno : 0;
}

/* The names are made absolute, since the program may change its folder while it is traced. */
static int open_temporary(struct trace_file *file, const char *path, bool exists)
{
    if (exists && access(path, W_OK) != 0)
        return errno;
    char *name;
    if (asprintf(&name, "%s.XXXXXX" TEMPORARY_SUFFIX, file->target) < 0)
        return ENOMEM;
    file->fd = mkostemps(name, sizeof TEMPORARY_SUFFIX - 1, O_CLOEXEC);
    if (file->fd < 0) {
        int error = errno;
        free(name);
        return error;
    }
    file->temporary = name;
    file->regular = true;
    return 0;
}

static char *absolute(const char *path)
{
    char folder[PATH_MAX], *joined;
    if (*path == '/' || !getcwd(folder, sizeof folder))
        return strdup(path);
    return asprintf(&joined, "%s/%s", folder, path) < 0 ? NULL : joined;
}

int trace_file_open(struct trace_file *file, const char *path)
{
    struct stat status;
    bool exists = stat(path, &status) == 0, replaces = exists && S_ISREG(status.st_mode);
    *file = (struct trace_file){.fd = -1, .owned = true};
    if (!*path)
        return ENOENT;
    file->target = replaces ? realpath(path, NULL) : absolute(path);
    if (!file->target)
        return errno;
    int error = exists && !replaces ? open_in_place(file) : open_temporary(file, path, exists);
    if (error == ENXIO && exists && S_ISFIFO(status.st_mode))
        return 0;
    if (error)
        trace_file_close(file);
    return error;
}

static int await_room(struct trace_file *file)
{
    for (int waited = 0; waited < TRACE_FILE_PATIENCE * 1000; waited += file->impatient * POLL_MS) {
        int error = file->fd < 0 && file->owned ? open_in_place(file) : 0;
        if (error && error != ENXIO)
            return error;
        if (poll(&(struct pollfd){file->fd, POLLOUT, 0}, 1, POLL_MS) > 0)
            return 0;
    }
    return ETIMEDOUT;
}

static int write_all(void *state, const void *data, size_t bytes, bool whole)
{
    struct trace_file *file = state;
    for (const char *at = data; bytes;) {
        int error = file->regular ? 0 : await_room(file);
        if (error)
            return error;
        /* A borrowed descriptor may block, but not on as much as poll has promised room for. */
        bool may_block = !file->regular && !file->owned && bytes > PIPE_BUF;
        ssize_t done = write(file->fd, at, may_block ? PIPE_BUF : bytes);
        if (done < 0 && errno != EINTR && errno != EAGAIN)
            return errno;
        if (done > 0) {
            at += done;
            bytes -= done;
            file->written += done;
        }
    }
    if (whole)
        file->whole = file->written;
    return 0;
}

struct sink trace_file_sink(struct trace_file *file, enum trace_format format)
{
    return (struct sink){write_all, file, format};
}

int trace_file_close(struct trace_file *file)
{
    int error = 0;
    if (file->temporary && file->whole < file->written && ftruncate(file->fd, file->whole) != 0)
        error = errno;
    if (file->owned && file->fd >= 0 && close(file->fd) != 0)
        error = errno;
    bool is_valid = file->temporary && file->whole && !error;
    if (is_valid && rename(file->temporary, file->target) != 0) {
        error = errno;
        file->stranded = file->is_only_copy;
    }
    if (file->temporary && (error || !file->whole) && !file->stranded)
        unlink(file->temporary);
    free(file->temporary);
    free(file->target);
    file->temporary = file->target = NULL;
    file->fd = -1;
    return error;
}
