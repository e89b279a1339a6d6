/* Listening, accepting and dialling. */
#include "runtime/netpoll/address.h"
#include "runtime/netpoll/descriptor.h"

#include <limits.h>
#include <netinet/in.h>
#include <netinet/tcp.h>
#include <sys/syscall.h>

enum {
    /* Seconds of silence before TCP asks whether the peer is still there, and between askings. */
    KEEPALIVE = 15,
    /* A Unix listener whose queue is full gives no report when it has room. */
    BACKLOG_RETRY = MILLISECOND,
};
static const int64_t SHORTEST_ATTEMPT = 2 * (int64_t)SECOND;

static void set_option(int number, int level, int option, int value)
{
    OS_CALL(SYS_setsockopt, number, level, option, &value, sizeof value);
}

static enum descriptor_kind kind_for(int family, int type)
{
    if (type == SOCK_STREAM)
        return family == AF_UNIX ? KIND_STREAM : KIND_TCP;
    return type == SOCK_DGRAM ? KIND_DATAGRAM : KIND_PACKETS;
}

/* Connections inherit these options from their listener. */
static long make_socket(int family, int type)
{
    long number = OS_CALL(SYS_socket, family, type | SOCK_NONBLOCK | SOCK_CLOEXEC);
    if (number >= 0 && kind_for(family, type) == KIND_TCP) {
        set_option(number, IPPROTO_TCP, TCP_NODELAY, true);
        set_option(number, IPPROTO_TCP, TCP_INQ, true);
        set_option(number, IPPROTO_TCP, TCP_KEEPIDLE, KEEPALIVE);
        set_option(number, IPPROTO_TCP, TCP_KEEPINTVL, KEEPALIVE);
        set_option(number, SOL_SOCKET, SO_KEEPALIVE, true);
    }
    return number;
}

static weft_status close_on_failure(weft_status status, weft_fd *fd)
{
    if (status != WEFT_OK) {
        weft_close(*fd);
        *fd = (weft_fd){0};
    }
    return status;
}

static weft_status listen_at(const struct endpoints *endpoints, const weft_address *address,
                             weft_fd *fd)
{
    int family = address_family(address);
    weft_status status = descriptor_open_new(make_socket(family, endpoints->type),
                                             kind_for(family, endpoints->type), fd);
    if (status != WEFT_OK)
        return status;
    struct descriptor *descriptor = descriptor_hold(*fd);
    int number = descriptor->number;
    if (descriptor->kind == KIND_TCP) /* so that a restart need not wait out old connections */
        set_option(number, SOL_SOCKET, SO_REUSEADDR, true);
    if (family == AF_INET6)
        set_option(number, IPPROTO_IPV6, IPV6_V6ONLY, !endpoints->either_family);
    status = status_of(OS_CALL(SYS_bind, number, address->storage, address->size));
    descriptor->owns_path = status == WEFT_OK && family == AF_UNIX;
    if (status == WEFT_OK && endpoints->type != SOCK_DGRAM)
        status = status_of(OS_CALL(SYS_listen, number, INT_MAX)); /* cut to the system's limit */
    descriptor_release(descriptor);
    return close_on_failure(status, fd);
}

weft_status weft_listen(const char *network, const char *address, weft_fd *listener)
{
    *listener = (weft_fd){0};
    struct endpoints endpoints;
    weft_status status = address_resolve(NULL, network, address, true, &endpoints);
    if (status != WEFT_OK)
        return status;
    /* IPv6's wildcard serves both families. For a name, more clients can reach its IPv4 address. */
    int preferred = endpoints.no_host ? AF_INET6 : AF_INET;
    status = EAFNOSUPPORT;
    for (int pass = 0; pass < 2; pass++)
        for (size_t i = 0; i < endpoints.count; i++)
            if ((status == EAFNOSUPPORT || status == EADDRNOTAVAIL) &&
                (address_family(&endpoints.addresses[i]) != preferred) == pass)
                status = listen_at(&endpoints, &endpoints.addresses[i], listener);
    return status;
}

/* accept passes on an error that the new connection already has. EOPNOTSUPP can be one too, but
 * also means that this is no listener. */
static bool is_the_clients_failure(weft_status status)
{
    return status == ECONNABORTED || status == EPROTO || status == ENOPROTOOPT ||
           status == ENETDOWN || status == ENETUNREACH || status == ENONET || status == EHOSTDOWN ||
           status == EHOSTUNREACH;
}

static weft_status try_accept(struct descriptor *listener, uint64_t seen, void *connection)
{
    (void)seen;
    long number = OS_CALL(SYS_accept4, listener->number, NULL, NULL, SOCK_NONBLOCK | SOCK_CLOEXEC);
    if (is_the_clients_failure(status_of(number))) /* there may be another */
        return EINTR;
    return descriptor_open_new(number, listener->kind, connection);
}

weft_status weft_accept(weft_context *context, weft_fd listener, weft_fd *connection)
{
    *connection = (weft_fd){0};
    return descriptor_perform(context, listener, WEFT_READ, try_accept, connection);
}

/* Asking again is how a connection under way tells its outcome. */
static weft_status try_connect(struct descriptor *descriptor, uint64_t seen, void *arg)
{
    (void)seen;
    const weft_address *address = arg;
    long result = OS_CALL(SYS_connect, descriptor->number, address->storage, address->size);
    if (result == -EINPROGRESS || result == -EALREADY)
        return EAGAIN;
    return result == -EAGAIN ? EBUSY : result == -EISCONN ? WEFT_OK : status_of(result);
}

/* The kernel can choose the very port that is dialled, if nothing listens there. */
static bool is_connected_to_itself(weft_fd fd, const weft_address *peer)
{
    weft_address local;
    return weft_local_address(fd, &local) == WEFT_OK && local.size == peer->size &&
           memcmp(local.storage, peer->storage, local.size) == 0;
}

static weft_status connect_to(weft_context *context, int type, weft_address *address,
                              int64_t deadline, weft_fd *fd)
{
    weft_status status = context_status(context);
    if (status != WEFT_OK)
        return status;
    int family = address_family(address);
    long number = make_socket(family, type);
    /* TCP starts before it is watched, or it would first report a hang-up. */
    long started = number >= 0 && kind_for(family, type) == KIND_TCP
                       ? OS_CALL(SYS_connect, number, address->storage, address->size)
                       : 0;
    if (started < 0 && started != -EINPROGRESS) {
        OS_CALL(SYS_close, number);
        return status_of(started);
    }
    status = descriptor_open_new(number, kind_for(family, type), fd);
    if (status != WEFT_OK)
        return status;
    weft_fd_set_deadline(*fd, WEFT_WRITE, deadline);
    while ((status = descriptor_perform(context, *fd, WEFT_WRITE, try_connect, address)) == EBUSY)
        weft_context_sleep(context, BACKLOG_RETRY);
    if (status == WEFT_OK && is_connected_to_itself(*fd, address))
        status = ECONNREFUSED;
    weft_fd_set_deadline(*fd, WEFT_WRITE, NEVER);
    return close_on_failure(status, fd);
}

/* When to give up on the first of `count` addresses, so that a silent one leaves time for the rest.
 */
static int64_t attempt_deadline(const weft_context *context, size_t count)
{
    int64_t deadline = weft_context_deadline(context), now = os_now();
    if (count == 1 || deadline == NEVER || deadline <= now)
        return NEVER;
    int64_t share = (deadline - now) / (int64_t)count;
    return now + (share > SHORTEST_ATTEMPT ? share : SHORTEST_ATTEMPT);
}

weft_status weft_dial(weft_context *context, const char *network, const char *address,
                      weft_fd *connection)
{
    *connection = (weft_fd){0};
    struct endpoints endpoints;
    weft_status first = address_resolve(context, network, address, false, &endpoints);
    if (first != WEFT_OK)
        return first;
    for (size_t i = 0; i < endpoints.count; i++) {
        weft_status status = connect_to(context, endpoints.type, &endpoints.addresses[i],
                                        attempt_deadline(context, endpoints.count - i), connection);
        if (status == WEFT_OK || status == context_status(context))
            return status;
        /* That this machine lacks a family says nothing of the host. */
        if (first == WEFT_OK || first == EAFNOSUPPORT || first == EADDRNOTAVAIL)
            first = status;
    }
    return first;
}

static weft_status get_address(weft_fd fd, long call, weft_address *address)
{
    *address = (weft_address){0};
    struct descriptor *descriptor = descriptor_hold(fd);
    if (!descriptor)
        return WEFT_CLOSED;
    uint32_t size = sizeof address->storage;
    weft_status status = status_of(OS_CALL(call, descriptor->number, address->storage, &size));
    address->size = status == WEFT_OK ? size : 0;
    descriptor_release(descriptor);
    return status;
}

weft_status weft_local_address(weft_fd fd, weft_address *address)
{
    return get_address(fd, SYS_getsockname, address);
}

weft_status weft_peer_address(weft_fd fd, weft_address *address)
{
    return get_address(fd, SYS_getpeername, address);
}
