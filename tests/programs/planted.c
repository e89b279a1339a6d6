/* Services with one planted cause of slowness each, and their healthy twins.
 *
 *   planted CAUSE sick|healthy TRACE
 *
 * tests/bench/planted/main.go is the same in Go. */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>
#include <weft.h>

#define MS WEFT_MILLISECOND
#define NOINLINE __attribute__((noinline))

static bool sick;
static const char *trace_path;
static weft_waitgroup requests;
static void (*handler)(int n);

static void check(weft_status status)
{
    if (status != WEFT_OK) {
        fprintf(stderr, "planted: %s\n", weft_status_text(status));
        exit(1);
    }
}

/* A loop with no call in it, so only a signal can stop it. A round takes about a microsecond. */
static NOINLINE void compute(int rounds)
{
    uint64_t x = 1;
    for (int i = 0; i < rounds * 700; i++)
        x = x * 6364136223846793005 + (x >> 7) + 1;
    __asm__ volatile("" ::"r"(x));
}

static void request(void *n)
{
    handler((int)(intptr_t)n);
    weft_waitgroup_done(&requests);
}

/* Starts `batch` requests every `gap_ns`, each as a goroutine, and waits for them all. */
static void serve(int64_t gap_ns, int batch, void (*handle)(int n))
{
    handler = handle;
    check(weft_trace_start(trace_path));
    intptr_t n = 0;
    for (int64_t end = weft_now() + 1500 * MS; weft_now() < end; weft_sleep(gap_ns)) {
        weft_waitgroup_add(&requests, batch);
        for (int i = 0; i < batch; i++)
            check(weft_go(request, (void *)n++));
    }
    weft_waitgroup_wait(&requests);
    check(weft_trace_stop());
}

struct node {
    WEFT_REF(struct node) next, other;
    char payload[48];
};
static WEFT_TYPE(node_type, struct node, next, other);
static WEFT_ROOT(struct node) live;

static NOINLINE struct node *list(int nodes)
{
    struct node *head = NULL;
    for (int i = 0; i < nodes; i++) {
        struct node *node = WEFT_NEW(node_type);
        WEFT_STORE(node->next, head);
        head = node;
    }
    return head;
}

static void retain(int mib)
{
    WEFT_SET_ROOT(live, list(mib * 16));
    for (struct node *at = live.ptr; at; at = at->next.ptr)
        WEFT_STORE(at->other, list(1024));
}

static void allocate_array(int n)
{
    (void)n;
    weft_keep_alive(weft_new_array(&node_type, sick ? 1 << 15 : 8));
}

static void assist(void)
{
    retain(sick ? 96 : 1);
    weft_set_gc_percent(sick ? 30 : 800);
    serve(2 * MS, 1, allocate_array);
}

static void allocate_list(int n)
{
    (void)n;
    list(400);
}

static void memory_limit(void)
{
    retain(48);
    weft_set_memory_limit(sick ? 50 << 20 : 1 << 30);
    serve(MS, 1, allocate_list);
}

static void crunch(void *rest_ms)
{
    for (;;) {
        compute(sick ? 150000 : 20);
        weft_sleep((intptr_t)rest_ms * MS);
    }
}

static void collect_often(void *arg)
{
    for ((void)arg;; weft_gc())
        weft_sleep(100 * MS);
}

static void nap(int n)
{
    (void)n;
    weft_sleep(2 * MS);
}

/* Needs GODEBUG=asyncpreemptoff=1. */
static void held_pause(void)
{
    check(weft_go(crunch, (void *)5));
    check(weft_go(collect_often, NULL));
    serve(MS, 1, nap);
}

static void compute_twice(int n)
{
    (void)n;
    compute(10);
    weft_yield();
    compute(10);
}

static void cpu_hog(void)
{
    for (int i = 0; i < 6; i++)
        check(weft_go(crunch, (void *)100));
    serve(MS, 4, compute_twice);
}

static void compute_once(int n)
{
    (void)n;
    compute(300);
}

static void too_few_procs(void)
{
    weft_maxprocs(sick ? 1 : 2);
    serve(sick ? 40 * MS : 2 * MS, sick ? 100 : 1, compute_once);
}

static void dawdle(int n)
{
    if (sick && n % 200 < 40)
        weft_sleep(3 * MS);
}

static void update(int n)
{
    static weft_mutex table;
    weft_mutex_lock(&table);
    dawdle(n);
    weft_mutex_unlock(&table);
}

static void lock(void)
{
    serve(MS, 1, update);
}

static weft_chan *queue;

static void consume(void *arg)
{
    (void)arg;
    for (int n; weft_chan_recv(queue, &n);)
        dawdle(n);
}

static void produce(int n)
{
    weft_chan_send(queue, &n);
}

static void channel(void)
{
    queue = weft_chan_make(sizeof(int), 4);
    check(weft_go(consume, NULL));
    serve(MS, 1, produce);
}

static void store(int n)
{
    weft_region region = weft_region_begin(NULL, "store");
    struct timespec delay = {.tv_nsec = sick && n % 40 == 0 ? 100 * MS : 1000};
    weft_blocking_begin();
    syscall(SYS_nanosleep, &delay, NULL);
    weft_blocking_end();
    weft_region_end(region);
}

static void blocking_call(void)
{
    serve(MS, 1, store);
}

static void answer(void *number)
{
    weft_fd fd;
    check(weft_fd_adopt((int)(intptr_t)number, &fd));
    for (int n; weft_read_full(NULL, fd, &n, sizeof n, NULL) == WEFT_OK;) {
        if (sick && n % 40 == 0)
            weft_sleep(100 * MS);
        check(weft_write(NULL, fd, &n, sizeof n, NULL));
    }
}

/* Request n has the trace id n + 1. */
static void look_up(int n)
{
    char traceparent[64];
    snprintf(traceparent, sizeof traceparent, "00-%032x-00f067aa0ba902b7-01", n + 1);
    weft_context *task = weft_task_begin_span(NULL, "lookup", traceparent);
    weft_fd fd;
    weft_chan_recv(queue, &fd);
    check(weft_write(task, fd, &n, sizeof n, NULL));
    check(weft_read_full(task, fd, &n, sizeof n, NULL));
    weft_chan_send(queue, &fd);
    weft_task_end(task);
}

static void network(void)
{
    enum { CONNECTIONS = 32 };
    queue = weft_chan_make(sizeof(weft_fd), CONNECTIONS);
    for (int i = 0, ends[2]; i < CONNECTIONS; i++) {
        weft_fd near;
        check(socketpair(AF_UNIX, SOCK_STREAM, 0, ends) == 0 ? WEFT_OK : errno);
        check(weft_fd_adopt(ends[0], &near));
        check(weft_go(answer, (void *)(intptr_t)ends[1]));
        weft_chan_send(queue, &near);
    }
    serve(MS, 1, look_up);
}

static void fetch(void *result)
{
    weft_chan_send(result, &(int){1});
}

static void give_up_sometimes(int n)
{
    weft_chan *result = weft_chan_make(sizeof(int), sick ? 0 : 1);
    check(weft_go(fetch, result));
    if (n % 10 != 0)
        weft_chan_recv(result, &n);
}

static void leak(void)
{
    serve(MS, 1, give_up_sometimes);
}

static const struct program {
    const char *cause;
    void (*run)(void);
} programs[] = {
    {"assist", assist},
    {"pause", held_pause},
    {"cpu_hog", cpu_hog},
    {"too_few_procs", too_few_procs},
    {"lock", lock},
    {"channel", channel},
    {"syscall", blocking_call},
    {"network", network},
    {"leak", leak},
    {"memory_limit", memory_limit},
};

static void start(void *program)
{
    weft_maxprocs(2);
    ((const struct program *)program)->run();
}

int main(int argc, char **argv)
{
    for (size_t i = 0; argc == 4 && i < sizeof programs / sizeof *programs; i++) {
        sick = strcmp(argv[2], "sick") == 0;
        trace_path = argv[3];
        if (strcmp(argv[1], programs[i].cause) == 0)
            return weft_run(start, (void *)&programs[i]) != WEFT_OK;
    }
    fputs("usage: planted CAUSE sick|healthy TRACE\n", stderr);
    return 2;
}
