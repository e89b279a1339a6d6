/* A key-value server that speaks Redis's protocol, with a goroutine for each connection.
 *
 *     build/samples/kvserver --port 6379 &
 *     redis-cli set greeting hello
 *     redis-benchmark -q
 *
 * On SIGTERM or SIGINT it stops accepting, finishes the requests in flight, and then closes its
 * workers and its store: each part outlives all that use it. */
#include "connection.h"
#include "store.h"
#include "workers.h"

#include <getopt.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>
#include <weft/debug.h>

static const int64_t grace = 10 * WEFT_SECOND, accept_retry = 100 * WEFT_MILLISECOND;

static struct {
    const char *host, *port, *debug;
} options = {"127.0.0.1", "6379", NULL};

static void say(const char *what, const char *detail)
{
    fprintf(stderr, "kvserver: %s%s\n", what, detail);
}

static weft_error *open_listener(weft_fd *listener)
{
    char text[320];
    snprintf(text, sizeof text, strchr(options.host, ':') ? "[%s]:%s" : "%s:%s", options.host,
             options.port);
    weft_address address;
    weft_status status = weft_listen("tcp", text, listener);
    if (status == WEFT_OK && (status = weft_local_address(*listener, &address)) == WEFT_OK)
        say("listening on ", weft_address_text(&address, text));
    return weft_error_make(status, "listen on %s", text);
}

static weft_error *serve_debug(void)
{
    weft_set_block_profile_rate(WEFT_MILLISECOND);
    weft_set_mutex_profile_fraction(10);
    weft_status status = weft_debug_serve(options.debug);
    if (status == WEFT_OK)
        fprintf(stderr, "kvserver: profiles and metrics on port %d\n", weft_debug_port());
    return weft_error_make(status, "serve profiles on %s", options.debug);
}

static void accept_until_stopped(struct server *server, weft_fd listener)
{
    for (weft_status last = WEFT_OK; weft_context_status(server->accepting) == WEFT_OK;) {
        weft_fd fd;
        weft_status status = weft_accept(server->accepting, listener, &fd);
        if (status == WEFT_OK)
            status = connection_start(server, fd);
        /* Out of descriptors or memory, most likely, until some clients leave. */
        if (status != WEFT_OK && status != WEFT_CANCELED && status != last)
            say("cannot take a connection: ", weft_status_text(status));
        if (status != WEFT_OK)
            weft_context_sleep(server->accepting, accept_retry);
        last = status;
    }
}

static weft_error *give_up_later(weft_context *context, void *finishing)
{
    if (weft_context_sleep(context, grace) == WEFT_OK) {
        say("gave up on clients that were too slow", "");
        weft_context_cancel(finishing, NULL);
    }
    return NULL;
}

static void finish_requests(struct server *server)
{
    weft_errgroup *watchdog = weft_errgroup_make(NULL, 0);
    if (!watchdog || weft_errgroup_go(watchdog, give_up_later, server->finishing) != WEFT_OK)
        weft_context_cancel(server->finishing, NULL);
    weft_waitgroup_wait(&server->connections);
    weft_errgroup_free(watchdog);
}

static weft_error *serve(struct server *server)
{
    weft_fd listener;
    weft_error *error = options.debug ? serve_debug() : NULL;
    if (error || (error = open_listener(&listener)))
        return error;
    accept_until_stopped(server, listener);
    weft_close(listener);
    say("stopped accepting: ", weft_error_text(weft_context_cause(server->accepting)));
    finish_requests(server);
    say("finished the requests in flight", "");
    return NULL;
}

static void run_server(void *result)
{
    struct server server = {weft_context_with_signals(NULL), weft_context_make(NULL), {0}};
    store_open();
    weft_error *error =
        server.accepting && server.finishing ? workers_start() : weft_error_from(WEFT_NO_MEMORY);
    if (!error)
        error = serve(&server);
    workers_stop();
    if (!error)
        say("closed the workers", "");
    store_close();
    if (!error)
        say("closed the store", "");
    weft_context_free(server.finishing);
    weft_context_free(server.accepting);
    *(weft_error **)result = error;
}

static bool parse_options(int argc, char **argv)
{
    static const struct option known[] = {
        {"bind", required_argument, NULL, 'b'},
        {"debug", required_argument, NULL, 'd'},
        {"port", required_argument, NULL, 'p'},
        {0},
    };
    for (int option; (option = getopt_long(argc, argv, "b:d:p:", known, NULL)) != -1;) {
        if (option == 'b')
            options.host = optarg;
        else if (option == 'd')
            options.debug = optarg;
        else if (option == 'p')
            options.port = optarg;
        else
            return false;
    }
    return optind == argc;
}

int main(int argc, char **argv)
{
    if (!parse_options(argc, argv)) {
        fputs("usage: kvserver [--bind HOST] [--port PORT] [--debug [HOST:]PORT]\n"
              "The default is 127.0.0.1 and 6379. Port 0 takes any free one.\n"
              "--debug serves /debug/pprof/ and /metrics, on 127.0.0.1 unless it names a host.\n",
              stderr);
        return 2;
    }
    struct rlimit files; /* the usual soft limit is only 1,024 */
    if (getrlimit(RLIMIT_NOFILE, &files) == 0)
        setrlimit(RLIMIT_NOFILE, &(struct rlimit){files.rlim_max, files.rlim_max});

    weft_error *error = NULL;
    weft_status status = weft_run(run_server, &error);
    if (status != WEFT_OK)
        error = weft_error_make(status, "start the runtime");
    if (!error)
        return EXIT_SUCCESS;
    say(weft_error_text(error), "");
    weft_error_free(error);
    return EXIT_FAILURE;
}
