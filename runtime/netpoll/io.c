/* Reading and writing. The system calls cannot block, so they are made directly, outside the
 * runtime and with the P in hand. */
#include "runtime/netpoll/descriptor.h"

#include <fcntl.h>
#include <netinet/in.h>
#include <netinet/tcp.h>
#include <poll.h>
#include <signal.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <unistd.h>

/* A system call empties the processor's stack of return addresses, so each frame above one costs a
 * misprediction. The commonest calls have only their own. */
#define FLATTENED __attribute__((flatten))

/* For ThreadSanitizer, every write comes before the reads that follow it. */
static char exchanges;

struct transfer {
    char *bytes;
    size_t size, done;
    weft_address *peer;
    bool has_turn;
};

static enum descriptor_kind kind_of(int number)
{
    int type = 0;
    if (OS_CALL(SYS_getsockopt, number, SOL_SOCKET, SO_TYPE, &type, &(socklen_t){sizeof type}) < 0)
        return KIND_POLLABLE;
    return type == SOCK_STREAM      ? KIND_STREAM
           : type == SOCK_SEQPACKET ? KIND_PACKETS
                                    : KIND_DATAGRAM;
}

weft_status weft_fd_adopt(int number, weft_fd *fd)
{
    *fd = (weft_fd){0};
    long flags = OS_CALL(SYS_fcntl, number, F_GETFL);
    weft_status status =
        flags < 0 ? status_of(flags) : descriptor_open(number, kind_of(number), fd);
    if (status == WEFT_OK)
        OS_CALL(SYS_fcntl, number, F_SETFL, flags | O_NONBLOCK);
    return status;
}

weft_status weft_pipe(weft_fd *read_end, weft_fd *write_end)
{
    *read_end = *write_end = (weft_fd){0};
    int ends[2] = {-1, -1};
    weft_status status = status_of(OS_CALL(SYS_pipe2, ends, O_CLOEXEC | O_NONBLOCK));
    if (status != WEFT_OK)
        return status;
    if ((status = descriptor_open_new(ends[0], KIND_POLLABLE, read_end)) != WEFT_OK)
        OS_CALL(SYS_close, ends[1]);
    else if ((status = descriptor_open_new(ends[1], KIND_POLLABLE, write_end)) != WEFT_OK)
        weft_close(*read_end);
    return status;
}

static weft_status try_poll(struct descriptor *descriptor, uint64_t seen, void *events)
{
    (void)seen;
    struct pollfd one = {.fd = descriptor->number, .events = *(short *)events};
    long ready = OS_CALL(SYS_ppoll, &one, 1, &(struct timespec){0});
    return ready ? status_of(ready) : EAGAIN;
}

weft_status weft_fd_wait(weft_context *context, weft_fd fd, int direction)
{
    if (direction != WEFT_READ && direction != WEFT_WRITE)
        return WEFT_INVALID;
    return descriptor_perform(context, fd, direction, try_poll,
                              &(short){direction == WEFT_READ ? POLLIN : POLLOUT});
}

/* What a call to libc returned, in the kernel's form. */
static long from_libc(long result)
{
    return result < 0 ? -errno : result;
}

/* In a conversation, the read after each reply would nearly always fail. TCP says with each read
 * how much is left, so once that is nothing the next one waits for a report first. */
static long receive_tcp(struct descriptor *descriptor, uint64_t seen, struct iovec *space)
{
    if (seen == load_relaxed(&descriptor->drained_at) && !load_relaxed(&descriptor->ended))
        return -EAGAIN;
    alignas(struct cmsghdr) char control[CMSG_SPACE(sizeof(int))] = {0};
    struct msghdr message = {.msg_iov = space,
                             .msg_iovlen = 1,
                             .msg_control = control,
                             .msg_controllen = sizeof control};
    long count = arch_syscall(SYS_recvmsg, descriptor->number, (long)&message, 0, 0, 0, 0);
    const struct cmsghdr *note = count > 0 ? CMSG_FIRSTHDR(&message) : NULL;
    if (note && note->cmsg_level == IPPROTO_TCP && note->cmsg_type == TCP_CM_INQ &&
        memcmp(CMSG_DATA(note), &(int){0}, sizeof(int)) == 0)
        store_relaxed(&descriptor->drained_at, seen);
    return count;
}

/* Returns the whole length of a datagram, even one that did not fit. */
static long receive(struct descriptor *descriptor, uint64_t seen, struct transfer *transfer)
{
    struct iovec space = {transfer->bytes + transfer->done, transfer->size - transfer->done};
    weft_address *from = transfer->peer;
    switch (descriptor->kind) {
    case KIND_FILE:
        return from_libc(read(descriptor->number, space.iov_base, space.iov_len));
    case KIND_POLLABLE:
        return OS_CALL(SYS_read, descriptor->number, space.iov_base, space.iov_len);
    case KIND_TCP:
        return receive_tcp(descriptor, seen, &space);
    default:
        if (from)
            from->size = sizeof from->storage;
        return OS_CALL(SYS_recvfrom, descriptor->number, space.iov_base, space.iov_len,
                       descriptor->kind == KIND_STREAM ? 0 : MSG_TRUNC, from ? from->storage : NULL,
                       from ? &from->size : NULL);
    }
}

static weft_status try_read(struct descriptor *descriptor, uint64_t seen, void *arg)
{
    struct transfer *transfer = arg;
    size_t room = transfer->size - transfer->done;
    bool has_end = descriptor->kind != KIND_DATAGRAM;
    if (!room && has_end)
        return WEFT_OK;
    long count = receive(descriptor, seen, transfer);
    if (count <= 0)
        return count == 0 && has_end ? WEFT_EOF : status_of(count);
    sanitizer_acquire(&exchanges);
    transfer->done += (size_t)count < room ? (size_t)count : room;
    return (size_t)count <= room ? WEFT_OK : EMSGSIZE;
}

FLATTENED weft_status weft_read_from(weft_context *context, weft_fd fd, void *buffer, size_t size,
                                     size_t *count, weft_address *from)
{
    if (from)
        *from = (weft_address){0};
    struct transfer transfer = {.bytes = buffer, .size = size, .peer = from};
    weft_status status = descriptor_perform(context, fd, WEFT_READ, try_read, &transfer);
    *count = transfer.done;
    return status;
}

weft_status weft_read(weft_context *context, weft_fd fd, void *buffer, size_t size, size_t *count)
{
    return weft_read_from(context, fd, buffer, size, count, NULL);
}

FLATTENED weft_status weft_read_full(weft_context *context, weft_fd fd, void *buffer, size_t size,
                                     size_t *count)
{
    struct transfer transfer = {.bytes = buffer, .size = size};
    weft_status status = WEFT_OK;
    while (status == WEFT_OK && transfer.done < size)
        status = descriptor_perform(context, fd, WEFT_READ, try_read, &transfer);
    if (count)
        *count = transfer.done;
    return status;
}

/* A pipe has no MSG_NOSIGNAL, and how SIGPIPE is handled is the program's business. So this thread
 * blocks it for the call, and takes back the one that the call raised. */
static long write_quietly(int number, const void *data, size_t size)
{
    uint64_t sigpipe = 1 << (SIGPIPE - 1), before = 0;
    OS_CALL(SYS_rt_sigprocmask, SIG_BLOCK, &sigpipe, &before, sizeof sigpipe);
    long count = OS_CALL(SYS_write, number, data, size);
    if (count == -EPIPE || (count >= 0 && (size_t)count < size))
        OS_CALL(SYS_rt_sigtimedwait, &sigpipe, NULL, &(struct timespec){0}, sizeof sigpipe);
    if (!(before & sigpipe))
        OS_CALL(SYS_rt_sigprocmask, SIG_UNBLOCK, &sigpipe, NULL, sizeof sigpipe);
    return count;
}

static long transmit(const struct descriptor *descriptor, const struct transfer *transfer)
{
    const char *data = transfer->bytes + transfer->done;
    size_t size = transfer->size - transfer->done;
    const weft_address *to = transfer->peer;
    if (descriptor->kind == KIND_FILE)
        return from_libc(write(descriptor->number, data, size));
    if (descriptor->kind == KIND_POLLABLE)
        return write_quietly(descriptor->number, data, size);
    return arch_syscall(SYS_sendto, descriptor->number, (long)data, (long)size, MSG_NOSIGNAL,
                        to ? (long)to->storage : 0, to ? to->size : 0);
}

/* Writers take turns. One that must wait does so as it would for room, and so gives up as promptly,
 * which it could not in a mutex. */
enum { TURN_TAKEN = 1, TURN_WANTED = 2 };

static bool take_turn(struct descriptor *descriptor)
{
    uint32_t turn = load_relaxed(&descriptor->write_turn);
    while (!atomic_compare_exchange_weak(&descriptor->write_turn, &turn,
                                         turn ? turn | TURN_WANTED : TURN_TAKEN))
        ;
    return !turn;
}

static weft_status try_write(struct descriptor *descriptor, uint64_t seen, void *arg)
{
    (void)seen;
    struct transfer *transfer = arg;
    if (!transfer->has_turn && !(transfer->has_turn = take_turn(descriptor)))
        return EAGAIN;
    long count = transmit(descriptor, transfer);
    if (count < 0)
        return status_of(count);
    transfer->done += count;
    return transfer->done == transfer->size ? WEFT_OK : count ? EINTR : EIO;
}

ALWAYS_INLINE weft_status write_all(weft_context *context, weft_fd fd, struct transfer *transfer)
{
    struct descriptor *descriptor = descriptor_hold(fd);
    if (!descriptor)
        return WEFT_CLOSED;
    sanitizer_release(&exchanges);
    /* A file's writers have no reports to wait for, and its blocking writes are not cut short. */
    bool shares_turns = descriptor->kind != KIND_FILE;
    transfer->has_turn = !shares_turns;
    weft_status status =
        descriptor_retry(context, descriptor, &descriptor->writing, try_write, transfer);
    bool wanted = shares_turns && transfer->has_turn &&
                  atomic_exchange(&descriptor->write_turn, 0) & TURN_WANTED;
    if (wanted)
        descriptor_notify(descriptor, &descriptor->writing);
    descriptor_release(descriptor);
    if (wanted) /* or a caller that writes in a loop would take every turn */
        weft_yield();
    return status;
}

FLATTENED weft_status weft_write(weft_context *context, weft_fd fd, const void *data, size_t size,
                                 size_t *count)
{
    struct transfer transfer = {.bytes = (char *)data, .size = size};
    weft_status status = write_all(context, fd, &transfer);
    if (count)
        *count = transfer.done;
    return status;
}

weft_status weft_write_to(weft_context *context, weft_fd fd, const void *data, size_t size,
                          const weft_address *to)
{
    return write_all(
        context, fd,
        &(struct transfer){.bytes = (char *)data, .size = size, .peer = (weft_address *)to});
}
