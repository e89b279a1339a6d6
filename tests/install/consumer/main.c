/* A user's first program. It is built outside the tree, against an installed weft. */
#include <stdio.h>
#include <weft.h>
#include <weft/debug.h>

static void produce(void *numbers)
{
    for (int i = 1; i <= 100; i++)
        weft_chan_send(numbers, &i);
    weft_chan_close(numbers);
}

static void add_up(void *sum)
{
    weft_chan *numbers = weft_chan_make(sizeof(int), 0);
    weft_go(produce, numbers);
    for (int number; weft_chan_recv(numbers, &number);)
        *(int *)sum += number;
    weft_chan_free(numbers);
}

int main(void)
{
    int sum = 0;
#ifdef SERVE_PROFILES
    if (weft_debug_serve("127.0.0.1:0") != WEFT_OK || !weft_debug_port())
        return 1;
#endif
    if (weft_run(add_up, &sum) != WEFT_OK)
        return 1;
    printf("%d\n", sum);
    return 0;
}
