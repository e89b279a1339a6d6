/* Serves the debug endpoint with the ring on, and prints its port, until standard input ends. If it
 * cannot, it says which call failed and exits with 2. */
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>
#include <weft.h>
#include <weft/debug.h>

static void check(weft_status status, const char *call)
{
    if (status == WEFT_OK)
        return;
    fprintf(stderr, "served: %s: %s\n", call, weft_status_text(status));
    exit(2);
}

#define CHECK(call) check(call, #call)

static void serve(void *unused)
{
    (void)unused;
    CHECK(weft_ring_start(&(weft_ring_options){.bytes = 1 << 20}));
    weft_new_bytes(1 << 20); /* enough to be in the heap's profile */
    CHECK(weft_debug_serve("0"));
    CHECK(printf("%d\n", weft_debug_port()) < 0 || fflush(stdout) != 0 ? errno : WEFT_OK);
    weft_blocking_begin();
    while (read(STDIN_FILENO, &(char){0}, 1) > 0) {
    }
    weft_blocking_end();
    weft_debug_stop();
}

int main(void)
{
    CHECK(weft_run(serve, NULL));
    return 0;
}
