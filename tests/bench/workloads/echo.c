/* echo: 64 loopback connections exchange 64-byte messages, both ends in this process. */
#include "tests/bench/workloads/workloads.h"

enum { CONNECTIONS = 64, MESSAGE = 64 };

static struct {
    size_t each;
    weft_fd listener, accepted[CONNECTIONS];
    char address[WEFT_ADDRESS_TEXT_SIZE];
} echo;

static void serve(void *arg)
{
    weft_fd connection = *(weft_fd *)arg;
    char buffer[MESSAGE];
    while (weft_read_full(NULL, connection, buffer, sizeof buffer, NULL) == WEFT_OK)
        must(weft_write(NULL, connection, buffer, sizeof buffer, NULL));
}

static void accept_all(void *unused)
{
    (void)unused;
    for (int i = 0; i < CONNECTIONS; i++) {
        must(weft_accept(NULL, echo.listener, &echo.accepted[i]));
        must(weft_go(serve, &echo.accepted[i]));
    }
}

static uint64_t converse(size_t i, void *unused)
{
    (void)i, (void)unused;
    weft_fd connection;
    must(weft_dial(NULL, "tcp", echo.address, &connection));
    char buffer[MESSAGE] = {0};
    uint64_t sum = 0;
    for (size_t round = 0, count; round < echo.each; round++, sum += count) {
        must(weft_write(NULL, connection, buffer, sizeof buffer, NULL));
        must(weft_read_full(NULL, connection, buffer, sizeof buffer, &count));
    }
    must(weft_close(connection));
    return sum;
}

struct result run_echo(double scale)
{
    echo.each = scaled(2000, scale);
    weft_address address;
    must(weft_listen("tcp", "127.0.0.1:0", &echo.listener));
    must(weft_local_address(echo.listener, &address));
    weft_address_text(&address, echo.address);
    must(weft_go(accept_all, NULL));
    return (struct result){.ops = CONNECTIONS * echo.each,
                           .check = fork_join(CONNECTIONS, converse, NULL)};
}
