#include "tracer/ring_file.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

static int open_free_name(struct ring_file *file, const char *path, char name[PATH_MAX])
{
    for (int i = 0; file->fd < 0; i++) {
        if (snprintf(name, PATH_MAX, i ? "%s.%d" : "%s", path, i) >= PATH_MAX)
            return ENAMETOOLONG;
        file->fd = open(name, O_RDWR | O_CREAT | O_EXCL | O_CLOEXEC, 0600);
        if (file->fd < 0 && (errno != EEXIST || i == RING_FILE_NAMES - 1))
            return errno;
    }
    return 0;
}

int ring_file_create(struct ring_file *file, struct recording *recording, const char *path,
                     uint64_t cap)
{
    /* Allocated before there is a file to leave behind: the CLI ends where malloc fails. */
    *file = (struct ring_file){.fd = -1, .path = calloc(1, PATH_MAX)};
    char name[PATH_MAX];
    int error = file->path ? open_free_name(file, path, name) : ENOMEM;
    if (!error)
        error = realpath(name, file->path) ? recording_create(recording, cap, file->fd) : errno;
    if (error && file->fd >= 0)
        unlink(name);
    if (error)
        ring_file_close(file, false);
    return error;
}

void ring_file_close(struct ring_file *file, bool remove)
{
    if (remove && file->path)
        unlink(file->path);
    if (file->fd >= 0)
        close(file->fd);
    free(file->path);
    *file = (struct ring_file){.fd = -1};
}
