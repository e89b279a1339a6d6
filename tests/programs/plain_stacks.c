/* Built with no frame pointers, as most programs are. Its stacks are known to stacks_test.sh. */
#include <weft.h>

#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>

#define KEEP_FRAME() __asm__ volatile("" ::: "memory")
#define FRAME __attribute__((noinline)) static

static weft_chan *ch;
static _Atomic bool done;

static inline __attribute__((always_inline)) void inlined(void)
{
    weft_chan_recv(ch, &(int){0});
}

FRAME void inner(void)
{
    inlined();
    KEEP_FRAME();
}

/* These two make stacks that differ only far from the leaf. */
FRAME void by_left(void)
{
    inner();
    __asm__ volatile("nop");
}

FRAME void by_right(void)
{
    inner();
    __asm__ volatile("nop; nop");
}

FRAME void with_array(size_t size)
{
    volatile char array[size];
    array[0] = 1;
    inner();
    array[0]++;
}

static void receiver(void *size)
{
    for (int i = 0; i < 3; i++) {
        by_left();
        by_right();
        with_array((size_t)size);
    }
    KEEP_FRAME();
}

/* Ends in a tail call, so it is not on its own stack. */
static void leaver(void *unused)
{
    (void)unused;
    by_left();
}

static void in_libc(void *unused)
{
    (void)unused;
    enum { BYTES = 1 << 20 };
    char *volatile text = calloc(BYTES, 1);
    while (!done)
        memset(text, text[0] + 1, BYTES);
    free(text);
    weft_chan_send(ch, &(int){0});
}

static void start(void *unused)
{
    (void)unused;
    ch = weft_chan_make(sizeof(int), 0);
    weft_go(receiver, (void *)100);
    weft_go(leaver, NULL);
    for (int i = 0; i < 10; i++) {
        weft_sleep(1000000);
        weft_chan_send(ch, &(int){0});
    }
    weft_go(in_libc, NULL);
    for (int i = 0; i < 4; i++)
        weft_sleep(1000000); /* with one P, each takes a preemption to end */
    done = true;
    weft_chan_recv(ch, &(int){0});
}

int main(void)
{
    return weft_run(start, NULL);
}
