#include "tests/support/observe.h"

#include <netinet/in.h>
#include <netinet/tcp.h>
#include <string.h>
#include <sys/socket.h>
#include <unistd.h>

static weft_waitgroup group;
static weft_fd listener, client, server;
static char address[WEFT_ADDRESS_TEXT_SIZE];

static void listen_on(const char *network, const char *where)
{
    weft_address bound;
    EXPECT(weft_listen(network, where, &listener) == WEFT_OK);
    EXPECT(weft_local_address(listener, &bound) == WEFT_OK);
    weft_address_text(&bound, address);
}

static void connect_over(const char *network, const char *where)
{
    listen_on(network, where);
    EXPECT(weft_dial(NULL, network, address, &client) == WEFT_OK);
    EXPECT(weft_accept(NULL, listener, &server) == WEFT_OK);
}

static void expect_text(weft_fd fd, const char *wanted)
{
    char text[32];
    size_t count;
    EXPECT(weft_read(NULL, fd, text, sizeof text, &count) == WEFT_OK);
    EXPECT(count == strlen(wanted) && memcmp(text, wanted, count) == 0);
}

static void converse_and_close(void)
{
    EXPECT(weft_write(NULL, client, "question", 8, NULL) == WEFT_OK);
    expect_text(server, "question");
    EXPECT(weft_write(NULL, server, "answer", 6, NULL) == WEFT_OK && weft_close(server) == WEFT_OK);
    weft_sleep(WEFT_MILLISECOND); /* so that one report can cover the data and the end */
    expect_text(client, "answer");
    EXPECT(weft_read_full(NULL, client, &(char){0}, 1, NULL) == WEFT_EOF);
    EXPECT(weft_close(client) == WEFT_OK && weft_close(listener) == WEFT_OK);
}

GOROUTINE_TEST(tcp_carries_a_conversation_to_its_end, 2)
{
    connect_over("tcp", "127.0.0.1:0");
    EXPECT(strncmp(address, "127.0.0.1:", 10) == 0);
    weft_address local, peer;
    EXPECT(weft_local_address(client, &local) == WEFT_OK);
    EXPECT(weft_peer_address(server, &peer) == WEFT_OK);
    EXPECT(peer.size == local.size && memcmp(peer.storage, local.storage, peer.size) == 0);
    int on = 0;
    getsockopt(weft_fd_number(server), IPPROTO_TCP, TCP_NODELAY, &on, &(socklen_t){sizeof on});
    EXPECT(on);
    converse_and_close();
    EXPECT(weft_dial(NULL, "tcp", address, &client) == ECONNREFUSED && !client.id);
}

GOROUTINE_TEST(a_reset_is_seen_after_the_data_before_it, 1)
{
    connect_over("tcp", "127.0.0.1:0");
    weft_write(NULL, server, "last", 4, NULL);
    struct linger abruptly = {.l_onoff = true};
    setsockopt(weft_fd_number(server), SOL_SOCKET, SO_LINGER, &abruptly, sizeof abruptly);
    weft_close(server);
    weft_sleep(WEFT_MILLISECOND);
    EXPECT(weft_read_full(NULL, client, (char[8]){0}, 8, NULL) == ECONNRESET);
}

GOROUTINE_TEST(unix_sockets_of_each_kind, 1)
{
    char folder[] = "/tmp/weft-test-XXXXXX", path[64];
    EXPECT(mkdtemp(folder));
    snprintf(path, sizeof path, "%s/socket", folder);
    connect_over("unix", path);
    EXPECT(strcmp(address, path) == 0);
    EXPECT(weft_listen("unix", path, &(weft_fd){0}) == EADDRINUSE && access(path, F_OK) == 0);
    converse_and_close();
    EXPECT(rmdir(folder) == 0); /* so the socket's file has gone */

    snprintf(path, sizeof path, "@%s", folder);
    connect_over("unixpacket", path);
    EXPECT(strcmp(address, path) == 0);
    converse_and_close();
}

GOROUTINE_TEST(datagrams_keep_their_bounds_and_their_sender, 1)
{
    listen_on("udp", "127.0.0.1:0");
    EXPECT(weft_dial(NULL, "udp4", address, &client) == WEFT_OK);
    weft_write(NULL, client, "", 0, NULL);
    weft_write(NULL, client, "too long", 8, NULL);
    expect_text(listener, "");
    char text[3];
    size_t count;
    weft_address from;
    EXPECT(weft_read_from(NULL, listener, text, 3, &count, &from) == EMSGSIZE && count == 3);
    EXPECT(weft_write_to(NULL, listener, "reply", 5, &from) == WEFT_OK);
    expect_text(client, "reply");
}

GOROUTINE_TEST(names_are_looked_up_with_and_without_a_context, 1)
{
    listen_on("tcp", "localhost:0");
    char by_name[32];
    snprintf(by_name, sizeof by_name, "localhost%s", strrchr(address, ':'));
    weft_context *context = weft_context_with_timeout(NULL, 3600 * WEFT_SECOND);
    EXPECT(weft_dial(context, "tcp", by_name, &client) == WEFT_OK);
    weft_context_cancel(context, NULL);
    EXPECT(weft_dial(context, "tcp", by_name, &client) == WEFT_CANCELED);
    EXPECT(weft_dial(context, "tcp", address, &client) == WEFT_CANCELED);
    EXPECT(weft_accept(context, listener, &server) == WEFT_CANCELED);
    weft_context_free(context);
}

GOROUTINE_TEST(addresses_parse_or_are_refused, 1)
{
    weft_address found;
    size_t count;
    EXPECT(weft_resolve(NULL, "tcp", "[::1]:65535", &found, 1, &count) == WEFT_OK && count == 1);
    EXPECT(strcmp(weft_address_text(&found, address), "[::1]:65535") == 0);
    EXPECT(weft_resolve(NULL, "udp4", ":53", &found, 1, &count) == WEFT_OK);
    EXPECT(strcmp(weft_address_text(&found, address), "127.0.0.1:53") == 0);

    static const char *const bad[] = {
        "",       "127.0.0.1", "127.0.0.1:",        "127.0.0.1:65536",
        "::1:80", "[::1:80",   "127.0.0.1:-1",      "127.0.0.1:nothing",
        "[:80",   "]:80",      "tcp://127.0.0.1:80"};
    for (size_t i = 0; i < COUNT_OF(bad); i++)
        EXPECT(weft_resolve(NULL, "tcp", bad[i], &found, 1, &count) == WEFT_INVALID && !count);
    EXPECT(weft_resolve(NULL, "sctp", "127.0.0.1:1", &found, 1, &count) == WEFT_INVALID);
    char path[200] = {0};
    memset(path, 'x', sizeof path - 1);
    EXPECT(weft_resolve(NULL, "unix", path, &found, 1, &count) == ENAMETOOLONG);
}

static void echo_one_client(void *unused)
{
    (void)unused;
    weft_fd fd;
    EXPECT(weft_accept(NULL, listener, &fd) == WEFT_OK);
    char bytes[700];
    for (size_t count; weft_read(NULL, fd, bytes, sizeof bytes, &count) == WEFT_OK;)
        EXPECT(weft_write(NULL, fd, bytes, count, NULL) == WEFT_OK);
    weft_close(fd);
}

/* Reads end both exactly at, and short of, the end of what has arrived. */
static void send_random_messages(void *unused)
{
    (void)unused;
    must_go(echo_one_client, NULL);
    uint64_t random = test_seed() + weft_goroutine_id();
    weft_fd fd;
    EXPECT(weft_dial(NULL, "tcp", address, &fd) == WEFT_OK);
    for (int i = 0; i < 200; i++) {
        char sent[2100], echoed[sizeof sent];
        size_t size = i % 2 ? (size_t)700 * (i % 3 + 1) : test_random(&random) % sizeof sent;
        memset(sent, (char)test_random(&random), size);
        EXPECT(weft_write(NULL, fd, sent, size, NULL) == WEFT_OK);
        EXPECT(weft_read_full(NULL, fd, echoed, size, NULL) == WEFT_OK);
        EXPECT(memcmp(sent, echoed, size) == 0);
    }
    weft_close(fd);
    weft_waitgroup_done(&group);
}

GOROUTINE_TEST(many_conversations_lose_no_wake_up, 4)
{
    listen_on("tcp", "127.0.0.1:0");
    go_and_wait(&group, 24, send_random_messages, NULL);
}

GOROUTINE_TEST(the_network_is_served_while_every_p_is_busy, 2)
{
    static atomic_bool stop;
    must_go(spin_until_set, &stop);
    must_go(spin_until_set, &stop);
    connect_over("tcp", "127.0.0.1:0");
    must_go(echo_one_client, NULL);
    EXPECT(weft_dial(NULL, "tcp", address, &client) == WEFT_OK);
    for (int i = 0; i < 3; i++) {
        weft_write(NULL, client, "x", 1, NULL);
        expect_text(client, "x");
    }
    stop = true;
}

TEST_MAIN(tcp_carries_a_conversation_to_its_end, a_reset_is_seen_after_the_data_before_it,
          unix_sockets_of_each_kind, datagrams_keep_their_bounds_and_their_sender,
          names_are_looked_up_with_and_without_a_context, addresses_parse_or_are_refused,
          many_conversations_lose_no_wake_up, the_network_is_served_while_every_p_is_busy)
