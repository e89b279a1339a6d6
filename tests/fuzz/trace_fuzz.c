/* Any bytes are a trace: plain, compressed or in weft's container. The length picks the window. */
#include <stdio.h>
#include <sys/mman.h>
#include <unistd.h>

#include "tests/support/exercise.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    static const struct window windows[] = {
        {0, INT64_MAX}, {0, INT64_MAX}, {6500, 45000}, {25000, INT64_MAX}, {2000000000, INT64_MAX}};
    int fd = memfd_create("fuzzed", 0);
    g_assert(fd >= 0 && write(fd, data, size) == (ssize_t)size);
    g_autofree char *path = g_strdup_printf("/proc/self/fd/%d", fd);
    exercise_trace(path, windows[size % G_N_ELEMENTS(windows)]);
    close(fd);
    return 0;
}
