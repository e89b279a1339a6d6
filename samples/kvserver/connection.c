#include "connection.h"

#include "commands.h"

#include <poll.h>
#include <stdlib.h>
#include <sys/socket.h>

enum { SMALLEST_READ = 2 << 10, LARGEST_BATCH = 64 << 10 };
static const int64_t linger = 100 * WEFT_MILLISECOND;

struct connection {
    struct server *server;
    weft_fd fd;
    struct buffer in, words, out;
    bool had_last_look;
};

static bool has_input(weft_fd fd)
{
    return poll(&(struct pollfd){.fd = weft_fd_number(fd), .events = POLLIN}, 1, 0) > 0;
}

/* A request is in flight from its first byte, even one that was still in the kernel when the server
 * stopped accepting. */
static bool receive(struct connection *c)
{
    if (!buffer_reserve(&c->in, SMALLEST_READ))
        return false;
    char *space = c->in.bytes + c->in.length;
    size_t room = c->in.capacity - c->in.length, count;
    weft_context *context = c->in.length ? c->server->finishing : c->server->accepting;
    weft_status status = weft_read(context, c->fd, space, room, &count);
    if (status == WEFT_CANCELED && !c->had_last_look && has_input(c->fd)) {
        c->had_last_look = true;
        status = weft_read(c->server->finishing, c->fd, space, room, &count);
    }
    c->in.length += count;
    return status == WEFT_OK;
}

static bool send_replies(struct connection *c)
{
    bool sent =
        !c->out.broken && (!c->out.length || weft_write(c->server->finishing, c->fd, c->out.bytes,
                                                        c->out.length, NULL) == WEFT_OK);
    buffer_consume(&c->out, c->out.length);
    return sent;
}

/* Answers every whole request in the buffer, with as few writes as it can. */
static bool answer(struct connection *c)
{
    const char *fault = NULL;
    bool open = true;
    size_t done = 0;
    for (size_t length; open; done += length) {
        struct slice rest = {c->in.bytes + done, c->in.length - done};
        if (!(length = request_parse(rest, &c->words, &fault)))
            break;
        const struct slice *words = (const struct slice *)c->words.bytes;
        size_t count = c->words.length / sizeof *words;
        if (count && slice_is(words[0], "quit")) {
            reply_status(&c->out, "OK");
            open = false;
        } else if (count) {
            command_run(words, count, &c->out);
            open = c->out.length < LARGEST_BATCH || send_replies(c);
        }
    }
    if (fault)
        reply_error(&c->out, fault);
    buffer_consume(&c->in, done);
    return send_replies(c) && open && !fault;
}

/* Closing with input unread would reset the connection, and could lose the last replies. */
static void hang_up(weft_fd fd)
{
    char unwanted[1024];
    shutdown(weft_fd_number(fd), SHUT_WR);
    weft_fd_set_deadline(fd, WEFT_READ, weft_now() + linger);
    while (weft_read_full(NULL, fd, unwanted, sizeof unwanted, NULL) == WEFT_OK)
        ;
    weft_close(fd);
}

static void serve_connection(void *arg)
{
    struct connection *c = arg;
    while (receive(c) && answer(c))
        ;
    hang_up(c->fd);
    weft_waitgroup *connections = &c->server->connections;
    free(c->in.bytes);
    free(c->words.bytes);
    free(c->out.bytes);
    free(c);
    weft_waitgroup_done(connections);
}

weft_status connection_start(struct server *server, weft_fd fd)
{
    struct connection *c = malloc(sizeof *c);
    if (c)
        *c = (struct connection){.server = server, .fd = fd};
    weft_waitgroup_add(&server->connections, 1);
    weft_status status = c ? weft_go(serve_connection, c) : WEFT_NO_MEMORY;
    if (status != WEFT_OK) {
        weft_waitgroup_done(&server->connections);
        weft_close(fd);
        free(c);
    }
    return status;
}
