/* What the runtime knows of each descriptor, and waiting for one to be ready.
 *
 * A weft_fd is the descriptor's number and a generation. The record for a number is never unmapped,
 * so a stale weft_fd or a late report from the poller finds another generation there and goes no
 * further. Each call holds the record while it uses the number, and the number is closed only when
 * the last has let go.
 *
 * Each direction counts the reports that it has had. A call notes the count, tries its system call,
 * and if that would block waits for the count to move, so no report can fall in between. */
#pragma once

#include "runtime/context/wait.h"

#include <weft/net.h>

enum descriptor_kind {
    KIND_TCP,      /* made here, so each read says how much is left */
    KIND_STREAM,   /* any other stream socket */
    KIND_PACKETS,  /* a connection that keeps the bounds of messages */
    KIND_DATAGRAM, /* no connection, and so no end */
    KIND_POLLABLE, /* not a socket */
    KIND_FILE,     /* cannot be polled */
};

struct direction {
    _Atomic uint64_t reports;
    _Atomic int64_t deadline;
    struct wait_queue waits;
};

struct descriptor {
    /* The generation in the high half; below it, whether it is open and how many hold it. */
    alignas(ARCH_CACHE_LINE) _Atomic uint64_t state;
    struct lock lock; /* guards the queues */
    int number;
    struct direction reading, writing;
    _Atomic uint64_t drained_at; /* while reading.reports is this, there is nothing to read */
    _Atomic uint32_t write_turn; /* see io.c */
    _Atomic bool ended;          /* hung up or failed, so no further report can be relied on */
    uint8_t kind;                /* enum descriptor_kind */
    bool owns_path;
    weft_waitgroup released; /* for the closer to wait on */
};

/* Everything here is called outside the runtime. */

/* Starts to watch `number`, which is non-blocking. On failure it is still the caller's. */
weft_status descriptor_open(int number, enum descriptor_kind kind, weft_fd *fd);

/* As descriptor_open, for what a system call has just returned. Closes it on failure. */
weft_status descriptor_open_new(long result, enum descriptor_kind kind, weft_fd *fd);

/* Returns null if `fd` is closed. */
struct descriptor *descriptor_hold(weft_fd fd);
void descriptor_release(struct descriptor *descriptor);

/* Counts a report, and has the calls that wait in `direction` try again. */
void descriptor_notify(struct descriptor *descriptor, struct direction *direction);

/* Parks while direction->reports is `seen`, but not past a reason to give up. May return early. */
void descriptor_await(weft_context *context, struct descriptor *descriptor,
                      struct direction *direction, uint64_t seen);

/* Why a call must give up now, or WEFT_OK. */
weft_status descriptor_check(const weft_context *context, const struct descriptor *descriptor,
                             const struct direction *direction);

/* Calls `attempt` until it returns something other than EAGAIN or EINTR, with waits in between.
 * `seen` is the count of reports just before that attempt. */
typedef weft_status descriptor_attempt(struct descriptor *descriptor, uint64_t seen, void *arg);

ALWAYS_INLINE weft_status descriptor_retry(weft_context *context, struct descriptor *descriptor,
                                           struct direction *direction, descriptor_attempt *attempt,
                                           void *arg)
{
    for (;;) {
        /* First, since a close is made and then counted as a report. */
        uint64_t seen = load_acquire(&direction->reports);
        weft_status status = descriptor_check(context, descriptor, direction);
        if (status == WEFT_OK)
            status = attempt(descriptor, seen, arg);
        if (status == EAGAIN && descriptor->kind != KIND_FILE)
            descriptor_await(context, descriptor, direction, seen);
        else if (status != EINTR)
            return status;
    }
}

/* The same, with `fd` held meanwhile. `way` is WEFT_READ or WEFT_WRITE. */
ALWAYS_INLINE weft_status descriptor_perform(weft_context *context, weft_fd fd, int way,
                                             descriptor_attempt *attempt, void *arg)
{
    struct descriptor *descriptor = descriptor_hold(fd);
    if (!descriptor)
        return WEFT_CLOSED;
    struct direction *direction = way == WEFT_READ ? &descriptor->reading : &descriptor->writing;
    weft_status status = descriptor_retry(context, descriptor, direction, attempt, arg);
    descriptor_release(descriptor);
    return status;
}

/* The status for what os_syscall returned. */
static inline weft_status status_of(long result)
{
    return result < 0 ? (weft_status)-result : WEFT_OK;
}
