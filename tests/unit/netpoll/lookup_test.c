/* IPv6 on loopback, and name look-ups that fail.
 *
 * Each test has namespaces of its own, with no interface but loopback, so the only name server that
 * it can reach is the one that it runs. Where the system allows none, the tests say so and end. */
#include "tests/support/observe.h"

#include <fcntl.h>
#include <net/if.h>
#include <sched.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/mount.h>
#include <sys/socket.h>
#include <unistd.h>

static bool cover(const char *path, const char *text)
{
    char name[] = "/tmp/weft-test-XXXXXX";
    int file = mkstemp(name);
    EXPECT(write(file, text, strlen(text)) == (ssize_t)strlen(text));
    bool covered = mount(name, path, NULL, MS_BIND, NULL) == 0;
    unlink(name);
    close(file);
    return covered;
}

static void raise_loopback(void)
{
    int any = socket(AF_INET, SOCK_DGRAM, 0);
    EXPECT(ioctl(any, SIOCSIFFLAGS, &(struct ifreq){.ifr_name = "lo", .ifr_flags = IFF_UP}) == 0);
    close(any);
}

static void map_to_itself(const char *path, unsigned id)
{
    int file = open(path, O_WRONLY);
    dprintf(file, "%u %u 1\n", id, id);
    close(file);
}

static bool isolate(void)
{
    unsigned user = geteuid(), group = getegid();
    if (unshare(CLONE_NEWNET | CLONE_NEWNS | (user ? CLONE_NEWUSER : 0)) != 0 ||
        mount(NULL, "/", NULL, MS_REC | MS_PRIVATE, NULL) != 0 ||
        access("/proc/net/if_inet6", F_OK) != 0)
        return false;
    if (user) {
        int file = open("/proc/self/setgroups", O_WRONLY);
        dprintf(file, "deny");
        close(file);
        map_to_itself("/proc/self/uid_map", user);
        map_to_itself("/proc/self/gid_map", group);
    }
    raise_loopback();
    mount("none", "/var/run/nscd", "tmpfs", 0, NULL); /* it would ask on our behalf */
    return cover("/etc/nsswitch.conf", "hosts: files dns\n") &&
           cover("/etc/hosts", "::1 both.test\n127.0.0.1 both.test\n") &&
           cover("/etc/resolv.conf", "nameserver 127.0.0.1\noptions attempts:1 timeout:30\n");
}

#define ISOLATED_TEST(name)                                                        \
    static void name##_body(void *);                                               \
    START_TEST(name)                                                               \
    {                                                                              \
        if (isolate())                                                             \
            run_on(1, name##_body, NULL);                                          \
        else                                                                       \
            fputs("skipped, for want of namespaces or IPv6: " #name "\n", stderr); \
    }                                                                              \
    END_TEST                                                                       \
    static void name##_body(__attribute__((unused)) void *unused)

static bool has_address(weft_status (*get)(weft_fd, weft_address *), weft_fd fd, const char *start)
{
    weft_address address;
    char text[WEFT_ADDRESS_TEXT_SIZE];
    return get(fd, &address) == WEFT_OK &&
           strncmp(weft_address_text(&address, text), start, strlen(start)) == 0;
}

static void expect_connection(weft_fd listener, const char *address, const char *peer)
{
    weft_fd client, server;
    char byte;
    EXPECT(weft_dial(NULL, "tcp", address, &client) == WEFT_OK);
    EXPECT(weft_accept(NULL, listener, &server) == WEFT_OK);
    EXPECT(has_address(weft_peer_address, server, peer));
    EXPECT(weft_write(NULL, client, "x", 1, NULL) == WEFT_OK);
    EXPECT(weft_read_full(NULL, server, &byte, 1, NULL) == WEFT_OK && byte == 'x');
}

ISOLATED_TEST(a_listener_takes_the_families_that_it_was_asked_for)
{
    weft_fd both, only_6, only_4, fd;
    EXPECT(weft_listen("tcp", ":7000", &both) == WEFT_OK);
    EXPECT(has_address(weft_local_address, both, "[::]:7000"));
    expect_connection(both, "[::1]:7000", "[::1]:");
    expect_connection(both, "127.0.0.1:7000", "[::ffff:127.0.0.1]:");

    EXPECT(weft_listen("tcp6", ":7001", &only_6) == WEFT_OK);
    EXPECT(weft_dial(NULL, "tcp", "127.0.0.1:7001", &fd) == ECONNREFUSED);
    EXPECT(weft_dial(NULL, "tcp4", "[::1]:7001", &fd) == WEFT_UNKNOWN_HOST);
    expect_connection(only_6, "both.test:7001", "[::1]:");

    EXPECT(weft_listen("tcp", "both.test:7002", &only_4) == WEFT_OK);
    expect_connection(only_4, "both.test:7002", "127.0.0.1:");
}

ISOLATED_TEST(datagrams_of_both_families_can_be_answered)
{
    static const char *const addresses[] = {"[::1]:7000", "127.0.0.1:7000"};
    weft_fd server, client;
    EXPECT(weft_listen("udp", ":7000", &server) == WEFT_OK);
    for (size_t i = 0; i < COUNT_OF(addresses); i++) {
        weft_address from;
        size_t count;
        char byte;
        EXPECT(weft_dial(NULL, "udp", addresses[i], &client) == WEFT_OK);
        EXPECT(weft_write(NULL, client, "?", 1, NULL) == WEFT_OK);
        EXPECT(weft_read_from(NULL, server, &byte, 1, &count, &from) == WEFT_OK && byte == '?');
        EXPECT(weft_write_to(NULL, server, "!", 1, &from) == WEFT_OK);
        EXPECT(weft_read(NULL, client, &byte, 1, &count) == WEFT_OK && byte == '!');
    }
}

enum { DNS_IS_REPLY = 0x80, DNS_RECURSES = 0x80 };
enum dns_code { DNS_NO_RECORDS = 0, DNS_SERVER_FAILURE = 2, DNS_NO_SUCH_NAME = 3 };

static weft_fd name_server;
static _Atomic enum dns_code answer;
static weft_context *to_cancel;

/* A question with two bytes of its header changed is a reply. */
static void serve_names(void *unused)
{
    (void)unused;
    uint8_t packet[512];
    weft_address from;
    size_t size;
    while (weft_read_from(NULL, name_server, packet, sizeof packet, &size, &from) == WEFT_OK) {
        packet[2] |= DNS_IS_REPLY;
        packet[3] = DNS_RECURSES | answer;
        if (to_cancel)
            weft_context_cancel(to_cancel, NULL);
        else
            weft_write_to(NULL, name_server, packet, size, &from);
    }
}

static void expect_dial(weft_context *context, weft_status wanted)
{
    weft_fd fd;
    EXPECT(weft_dial(context, "tcp", "absent.test.:80", &fd) == wanted && !fd.id);
}

/* There is one P, so the server can answer only if the look-up has let go of it. */
ISOLATED_TEST(a_failed_look_up_says_why)
{
    expect_dial(NULL, WEFT_LOOKUP_FAILED);
    EXPECT(weft_listen("udp", "127.0.0.1:53", &name_server) == WEFT_OK);
    must_go(serve_names, NULL);
    weft_context *context = weft_context_make(NULL);
    for (int i = 0; i < 2; i++) {
        answer = DNS_NO_SUCH_NAME;
        expect_dial(i ? context : NULL, WEFT_UNKNOWN_HOST);
        answer = DNS_NO_RECORDS;
        expect_dial(i ? context : NULL, WEFT_UNKNOWN_HOST);
        answer = DNS_SERVER_FAILURE;
        expect_dial(i ? context : NULL, WEFT_LOOKUP_FAILED);
    }
    to_cancel = context; /* and the server falls silent */
    expect_dial(context, WEFT_CANCELED);
}

TEST_MAIN(a_listener_takes_the_families_that_it_was_asked_for,
          datagrams_of_both_families_can_be_answered, a_failed_look_up_says_why)
