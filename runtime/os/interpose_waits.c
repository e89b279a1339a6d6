/* The libc calls that SIGURG must not reach.
 *
 * SA_RESTART does not help a sleep, a poll, a wait with a timeout, or a transfer that has begun:
 * they fail with EINTR or return short. Retrying afterwards could not tell our signal from the
 * program's, so each is made as a shielded call, which is never signalled and hands its P on.
 *
 * libc's calls to itself do not come here, so its functions that wait inside are listed too. */
#include "runtime/os/interpose.h"
#include "runtime/sched/sched.h"

#include <linux/futex.h>
#include <sys/syscall.h>

/* Each takes at most seven integers or pointers and returns one, so one signature forwards them
 * all, whatever _FORTIFY_SOURCE and _FILE_OFFSET_BITS make of their declarations. Arguments that
 * were not passed are only copied. */
// clang-format off
#define SHIELDED(X) \
    X(sleep) X(usleep) X(nanosleep) X(clock_nanosleep) X(thrd_sleep) \
    X(pause) X(sigsuspend) X(sigwait) X(sigwaitinfo) X(sigtimedwait) \
    X(poll) X(__poll_chk) X(ppoll) X(__ppoll_chk) X(select) X(pselect) \
    X(epoll_wait) X(epoll_pwait) X(epoll_pwait2) \
    X(sem_wait) X(sem_timedwait) X(sem_clockwait) X(semop) X(semtimedop) X(msgrcv) X(msgsnd) \
    X(mq_receive) X(mq_timedreceive) X(mq_send) X(mq_timedsend) X(aio_suspend) X(aio_suspend64) \
    X(read) X(__read_chk) X(readv) X(pread) X(pread64) X(__pread_chk) X(__pread64_chk) \
    X(preadv) X(preadv64) X(preadv2) X(preadv64v2) \
    X(write) X(writev) X(pwrite) X(pwrite64) X(pwritev) X(pwritev64) X(pwritev2) X(pwritev64v2) \
    X(recv) X(__recv_chk) X(recvfrom) X(__recvfrom_chk) X(recvmsg) X(recvmmsg) \
    X(send) X(sendto) X(sendmsg) X(sendmmsg) X(accept) X(accept4) X(connect) \
    X(sendfile) X(sendfile64) X(splice) X(vmsplice) X(tee) X(copy_file_range) \
    X(fallocate) X(fallocate64) X(posix_fallocate) X(posix_fallocate64) \
    X(fsync) X(fdatasync) X(flock) X(tcdrain) X(getrandom) X(eventfd_read) \
    X(wait) X(waitpid) X(waitid) X(wait3) X(wait4) X(system) X(pclose) \
    X(getaddrinfo) X(getnameinfo) X(gethostbyname) X(gethostbyname2) X(gethostbyname_r) \
    X(gethostbyaddr)
// clang-format on

typedef long any_function(long, long, long, long, long, long, long);

/* On the goroutine's stack, where it keeps a collected buffer alive. */
struct call {
    long args[7];
    any_function *function;
    long result;
};

static void make_call(void *arg)
{
    struct call *call = arg;
    const long *a = call->args;
    call->result = call->function(a[0], a[1], a[2], a[3], a[4], a[5], a[6]);
}

#define DEFINE(name)                                                                   \
    static struct hidden hidden_##name = {#name, NULL};                                \
    INTERPOSER any_function libc_##name __asm__(#name);                                \
    long libc_##name(long a, long b, long c, long d, long e, long f, long g)           \
    {                                                                                  \
        struct call call = {{a, b, c, d, e, f, g}, hidden_address(&hidden_##name), 0}; \
        sched_shielded_call(make_call, &call);                                         \
        return call.result;                                                            \
    }
SHIELDED(DEFINE)

void interpose_waits_init(void)
{
#define FIND(name) hidden_address(&hidden_##name);
    SHIELDED(FIND)
}

static bool may_wait(long number, int futex_operation)
{
    // clang-format off
    static const short numbers[] = {
        SYS_nanosleep, SYS_clock_nanosleep, SYS_pause, SYS_rt_sigsuspend, SYS_rt_sigtimedwait,
        SYS_poll, SYS_ppoll, SYS_select, SYS_pselect6, SYS_epoll_wait, SYS_epoll_pwait,
        SYS_epoll_pwait2, SYS_io_getevents, SYS_io_pgetevents, SYS_io_uring_enter,
        SYS_read, SYS_readv, SYS_write, SYS_writev, SYS_recvfrom, SYS_recvmsg, SYS_recvmmsg,
        SYS_sendto, SYS_sendmsg, SYS_sendmmsg, SYS_accept, SYS_accept4, SYS_connect, SYS_getrandom,
    };
    // clang-format on
    if (number == SYS_futex) {
        int command = futex_operation & FUTEX_CMD_MASK;
        return command == FUTEX_WAIT || command == FUTEX_WAIT_BITSET;
    }
    for (size_t i = 0; i < COUNT_OF(numbers); i++)
        if (number == numbers[i])
            return true;
    return false;
}

INTERPOSER any_function libc_syscall __asm__("syscall");

long libc_syscall(long number, long a, long b, long c, long d, long e, long f)
{
    enum { MAX_ERRNO = 4095 };
    struct call call = {{number, a, b, c, d, e, f}, os_syscall, 0};
    if (may_wait(number, b))
        sched_shielded_call(make_call, &call);
    else
        make_call(&call);
    if (call.result >= 0 || call.result < -MAX_ERRNO)
        return call.result;
    errno = -call.result;
    return -1;
}
