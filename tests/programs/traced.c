/* traced MODE [ARGS]: programs for the tests of recording. main lists the modes. */
#include <weft.h>

#include <fcntl.h>
#include <inttypes.h>
#include <pthread.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

#define MILLISECONDS(count) ((count)*INT64_C(1000000))
#define MUST(status) must(status, __LINE__)
#define EXPECT(condition) must((condition) ? WEFT_OK : WEFT_INVALID, __LINE__)

static char **args;

static void must(weft_status status, int line)
{
    if (status != WEFT_OK) {
        fprintf(stderr, "traced.c:%d: %s\n", line, weft_status_text(status));
        _exit(1);
    }
}

static long number(int index)
{
    return strtol(args[index], NULL, 10);
}

struct node {
    WEFT_REF(struct node) next;
    char filler[100];
};
static WEFT_TYPE(node_type, struct node, next);

static void echo_once(void *ch)
{
    weft_chan_send(ch, &(int){1});
}

static void serve_request(weft_chan *ch)
{
    weft_context *task = weft_task_begin(NULL, "request");
    weft_region region = weft_region_begin(task, "allocate");
    struct node *list = NULL;
    for (int i = 0; i < 200; i++) {
        struct node *node = WEFT_NEW(node_type);
        WEFT_STORE(node->next, list);
        list = node;
    }
    MUST(weft_go(echo_once, ch));
    weft_chan_recv(ch, &(int){0});
    weft_keep_alive(list);
    weft_region_end(region);
    weft_task_end(task);
}

static void serve_requests(void *unused)
{
    (void)unused;
    for (weft_chan *ch = weft_chan_make(sizeof(int), 0);; weft_yield())
        serve_request(ch);
}

static void block_in_kernel(void *unused)
{
    for ((void)unused;; weft_yield())
        usleep(3000);
}

static void spin(void *unused)
{
    for ((void)unused;; weft_sleep(MILLISECONDS(20)))
        for (int64_t until = weft_now() + MILLISECONDS(25); weft_now() < until;) {
        }
}

static void park(void *unused)
{
    (void)unused;
    weft_chan_recv(NULL, &(int){0});
}

static void *visit(void *unused)
{
    weft_log(NULL, "thread", "visiting");
    weft_sleep(MILLISECONDS(1));
    return unused;
}

static void *send_visitors(void *unused)
{
    for (pthread_t thread; pthread_create(&thread, NULL, visit, NULL) == 0;)
        pthread_join(thread, NULL);
    return unused;
}

/* A little of everything that makes events. */
static void start_load(void)
{
    pthread_t thread;
    EXPECT(pthread_create(&thread, NULL, send_visitors, NULL) == 0);
    MUST(weft_go(spin, NULL));
    for (int i = 0; i < 4; i++) {
        MUST(weft_go(serve_requests, NULL));
        MUST(weft_go(block_in_kernel, NULL));
        MUST(weft_go(park, NULL));
    }
}

/* load MILLISECONDS */
static void load(void)
{
    start_load();
    weft_sleep(MILLISECONDS(number(0)));
}

/* markers FILE: logs 1, 2, 3... under load for ever. FILE holds its pid and the last one logged. */
static void markers(void)
{
    int fd = open(args[0], O_RDWR | O_CREAT | O_TRUNC, 0600);
    EXPECT(fd >= 0 && ftruncate(fd, 2 * sizeof(uint64_t)) == 0);
    _Atomic uint64_t *shown = mmap(NULL, 2 * sizeof *shown, PROT_WRITE, MAP_SHARED, fd, 0);
    EXPECT(shown != MAP_FAILED);
    start_load();
    shown[0] = getpid();
    for (uint64_t marker = 1;; marker++) {
        weft_logf(NULL, "marker", "%" PRIu64, marker);
        shown[1] = marker;
        weft_yield();
    }
}

static int overflow(int depth)
{
    volatile char frame[256] = {(char)depth};
    weft_log(NULL, "depth", "deeper");
    return depth < 0 ? 0 : overflow(depth + 1) + frame[0];
}

/* die HOW [TRACE] */
static void die(void)
{
    if (args[1])
        MUST(weft_trace_start(args[1]));
    MUST(weft_go(park, NULL));
    weft_log(NULL, "marker", "last words");
    if (strcmp(args[0], "segfault") == 0)
        raise(SIGSEGV);
    if (strcmp(args[0], "abort") == 0)
        abort();
    if (strcmp(args[0], "overflow") == 0)
        overflow(0);
    if (strcmp(args[0], "deadlock") == 0)
        park(NULL);
    if (strcmp(args[0], "kill") == 0)
        raise(SIGKILL);
    if (strcmp(args[0], "return") != 0)
        exit((int)number(0));
}

/* twice A B: two traces from code, under load. */
static void twice(void)
{
    start_load();
    EXPECT(weft_trace_stop() == WEFT_WRONG_STATE);
    EXPECT(weft_trace_start("/no/such/folder/trace") == ENOENT);
    for (int i = 0; i < 2; i++) {
        weft_sleep(MILLISECONDS(20));
        MUST(weft_trace_start(args[i]));
        EXPECT(weft_trace_enabled() && weft_trace_start(args[i]) == WEFT_WRONG_STATE);
        weft_log(NULL, "marker", args[i]);
        weft_sleep(MILLISECONDS(50));
        MUST(weft_trace_stop());
    }
}

static void churn(long goroutines)
{
    weft_chan *ch = weft_chan_make(sizeof(int), 0);
    for (long i = 0; i < goroutines; i++) {
        MUST(weft_go(echo_once, ch));
        weft_chan_recv(ch, &(int){0});
    }
    weft_chan_free(ch);
}

/* stall: traces to standard output, and says on standard error when it has churned. The ring is too
 * small to hold what a stalled reader misses. It ends when standard input does. */
static void stall(void)
{
    MUST(weft_ring_start(&(weft_ring_options){.bytes = 1 << 20}));
    MUST(weft_trace_start_fd(STDOUT_FILENO));
    start_load();
    churn(number(0));
    fputs("churned\n", stderr);
    while (getchar() != EOF) {
    }
    weft_sleep(MILLISECONDS(20));
    MUST(weft_trace_stop());
}

static long resident_kib(void)
{
    FILE *file = fopen("/proc/self/statm", "r");
    char text[128];
    EXPECT(file && fgets(text, sizeof text, file));
    fclose(file);
    return strtol(strchr(text, ' '), NULL, 10) * 4;
}

/* wrap GOROUTINES SNAPSHOT: prints how many KiB the second half of the run added. */
static void wrap(void)
{
    MUST(weft_ring_start(&(weft_ring_options){.bytes = 1 << 20}));
    churn(number(0) / 2);
    long before = resident_kib();
    churn(number(0) / 2);
    printf("%ld\n", resident_kib() - before);
    MUST(weft_ring_snapshot(args[1]));
    MUST(weft_ring_stop());
    EXPECT(weft_ring_snapshot(args[1]) == WEFT_WRONG_STATE && !weft_trace_enabled());
}

static void take_snapshot(void *done)
{
    char path[4096];
    snprintf(path, sizeof path, "%s/%" PRIu64 ".trace", args[1], weft_goroutine_id());
    MUST(weft_ring_snapshot(path));
    echo_once(done);
}

/* snapshots COUNT FOLDER: all at once, under load. */
static void snapshots(void)
{
    weft_chan *done = weft_chan_make(sizeof(int), 0);
    MUST(weft_ring_start(&(weft_ring_options){.bytes = 1 << 20}));
    start_load();
    for (long i = 0; i < number(0); i++)
        MUST(weft_go(take_snapshot, done));
    for (long i = 0; i < number(0); i++)
        weft_chan_recv(done, &(int){0});
    weft_chan_free(done);
}

/* slow ROUNDS: each has a task and a region of 30 ms, a pause, and 100 more goroutines. */
static void slow(void)
{
    for (long round = 0; round < number(0); round++) {
        weft_context *task = weft_task_begin(NULL, "slow task");
        weft_region region = weft_region_begin(task, "slow region");
        for (int i = 0; i < 100; i++)
            MUST(weft_go(park, NULL));
        weft_sleep(MILLISECONDS(30));
        weft_gc();
        weft_region_end(region);
        weft_task_end(task);
    }
}

static void annotate(void)
{
    const char *header = "00-4bf92f3577b34da6a3ce929d0e0e4736-00F067AA0BA902B7-01";
    weft_context *outer = weft_task_begin_span(NULL, "outer", header);
    weft_context *timed = weft_context_with_timeout(outer, MILLISECONDS(60000));
    weft_context *inner = weft_task_begin_span(timed, "inner", "00-malformed");
    EXPECT(weft_task_id(timed) == weft_task_id(outer) &&
           weft_task_id(inner) != weft_task_id(outer));
    EXPECT(strcmp(weft_task_trace_id(inner), "4bf92f3577b34da6a3ce929d0e0e4736") == 0);
    EXPECT(strcmp(weft_task_span_id(timed), "00f067aa0ba902b7") == 0);
    EXPECT(weft_task_id(NULL) == 0 && !*weft_task_trace_id(NULL));

    weft_region first = weft_region_begin(inner, "first");
    weft_region second = weft_region_begin(inner, "second");
    weft_region_end(first); /* out of turn */
    weft_region_end(second);
    weft_region_end(first);
    weft_logf(timed, "long", "%1023dé", 1);
    weft_log(inner, NULL, NULL);

    weft_context_free(inner); /* ends it too */
    weft_context_free(timed);
    weft_task_end(outer);
}

/* children SELF: a forked child that exits, and one that runs weft itself. */
static void children(void)
{
    for (int execs = 0; execs < 2; execs++) {
        pid_t child = fork();
        if (child == 0 && execs)
            execl(args[0], args[0], "die", "return", NULL);
        if (child == 0) {
            weft_log(NULL, "marker", "last words");
            _exit(weft_trace_enabled());
        }
        int status = -1;
        EXPECT(waitpid(child, &status, 0) == child && status == 0);
    }
    weft_log(NULL, "marker", "parent");
}

static __attribute__((noinline)) void park_along(uintptr_t path)
{
    static volatile int lefts, rights;
    if (path == 1) {
        park(NULL);
    } else if (path % 2) {
        park_along(path / 2);
        lefts++;
    } else {
        park_along(path / 2);
        rights++;
    }
}

static void park_apart(void *path)
{
    park_along((uintptr_t)path);
}

/* distinct COUNT: that many goroutines, no two with the same stack. */
static void distinct(void)
{
    for (uintptr_t i = 1; i <= (uintptr_t)number(0); i++)
        MUST(weft_go(park_apart, (void *)i));
    weft_sleep(MILLISECONDS(50));
}

/* closing COMMAND: closes every descriptor that it did not open, and runs the command. */
static void closing(void)
{
    closefrom(STDERR_FILENO + 1);
    int status = system(args[0]); // NOLINT(cert-env33-c)
    exit(WEXITSTATUS(status));
}

static void run(void *name)
{
    static const struct {
        const char *name;
        void (*run)(void);
    } modes[] = {{"load", load},         {"markers", markers}, {"die", die},
                 {"twice", twice},       {"stall", stall},     {"snapshots", snapshots},
                 {"wrap", wrap},         {"slow", slow},       {"annotate", annotate},
                 {"children", children}, {"around", annotate}, {"distinct", distinct},
                 {"closing", closing}};
    for (size_t i = 0; i < sizeof modes / sizeof *modes; i++)
        if (strcmp(name, modes[i].name) == 0)
            modes[i].run();
}

int main(int argc, char **argv)
{
    EXPECT(argc > 1);
    args = argv + 2;
    bool around = strcmp(argv[1], "around") == 0; /* around TRACE: from outside weft_run */
    if (around)
        MUST(weft_trace_start(args[0]));
    if (weft_run(run, argv[1]) != WEFT_OK)
        return 2;
    if (around)
        MUST(weft_trace_stop());
    return 0;
}
