/* profiled MODE ADDRESS [COUNT]: serves the debug endpoint while it
 *
 *   idle      sleeps, having stopped and started the endpoint once;
 *   spin      keeps every P busy in a loop with no call, with more goroutines waiting;
 *   crowd     has COUNT goroutines parked, and says when a sleep of 1 ms took twice as long;
 *   deadlock  waits for ever. */
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <weft.h>
#include <weft/debug.h>

enum { SPINNERS = 5 };

static const char *address;
static long crowd;

static void must(weft_status status)
{
    if (status != WEFT_OK) {
        fprintf(stderr, "profiled: %s\n", weft_status_text(status));
        exit(EXIT_FAILURE);
    }
}

static void announce(void)
{
    fprintf(stderr, "profiled: on port %d\n", weft_debug_port());
}

static void spin_for_ever(void *first)
{
    if (first)
        announce();
    for (volatile bool spinning = true; spinning;)
        ;
}

static void wait_for_ever(void *unused)
{
    weft_chan_recv(NULL, unused);
}

static void run(void *mode)
{
    if (strcmp(mode, "spin") == 0) {
        for (int i = 1; i < SPINNERS; i++)
            must(weft_go(spin_for_ever, NULL));
        spin_for_ever(mode);
    } else if (strcmp(mode, "deadlock") == 0) {
        wait_for_ever(NULL);
    }
    for (long i = 0; i < crowd; i++) {
        must(weft_go(wait_for_ever, NULL));
        weft_yield();
    }
    must(weft_debug_serve(address) == WEFT_WRONG_STATE ? WEFT_OK : WEFT_INVALID);
    weft_debug_stop();
    must(weft_debug_port() == 0 ? weft_debug_serve(address) : WEFT_INVALID);
    announce();
    for (;;) {
        int64_t due = weft_now() + WEFT_MILLISECOND;
        weft_sleep(WEFT_MILLISECOND);
        int64_t late = weft_now() - due;
        if (crowd && late > WEFT_MILLISECOND)
            fprintf(stderr, "stalled %" PRId64 "\n", late);
    }
}

int main(int argc, char **argv)
{
    if (argc < 3)
        return 2;
    address = argv[2];
    crowd = argc > 3 ? strtol(argv[3], NULL, 10) : 0;
    must(weft_debug_serve(address));
    must(weft_run(run, argv[1]));
}
