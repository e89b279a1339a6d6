/* Hands a fuzzer's bytes to code that reads a file. */
#pragma once

#include <sys/mman.h>
#include <unistd.h>

#include "tests/support/exercise.h"

/* The path of a file that holds the bytes until the next call. */
static inline const char *file_of(const uint8_t *data, size_t size)
{
    static char path[32];
    static int fd = -1;
    if (fd >= 0)
        close(fd);
    fd = memfd_create("fuzzed", MFD_CLOEXEC);
    if (fd < 0 || write(fd, data, size) != (ssize_t)size)
        abort();
    g_snprintf(path, sizeof path, "/proc/self/fd/%d", fd);
    return path;
}

/* The length picks the window. */
static inline void exercise_bytes(const uint8_t *data, size_t size)
{
    static const struct window windows[] = {
        {0, INT64_MAX}, {0, INT64_MAX}, {6500, 45000}, {25000, INT64_MAX}, {2000000000, INT64_MAX}};
    exercise_trace(file_of(data, size), windows[size % G_N_ELEMENTS(windows)]);
}
