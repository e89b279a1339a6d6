/* The corners of system calls that their man pages warn of. */
#include "runtime/arch/arch.h"
#include "runtime/base/print.h"
#include "runtime/os/os.h"
#include "tests/support/observe.h"

#include <fcntl.h>
#include <pthread.h>
#include <signal.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <unistd.h>

START_TEST(released_pages_read_as_zeros_even_if_locked)
{
    char *page = os_map(ARCH_PAGE);
    ck_assert_int_eq(OS_CALL(SYS_mlock, page, ARCH_PAGE), 0);
    page[7] = 1;
    os_release(page, ARCH_PAGE);
    ck_assert_int_eq(page[7], 0);
}
END_TEST

static void collect_beside_a_loop(void *unused)
{
    (void)unused;
    static atomic_bool stop;
    must_go(spin_until_set, &stop);
    weft_sleep(WEFT_MILLISECOND);
    weft_gc();
    stop = true;
}

START_TEST(a_loop_is_preempted_when_no_signal_can_be_queued)
{
    ck_assert_int_eq(setrlimit(RLIMIT_SIGPENDING, &(struct rlimit){0, 0}), 0);
    run_on(1, collect_beside_a_loop, NULL);
}
END_TEST

static atomic_int calls, masked_calls;

static void count_call(int signal)
{
    sigset_t blocked;
    pthread_sigmask(SIG_BLOCK, NULL, &blocked);
    calls++;
    masked_calls += sigismember(&blocked, signal) && sigismember(&blocked, SIGUSR1);
}

/* The usual crash handler says its piece once, and returns to fault again. */
GOROUTINE_TEST(a_forwarded_signal_keeps_the_programs_mask_and_flags, 1)
{
    struct sigaction action = {.sa_handler = count_call, .sa_flags = SA_RESETHAND};
    sigaddset(&action.sa_mask, SIGUSR1);
    sigaction(SIGURG, &action, NULL);
    raise(SIGURG);
    raise(SIGURG);
    EXPECT(calls == 1 && masked_calls == 1);
}

static int ends[2], capacity;
static size_t drained;

static void *drain_once_full(void *unused)
{
    for (int held = 0; ioctl(ends[0], FIONREAD, &held) == 0 && held < capacity;)
        usleep(1000);
    char block[4096];
    for (ssize_t got; (got = read(ends[0], block, sizeof block)) > 0;)
        drained += got;
    return unused;
}

START_TEST(a_report_waits_for_a_non_blocking_standard_error)
{
    static char text[1 << 20];
    ck_assert_int_eq(pipe(ends), 0);
    capacity = fcntl(ends[1], F_GETPIPE_SZ);
    fcntl(ends[1], F_SETFL, O_NONBLOCK);
    int saved = dup(STDERR_FILENO);
    dup2(ends[1], STDERR_FILENO);
    close(ends[1]);
    pthread_t reader;
    pthread_create(&reader, NULL, drain_once_full, NULL);
    print_bytes(text, sizeof text);
    dup2(saved, STDERR_FILENO);
    pthread_join(reader, NULL);
    ck_assert_uint_eq(drained, sizeof text);
}
END_TEST

TEST_MAIN(released_pages_read_as_zeros_even_if_locked,
          a_loop_is_preempted_when_no_signal_can_be_queued,
          a_forwarded_signal_keeps_the_programs_mask_and_flags,
          a_report_waits_for_a_non_blocking_standard_error)
