/* many_clients PORT COUNT: opens that many loopback connections to a Redis server, and with all of
 * them open increments one key over each. Says so, and then waits for the server to close them. */
#include "tests/support/expect.h"

#include <weft.h>

static char address[32];
static int count;

static void run(void *unused)
{
    (void)unused;
    weft_fd *fds = calloc(count, sizeof *fds);
    EXPECT(fds);
    static const char request[] = "INCR visits\r\n";
    char reply[32];
    size_t size;
    for (int i = 0; i < count; i++)
        EXPECT(weft_dial(NULL, "tcp", address, &fds[i]) == WEFT_OK);
    for (int i = 0; i < count; i++)
        EXPECT(weft_write(NULL, fds[i], request, sizeof request - 1, NULL) == WEFT_OK);
    for (int i = 0; i < count; i++)
        EXPECT(weft_read(NULL, fds[i], reply, sizeof reply, &size) == WEFT_OK && reply[0] == ':');
    puts("answered");
    fflush(stdout);
    for (int i = 0; i < count; i++) {
        EXPECT(weft_read(NULL, fds[i], reply, sizeof reply, &size) == WEFT_EOF);
        weft_close(fds[i]);
    }
    free(fds);
}

int main(int argc, char **argv)
{
    EXPECT(argc == 3);
    snprintf(address, sizeof address, "127.0.0.1:%s", argv[1]);
    count = (int)strtol(argv[2], NULL, 10);
    return weft_run(run, NULL) != WEFT_OK;
}
