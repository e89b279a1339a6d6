/* profiled MODE ADDRESS: serves the debug endpoint while it
 *
 *   idle      sleeps, having stopped and started the endpoint once;
 *   spin      keeps every P busy in a loop with no call, with more goroutines waiting;
 *   crowd     sleeps, with 100,000 goroutines parked;
 *   deadlock  waits for ever. */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <weft.h>
#include <weft/debug.h>

enum { SPINNERS = 5, CROWD = 100000 };

static const char *address;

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
    for (int i = 0; i < CROWD && strcmp(mode, "crowd") == 0; i++) {
        must(weft_go(wait_for_ever, NULL));
        weft_yield();
    }
    must(weft_debug_serve(address) == WEFT_WRONG_STATE ? WEFT_OK : WEFT_INVALID);
    weft_debug_stop();
    must(weft_debug_port() == 0 ? weft_debug_serve(address) : WEFT_INVALID);
    announce();
    for (;;)
        weft_sleep(10 * WEFT_MILLISECOND);
}

int main(int argc, char **argv)
{
    if (argc != 3)
        return 2;
    address = argv[2];
    must(weft_debug_serve(address));
    must(weft_run(run, argv[1]));
}
