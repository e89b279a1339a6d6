#include "runtime/netpoll/descriptor.h"

#include "runtime/os/epoll.h"

#include <fcntl.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <sys/un.h>

enum { GENERATION_SHIFT = 32, OPEN = 1, HOLDER = 2, CHUNK_BITS = 14, CHUNK = 1 << CHUNK_BITS };

static struct {
    struct lock lock;
    bool polling;
    /* Each is mapped when first needed, and its pages are touched only as numbers are used. */
    struct descriptor *_Atomic chunks[1 << (31 - CHUNK_BITS)];
} table;

static struct descriptor *find(uint64_t id)
{
    uint32_t number = id & INT32_MAX;
    struct descriptor *chunk = load_acquire(&table.chunks[number / CHUNK]);
    return chunk ? &chunk[number % CHUNK] : NULL;
}

static bool is_open_as(uint64_t state, uint64_t id)
{
    return state & OPEN && (state ^ id) >> GENERATION_SHIFT == 0;
}

/* Needs the descriptor's lock. */
static void count_report(struct direction *direction, struct g_list *woken)
{
    store_release(&direction->reports, load_relaxed(&direction->reports) + 1);
    wait_grant_all(&direction->waits, woken);
}

static void poll_descriptors(int64_t deadline, struct g_list *ready)
{
    struct readiness reports[EPOLL_BATCH];
    size_t count = epoll_collect(deadline, reports);
    for (const struct readiness *report = reports; report < reports + count; report++) {
        struct descriptor *descriptor = find(report->token);
        lock_acquire(&descriptor->lock);
        if (is_open_as(load_relaxed(&descriptor->state), report->token)) {
            if (report->ended)
                store_relaxed(&descriptor->ended, true);
            if (report->readable)
                count_report(&descriptor->reading, ready);
            if (report->writable)
                count_report(&descriptor->writing, ready);
        }
        lock_release(&descriptor->lock);
    }
}

/* Called inside the runtime. */
static weft_status make_room(int number)
{
    static const struct poller poller = {poll_descriptors, epoll_interrupt};
    if (find(number))
        return WEFT_OK;
    lock_acquire(&table.lock);
    weft_status status = table.polling ? WEFT_OK : epoll_open();
    if (status == WEFT_OK) {
        table.polling = true;
        sched_set_poller(&poller);
        if (!find(number))
            store_release(&table.chunks[number / CHUNK], os_map(CHUNK * sizeof(struct descriptor)));
        status = find(number) ? WEFT_OK : WEFT_NO_MEMORY;
    }
    lock_release(&table.lock);
    return status;
}

/* Called inside the runtime. The lock keeps the poller from a first report until it is open. */
static weft_status begin_generation(int number, enum descriptor_kind kind, weft_fd *fd)
{
    struct descriptor *descriptor = find(number);
    lock_acquire(&descriptor->lock);
    uint64_t state = load_acquire(&descriptor->state);
    uint64_t generation = ((state >> GENERATION_SHIFT) % UINT32_MAX + 1) << GENERATION_SHIFT;
    weft_status status =
        (uint32_t)state ? WEFT_WRONG_STATE : epoll_watch(number, generation | number);
    if (status == WEFT_OK || status == EPERM) {
        descriptor->number = number;
        descriptor->kind = status == EPERM ? KIND_FILE : kind;
        descriptor->owns_path = false;
        store_relaxed(&descriptor->ended, false);
        store_relaxed(&descriptor->drained_at, UINT64_MAX);
        store_relaxed(&descriptor->reading.deadline, NEVER);
        store_relaxed(&descriptor->writing.deadline, NEVER);
        store_release(&descriptor->state, generation | OPEN);
        fd->id = generation | number;
        status = WEFT_OK;
    }
    lock_release(&descriptor->lock);
    return status;
}

weft_status descriptor_open(int number, enum descriptor_kind kind, weft_fd *fd)
{
    struct m *m = runtime_enter();
    weft_status status = make_room(number);
    if (status == WEFT_OK)
        status = begin_generation(number, kind, fd);
    runtime_leave(m);
    return status;
}

weft_status descriptor_open_new(long result, enum descriptor_kind kind, weft_fd *fd)
{
    weft_status status = result < 0 ? status_of(result) : descriptor_open(result, kind, fd);
    if (status != WEFT_OK && result >= 0)
        OS_CALL(SYS_close, result);
    return status;
}

struct descriptor *descriptor_hold(weft_fd fd)
{
    struct descriptor *descriptor = find(fd.id);
    uint64_t state = descriptor ? load_relaxed(&descriptor->state) : 0;
    while (is_open_as(state, fd.id))
        if (atomic_compare_exchange_weak(&descriptor->state, &state, state + HOLDER))
            return descriptor;
    return NULL;
}

void descriptor_release(struct descriptor *descriptor)
{
    if (unlikely((uint32_t)atomic_fetch_sub(&descriptor->state, HOLDER) == HOLDER))
        weft_waitgroup_done(&descriptor->released);
}

void descriptor_notify(struct descriptor *descriptor, struct direction *direction)
{
    struct g_list woken = {0};
    struct m *m = runtime_enter();
    lock_acquire(&descriptor->lock);
    count_report(direction, &woken);
    lock_release(&descriptor->lock);
    sched_ready_list(m, &woken);
    runtime_leave(m);
}

void descriptor_await(weft_context *context, struct descriptor *descriptor,
                      struct direction *direction, uint64_t seen)
{
    struct m *m = runtime_enter();
    lock_acquire(&descriptor->lock);
    if (load_relaxed(&direction->reports) == seen) {
        struct wait wait;
        sched_add_outside_wakers(1);
        wait_join(&wait, &direction->waits, &descriptor->lock);
        wait_park(&m, &wait, context, load_relaxed(&direction->deadline), WAIT_NETWORK);
        sched_add_outside_wakers(-1);
    } else {
        lock_release(&descriptor->lock);
    }
    runtime_leave_parking(m);
}

weft_status descriptor_check(const weft_context *context, const struct descriptor *descriptor,
                             const struct direction *direction)
{
    if (unlikely(!(load_relaxed(&descriptor->state) & OPEN)))
        return WEFT_CLOSED;
    int64_t deadline = load_relaxed(&direction->deadline);
    return deadline != NEVER && deadline <= os_now() ? WEFT_TIMED_OUT : context_status(context);
}

static void remove_path(int number)
{
    struct {
        struct sockaddr_un name;
        char end;
    } bound = {0};
    if (OS_CALL(SYS_getsockname, number, &bound, &(socklen_t){sizeof bound.name}) == 0 &&
        bound.name.sun_path[0])
        OS_CALL(SYS_unlinkat, AT_FDCWD, bound.name.sun_path);
}

/* Replaces the number with the result. It can block, as on a socket that lingers. */
static void close_number(void *number)
{
    *(long *)number = OS_CALL(SYS_close, *(long *)number);
}

weft_status weft_close(weft_fd fd)
{
    struct descriptor *descriptor = descriptor_hold(fd);
    if (!descriptor)
        return WEFT_CLOSED;
    if (!(atomic_fetch_and(&descriptor->state, ~(uint64_t)OPEN) & OPEN)) {
        descriptor_release(descriptor);
        return WEFT_CLOSED;
    }
    weft_waitgroup_add(&descriptor->released, 1);
    descriptor_notify(descriptor, &descriptor->reading);
    descriptor_notify(descriptor, &descriptor->writing);
    descriptor_release(descriptor);
    weft_waitgroup_wait(&descriptor->released);

    long result = descriptor->number;
    if (descriptor->owns_path)
        remove_path(descriptor->number);
    epoll_forget(descriptor->number); /* a duplicate, as in a child, would keep it in the set */
    sched_shielded_call(close_number, &result);
    return result == -EINTR ? WEFT_OK : status_of(result);
}

int weft_fd_number(weft_fd fd)
{
    const struct descriptor *descriptor = find(fd.id);
    return descriptor && is_open_as(load_relaxed(&descriptor->state), fd.id) ? (int)fd.id : -1;
}

/* Only a call that waits must be told, and a report would undo what `drained_at` says. */
static void move_deadline(struct descriptor *descriptor, struct direction *direction, int64_t when,
                          struct g_list *woken)
{
    lock_acquire(&descriptor->lock);
    store_relaxed(&direction->deadline, when);
    wait_grant_all(&direction->waits, woken);
    lock_release(&descriptor->lock);
}

weft_status weft_fd_set_deadline(weft_fd fd, int directions, int64_t when)
{
    if (!directions || directions & ~(WEFT_READ | WEFT_WRITE))
        return WEFT_INVALID;
    struct descriptor *descriptor = descriptor_hold(fd);
    if (!descriptor)
        return WEFT_CLOSED;
    struct g_list woken = {0};
    struct m *m = runtime_enter();
    if (directions & WEFT_READ)
        move_deadline(descriptor, &descriptor->reading, when, &woken);
    if (directions & WEFT_WRITE)
        move_deadline(descriptor, &descriptor->writing, when, &woken);
    sched_ready_list(m, &woken);
    runtime_leave(m);
    descriptor_release(descriptor);
    return WEFT_OK;
}
