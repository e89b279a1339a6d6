/* crowd COUNT [KERNEL]: parks goroutines until there are COUNT or weft_go refuses, prints how many
 * and why, lets them finish, and then overflows the stack of the one that started last.
 *
 * KERNEL is "single" for one that installs guard markers only one at a time, "old" for one without
 * them, or "bare" for one without userfaultfd as well. */
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <weft.h>

enum { MADVISE_GUARD_INSTALL = 102 };

static long wanted;
static _Atomic long arrived;
static weft_chan *gate;
static weft_waitgroup parked, finished;

static void pretend_kernel(const char *kernel)
{
    unsigned missing_call = strcmp(kernel, "bare") == 0 ? SYS_userfaultfd : SYS_process_madvise;
    unsigned missing_advice = strcmp(kernel, "single") == 0 ? ~0U : MADVISE_GUARD_INSTALL;
    struct sock_filter rules[] = {
        BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, nr)),
        BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, missing_call, 3, 0),
        BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, SYS_madvise, 0, 3),
        BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, args[2])),
        BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, missing_advice, 0, 1),
        BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ERRNO | EINVAL),
        BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW),
    };
    struct sock_fprog filter = {sizeof rules / sizeof rules[0], rules};
    if (prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) ||
        prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &filter))
        abort();
}

__attribute__((noinline)) static int descend(long levels)
{
    volatile char frame[1000];
    frame[0] = 1;
    return levels ? descend(levels - 1) + frame[0] : 0;
}

static weft_chan *last_gate;
static _Atomic long last;

static void wait_at_gate(void *unused)
{
    (void)unused;
    long number = ++arrived;
    weft_waitgroup_done(&parked);
    weft_chan_recv(gate, NULL);
    weft_waitgroup_done(&finished);
    if (number == last && !weft_chan_recv(last_gate, NULL))
        descend(300); /* into the guard, but not past it */
}

static void gather(void *overflow)
{
    gate = weft_chan_make(0, 0);
    last_gate = weft_chan_make(0, 0);
    weft_status status = WEFT_OK;
    long count = 0;
    for (; count < wanted && status == WEFT_OK; count += status == WEFT_OK) {
        weft_waitgroup_add(&parked, 1);
        if ((status = weft_go(wait_at_gate, NULL)) != WEFT_OK)
            weft_waitgroup_done(&parked);
    }
    weft_waitgroup_add(&finished, (int)count);
    weft_waitgroup_wait(&parked);
    last = overflow ? count : 0;
    weft_chan_close(gate);
    weft_waitgroup_wait(&finished);
    printf("%ld %s\n", count, weft_status_text(status));
    fflush(stdout);
    weft_chan_close(last_gate);
    while (weft_goroutine_count() > 1)
        weft_sleep(WEFT_MILLISECOND);
}

int main(int argc, char **argv)
{
    wanted = argc > 1 ? strtol(argv[1], NULL, 10) : 0;
    if (argc > 2)
        pretend_kernel(argv[2]);
    const char *debug = getenv("GODEBUG");
    bool unguarded = debug && strstr(debug, "unguardedstacks");
    return weft_run(gather, unguarded ? NULL : &wanted) == WEFT_OK ? EXIT_SUCCESS : EXIT_FAILURE;
}
