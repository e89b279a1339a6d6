/* No signal of the runtime's may cut a call short, the program's own signals must go on working,
 * and so must child processes. Every collection would interrupt each of these calls if it could. */
#include "tests/support/pressure.h"

#include <dlfcn.h>
#include <linux/futex.h>
#include <netdb.h>
#include <poll.h>
#include <pthread.h>
#include <semaphore.h>
#include <signal.h>
#include <string.h>
#include <sys/epoll.h>
#include <sys/random.h>
#include <sys/select.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <threads.h>
#include <unistd.h>

enum { WAIT_MS = 10, LARGE = 1 << 20 };
static const struct timespec wait_time = {.tv_nsec = WAIT_MS * WEFT_MILLISECOND};
static const struct timeval wait_timeval = {.tv_usec = WAIT_MS * 1000};

#define EXPECT_FULL_WAIT(condition)                               \
    do {                                                          \
        int64_t began = weft_now();                               \
        EXPECT(condition);                                        \
        EXPECT(weft_now() - began >= WAIT_MS * WEFT_MILLISECOND); \
    } while (0)

static void sleeps(void)
{
    EXPECT_FULL_WAIT(nanosleep(&wait_time, NULL) == 0);
    EXPECT_FULL_WAIT(clock_nanosleep(CLOCK_MONOTONIC, 0, &wait_time, NULL) == 0);
    EXPECT_FULL_WAIT(thrd_sleep(&wait_time, NULL) == 0);
}

static void raw_calls(void)
{
    EXPECT_FULL_WAIT(syscall(SYS_nanosleep, &wait_time, NULL) == 0);
    EXPECT_FULL_WAIT(syscall(SYS_futex, &(int){0}, FUTEX_WAIT_PRIVATE, 0, &wait_time) == -1 &&
                     errno == ETIMEDOUT);
}

/* SQLite's sleep is a call to usleep, which this program never names. */
static int (*library_sleep)(int milliseconds);

static void sleep_in_a_loaded_library(void)
{
    EXPECT_FULL_WAIT(library_sleep(WAIT_MS));
}

static void polls(void)
{
    struct pollfd none[1] = {{.fd = -1}};
    volatile nfds_t count = 1; /* so that a fortified build calls __poll_chk */
    EXPECT_FULL_WAIT(poll(none, count, WAIT_MS) == 0);
    EXPECT_FULL_WAIT(ppoll(none, count, &wait_time, NULL) == 0);
}

static void selects(void)
{
    struct timeval left = wait_timeval;
    EXPECT_FULL_WAIT(select(0, NULL, NULL, NULL, &left) == 0);
    EXPECT_FULL_WAIT(pselect(0, NULL, NULL, NULL, &wait_time, NULL) == 0);
    int set = epoll_create1(EPOLL_CLOEXEC);
    EXPECT_FULL_WAIT(epoll_wait(set, &(struct epoll_event){0}, 1, WAIT_MS) == 0);
    close(set);
}

static void timed_waits(void)
{
    sem_t never;
    struct timespec until;
    sem_init(&never, 0, 0);
    clock_gettime(CLOCK_REALTIME, &until);
    until.tv_nsec += wait_time.tv_nsec;
    until.tv_sec += until.tv_nsec / WEFT_SECOND;
    until.tv_nsec %= WEFT_SECOND;
    EXPECT(sem_timedwait(&never, &until) == -1 && errno == ETIMEDOUT);
    sigset_t unsent;
    sigemptyset(&unsent);
    sigaddset(&unsent, SIGUSR2);
    EXPECT_FULL_WAIT(sigtimedwait(&unsent, NULL, &wait_time) == -1 && errno == EAGAIN);
}

static void socket_timeouts(void)
{
    int pair[2];
    EXPECT(socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, pair) == 0);
    setsockopt(pair[0], SOL_SOCKET, SO_RCVTIMEO, &wait_timeval, sizeof wait_timeval);
    char byte[1];
    volatile size_t size = sizeof byte;
    EXPECT(read(pair[0], byte, size) == -1 && errno == EAGAIN);
    EXPECT(recv(pair[0], byte, size, 0) == -1 && errno == EAGAIN);
    EXPECT(recvfrom(pair[0], byte, size, 0, NULL, NULL) == -1 && errno == EAGAIN);
    close(pair[0]);
    close(pair[1]);
}

static weft_error *drain_late(weft_context *context, void *from)
{
    weft_context_sleep(context, WAIT_MS * WEFT_MILLISECOND);
    char *bytes = weft_new_bytes(LARGE);
    EXPECT(recv(*(int *)from, bytes, LARGE, MSG_WAITALL) == LARGE && bytes[LARGE - 1] == 'x');
    return NULL;
}

/* The buffers are collected memory that only the blocked call refers to. */
static void long_transfers(void)
{
    int pair[2];
    EXPECT(socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, pair) == 0);
    weft_errgroup *reader = weft_errgroup_make(NULL, 0);
    EXPECT(reader && weft_errgroup_go(reader, drain_late, &pair[0]) == WEFT_OK);
    EXPECT(write(pair[1], memset(weft_new_bytes(LARGE), 'x', LARGE), LARGE) == LARGE);
    weft_errgroup_free(reader);
    close(pair[0]);
    close(pair[1]);
    EXPECT(getrandom(weft_new_bytes(LARGE), LARGE, 0) == LARGE);
}

static void name_lookup(void)
{
    struct addrinfo *found;
    char host[64];
    EXPECT(getaddrinfo("localhost", "80", &(struct addrinfo){.ai_family = AF_INET}, &found) == 0);
    EXPECT(getnameinfo(found->ai_addr, found->ai_addrlen, host, sizeof host, NULL, 0,
                       NI_NUMERICHOST) == 0);
    EXPECT(strcmp(host, "127.0.0.1") == 0);
    freeaddrinfo(found);
    weft_sleep(WAIT_MS * WEFT_MILLISECOND);
}

static void children(void)
{
    int status = system("sleep 0.01; exit 3");
    EXPECT(WIFEXITED(status) && WEXITSTATUS(status) == 3);

    char line[16];
    FILE *output = popen("sleep 0.01; echo hello", "re");
    EXPECT(output && fgets(line, sizeof line, output) && strcmp(line, "hello\n") == 0);
    EXPECT(pclose(output) == 0);

    pid_t child = fork();
    if (child == 0) {
        execl("/bin/sh", "sh", "-c", "exit 4", (char *)NULL);
        _exit(1);
    }
    EXPECT(waitpid(child, &status, 0) == child && WIFEXITED(status) && WEXITSTATUS(status) == 4);
}

__attribute__((weak)) void __tsan_acquire(void *address);

static _Atomic int caught[NSIG];

static void count_signal(int number)
{
    caught[number]++;
}

static void await_two_cycles_without_a_call(void)
{
    for (unsigned until = pressure.cycles + 2; pressure.cycles < until;)
        ;
}

static void own_handlers(void)
{
    /* As a daemon does when it starts. */
    EXPECT(signal(SIGURG, SIG_IGN) == SIG_DFL);
    await_two_cycles_without_a_call();

    struct sigaction old, action = {.sa_handler = count_signal};
    EXPECT(sigaction(SIGURG, &action, &old) == 0 && old.sa_handler == SIG_IGN);
    await_two_cycles_without_a_call();
    /* Under ThreadSanitizer, one of ours can reach the handler while it is being installed. It also
     * holds only one SIGURG for each thread, and so can merge the program's with one of ours. */
    int strays = caught[SIGURG];
    EXPECT(strays == 0 || __tsan_acquire);
    kill(getpid(), SIGURG);
    for (; caught[SIGURG] == strays; weft_sleep(WEFT_MILLISECOND))
        if (__tsan_acquire)
            kill(getpid(), SIGURG);

    sigset_t all, before;
    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, &before);
    await_two_cycles_without_a_call();
    pthread_sigmask(SIG_SETMASK, &before, NULL);
}

static atomic_bool woken;

static void *keep_signalling(void *thread)
{
    while (!woken) {
        pthread_kill(*(pthread_t *)thread, SIGUSR1);
        nanosleep(&wait_time, NULL);
    }
    return NULL;
}

static void own_signal_still_interrupts(void)
{
    sigaction(SIGUSR1, &(struct sigaction){.sa_handler = count_signal}, NULL);
    pthread_t self = pthread_self(), sender;
    EXPECT(pthread_create(&sender, NULL, keep_signalling, &self) == 0);
    int before = caught[SIGUSR1];
    EXPECT(pause() == -1 && errno == EINTR && caught[SIGUSR1] > before);
    EXPECT(sleep(1000) > 0);
    woken = true;
    pthread_join(sender, NULL);
}

static void *sleep_for_ever(void *unused)
{
    for (;;)
        sleep(1000);
    return unused;
}

static void plain_thread_can_be_canceled(void)
{
    pthread_t thread;
    void *result;
    EXPECT(pthread_create(&thread, NULL, sleep_for_ever, NULL) == 0);
    EXPECT(pthread_cancel(thread) == 0 && pthread_join(thread, &result) == 0);
    EXPECT(result == PTHREAD_CANCELED);
}

static void forked_child_is_refused(void)
{
    int ends[2], status;
    EXPECT(pipe(ends) == 0);
    pid_t child = fork();
    if (child == 0) {
        dup2(ends[1], STDERR_FILENO);
        weft_yield();
        _exit(0);
    }
    EXPECT(waitpid(child, &status, 0) == child && WIFEXITED(status) && WEXITSTATUS(status) == 2);
    char message[256] = {0};
    EXPECT(read(ends[0], message, sizeof message - 1) > 0 && strstr(message, "forked child"));
}

static void run(void *unused)
{
    (void)unused;
    static check_fn *const checks[] = {sleeps,          raw_calls,      sleep_in_a_loaded_library,
                                       polls,           selects,        timed_waits,
                                       socket_timeouts, long_transfers, name_lookup};
    void *library = dlopen("libsqlite3.so.0", RTLD_LAZY);
    EXPECT(library);
    library_sleep = (int (*)(int))dlsym(library, "sqlite3_sleep");

    weft_maxprocs(2);
    pressure_begin(1);
    RUN_CHECKS(checks, 1, 40);
    /* Apart from those: in any threaded program, the SIGCHLD that `system` blocks goes to another
     * thread, and the kernel does not restart epoll_wait or sigtimedwait even for an ignored one.
     */
    run_checks(&(check_fn *){children}, 1, 3, 20);
    own_handlers();
    own_signal_still_interrupts();
    plain_thread_can_be_canceled();
    forked_child_is_refused();
    pressure_end();
}

int main(void)
{
    return weft_run(run, NULL) != WEFT_OK;
}
