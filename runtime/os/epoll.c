#include "runtime/os/epoll.h"

#include "runtime/os/os.h"

#include <limits.h>
#include <poll.h>
#include <sys/epoll.h>
#include <sys/eventfd.h>
#include <sys/syscall.h>
#include <time.h>

enum { INTERRUPTION = 0 };

static struct {
    int set;
    /* Watched for its level, and reset only by a caller that waits, so that one which only looks
     * cannot swallow an interruption. */
    int bell;
    _Atomic bool rung;
} epoll;

static int add(int descriptor, uint32_t events, uint64_t token)
{
    struct epoll_event event = {.events = events, .data.u64 = token};
    return -OS_CALL(SYS_epoll_ctl, epoll.set, EPOLL_CTL_ADD, descriptor, &event);
}

int epoll_open(void)
{
    if ((epoll.set = OS_CALL(SYS_epoll_create1, EPOLL_CLOEXEC)) < 0)
        return -epoll.set;
    epoll.bell = OS_CALL(SYS_eventfd2, 0, EFD_CLOEXEC | EFD_NONBLOCK);
    int error = epoll.bell < 0 ? -epoll.bell : add(epoll.bell, EPOLLIN, INTERRUPTION);
    if (error && epoll.bell >= 0)
        OS_CALL(SYS_close, epoll.bell);
    if (error)
        OS_CALL(SYS_close, epoll.set);
    return error;
}

int epoll_watch(int descriptor, uint64_t token)
{
    return add(descriptor, EPOLLIN | EPOLLOUT | EPOLLRDHUP | EPOLLET, token);
}

void epoll_forget(int descriptor)
{
    OS_CALL(SYS_epoll_ctl, epoll.set, EPOLL_CTL_DEL, descriptor, &(struct epoll_event){0});
}

void epoll_interrupt(void)
{
    if (!atomic_exchange(&epoll.rung, true))
        OS_CALL(SYS_write, epoll.bell, &(uint64_t){1}, sizeof(uint64_t));
}

static long take_events(struct epoll_event *events, int64_t milliseconds)
{
    return OS_CALL(SYS_epoll_pwait, epoll.set, events, EPOLL_BATCH,
                   milliseconds < INT_MAX ? milliseconds : INT_MAX);
}

/* epoll counts in milliseconds and may run over by up to 0.5%, so it is asked for less and ppoll
 * does the last stretch. epoll_pwait2 would need Linux 5.11, and makes valgrind complain. */
static long await_events(struct epoll_event *events, int64_t deadline)
{
    long count = 0;
    for (int64_t left; count <= 0 && (left = deadline - os_now()) > 0;) {
        struct pollfd set = {.fd = epoll.set, .events = POLLIN};
        if (left >= 2 * MILLISECOND)
            count = take_events(events, (left - left / 128) / MILLISECOND);
        else if (OS_CALL(SYS_ppoll, &set, 1, &(struct timespec){.tv_nsec = left}) > 0)
            count = take_events(events, 0);
    }
    return count;
}

size_t epoll_collect(int64_t deadline, struct readiness reports[EPOLL_BATCH])
{
    struct epoll_event events[EPOLL_BATCH];
    long count = deadline ? await_events(events, deadline) : take_events(events, 0);
    size_t stored = 0;
    for (long i = 0; i < count; i++) {
        /* NOLINTNEXTLINE(clang-analyzer-core.uninitialized.Assign): the kernel filled it in */
        uint32_t what = events[i].events;
        bool ended = what & (EPOLLRDHUP | EPOLLHUP | EPOLLERR);
        if (events[i].data.u64 != INTERRUPTION) {
            reports[stored++] = (struct readiness){events[i].data.u64, ended || what & EPOLLIN,
                                                   ended || what & EPOLLOUT, ended};
        } else if (deadline) {
            OS_CALL(SYS_read, epoll.bell, &(uint64_t){0}, sizeof(uint64_t));
            atomic_store(&epoll.rung, false);
        }
    }
    return stored;
}
