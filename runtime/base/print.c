#include "runtime/base/print.h"

#include "runtime/os/os.h"

#include <errno.h>
#include <poll.h>
#include <stdarg.h>
#include <stdio.h>
#include <sys/syscall.h>
#include <unistd.h>

void print_error(const char *format, ...)
{
    char text[1024];
    va_list arguments;
    va_start(arguments, format);
    int length = vsnprintf(text, sizeof text, format, arguments);
    va_end(arguments);
    if (length >= (int)sizeof text) {
        length = sizeof text;
        text[length - 1] = '\n';
    }
    print_bytes(text, length > 0 ? length : 0);
}

void print_bytes(const char *text, size_t length)
{
    for (size_t done = 0; done < length;) {
        long written = OS_CALL(SYS_write, STDERR_FILENO, text + done, length - done);
        /* It may share its open file with a descriptor that was made non-blocking. */
        if (written == -EAGAIN)
            OS_CALL(SYS_ppoll, (&(struct pollfd){STDERR_FILENO, POLLOUT, 0}), 1, NULL);
        else if (written < 0 && written != -EINTR)
            return;
        done += written < 0 ? 0 : written;
    }
}
