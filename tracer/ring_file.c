#include "tracer/ring_file.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

int ring_file_create(struct ring_file *file, struct recording *recording, const char *path,
                     uint64_t cap)
{
    *file = (struct ring_file){.fd = -1};
    char name[PATH_MAX];
    for (int i = 0; file->fd < 0; i++) {
        if (snprintf(name, sizeof name, i ? "%s.%d" : "%s", path, i) >= (int)sizeof name)
            return ENAMETOOLONG;
        file->fd = open(name, O_RDWR | O_CREAT | O_EXCL | O_CLOEXEC, 0600);
        if (file->fd < 0 && (errno != EEXIST || i == RING_FILE_NAMES - 1))
            return errno;
    }
    file->path = realpath(name, NULL);
    int error = file->path ? recording_create(recording, cap, file->fd) : errno;
    if (error) {
        unlink(name);
        ring_file_close(file, false);
    }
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
