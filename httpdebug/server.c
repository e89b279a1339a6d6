/* Listening. Each connection gets a plain thread, and not a goroutine, because the endpoint is
 * wanted most when goroutines cannot run. */
#include "httpdebug/request.h"

#include <netinet/in.h>
#include <pthread.h>
#include <signal.h>
#include <stdatomic.h>
#include <string.h>
#include <unistd.h>
#include <weft/debug.h>

#define LOOPBACK "127.0.0.1"

enum { MAX_CONNECTIONS = 128, REQUEST_SECONDS = 10 };

static atomic_bool claimed;
static struct MHD_Daemon *_Atomic server;
static atomic_int port;

static enum MHD_Result on_request(void *unused, struct MHD_Connection *connection, const char *path,
                                  const char *method, const char *version, const char *upload,
                                  size_t *upload_bytes, void **request)
{
    (void)unused, (void)version, (void)upload, (void)upload_bytes, (void)request;
    if (strcmp(path, "/debug/pprof/symbol") == 0) /* pprof asks after it has fetched a text form */
        return reply_error(
            connection, MHD_HTTP_NOT_FOUND,
            "Profiles hold their own symbols; give pprof the address without debug=1");
    if (strcmp(method, MHD_HTTP_METHOD_GET) != 0 && strcmp(method, MHD_HTTP_METHOD_HEAD) != 0)
        return reply_error(connection, MHD_HTTP_METHOD_NOT_ALLOWED, "Use GET");
    return route(connection, path);
}

/* Of a name's addresses it takes IPv4's, which is the one that most clients of localhost try. */
static weft_status resolve(const char *address, weft_address *resolved)
{
    char full[320];
    address = address ? address : "6060";
    const char *host = *address == ':' ? LOOPBACK : strchr(address, ':') ? "" : LOOPBACK ":";
    if (!*address || snprintf(full, sizeof full, "%s%s", host, address) >= (int)sizeof full)
        return WEFT_INVALID;
    size_t count;
    weft_status status = weft_resolve(NULL, "tcp4", full, resolved, 1, &count);
    return status == WEFT_OK ? status : weft_resolve(NULL, "tcp", full, resolved, 1, &count);
}

static weft_status open_listener(weft_address *address, int *listener)
{
    struct sockaddr *name = (struct sockaddr *)address->storage;
    int fd = socket(name->sa_family, SOCK_STREAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0);
    if (fd < 0)
        return errno;
    setsockopt(fd, SOL_SOCKET, SO_REUSEADDR, &(int){1}, sizeof(int));
    if (bind(fd, name, address->size) != 0 || listen(fd, SOMAXCONN) != 0 ||
        getsockname(fd, name, &address->size) != 0) {
        int error = errno;
        close(fd);
        return error;
    }
    *listener = fd;
    return WEFT_OK;
}

/* Its threads inherit the mask, so the program's signals never go to them, and neither does the
 * SIGPIPE of a client that has gone. */
static struct MHD_Daemon *start_daemon(int listener)
{
    sigset_t all, before;
    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, &before);
    struct MHD_Daemon *started =
        MHD_start_daemon(MHD_USE_THREAD_PER_CONNECTION | MHD_USE_POLL_INTERNAL_THREAD | MHD_USE_ITC,
                         0, NULL, NULL, on_request, NULL, MHD_OPTION_LISTEN_SOCKET, listener,
                         MHD_OPTION_CONNECTION_LIMIT, (unsigned)MAX_CONNECTIONS,
                         MHD_OPTION_CONNECTION_TIMEOUT, (unsigned)REQUEST_SECONDS, MHD_OPTION_END);
    pthread_sigmask(SIG_SETMASK, &before, NULL);
    return started;
}

static weft_status start(const char *text)
{
    weft_address address;
    int listener = -1;
    weft_status status = resolve(text, &address);
    if (status != WEFT_OK || (status = open_listener(&address, &listener)) != WEFT_OK)
        return status;
    struct MHD_Daemon *started = start_daemon(listener); /* which closes the listener if it fails */
    if (!started)
        return WEFT_NO_THREADS;
    weft_add_bystander_threads(1);
    struct sockaddr_in name; /* IPv6 has its port in the same place */
    memcpy(&name, address.storage, sizeof name);
    port = ntohs(name.sin_port);
    server = started;
    return WEFT_OK;
}

weft_status weft_debug_serve(const char *address)
{
    if (atomic_exchange(&claimed, true))
        return WEFT_WRONG_STATE;
    weft_status status = start(address);
    if (status != WEFT_OK)
        claimed = false;
    return status;
}

int weft_debug_port(void)
{
    return port;
}

void weft_debug_stop(void)
{
    struct MHD_Daemon *stopping = atomic_exchange(&server, NULL);
    if (!stopping)
        return;
    port = 0;
    weft_add_bystander_threads(-1);
    weft_blocking_begin();
    MHD_stop_daemon(stopping);
    weft_blocking_end();
    claimed = false;
}
