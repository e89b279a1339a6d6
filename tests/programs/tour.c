/* tour [trace|ring|profile|die PATH]: a little of everything in the runtime, with every status
 * checked. Prints one sum, which is always the same, or says which call failed and exits with 2. */
#include <signal.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>
#include <weft.h>

enum { WORKERS = 200, LIST_LENGTH = 200 };

struct node {
    WEFT_REF(struct node) next;
    long value;
};
static WEFT_TYPE(node_type, struct node, next);

static const char *mode = "", *path;
static long sum;

static void check(weft_status status, const char *call)
{
    if (status == WEFT_OK)
        return;
    static atomic_flag exiting = ATOMIC_FLAG_INIT;
    while (atomic_flag_test_and_set(&exiting))
        pause();
    fprintf(stderr, "tour: %s: %s\n", call, weft_status_text(status));
    exit(2);
}

static void *made(void *object, const char *call)
{
    check(object ? WEFT_OK : WEFT_NO_MEMORY, call);
    return object;
}

#define CHECK(call) check(call, #call)
#define MADE(call) made(call, #call)

static weft_error *add_up_list(weft_context *context, void *results)
{
    struct node *list = NULL;
    for (long i = 0; i < LIST_LENGTH; i++) {
        struct node *node = WEFT_NEW(node_type);
        node->value = i;
        WEFT_STORE(node->next, list);
        list = node;
    }
    weft_new_bytes(40 << 10);
    weft_context_sleep(context, WEFT_MILLISECOND);
    long total = 0;
    for (; list; list = list->next.ptr)
        total += list->value;
    weft_chan_send(results, &total);
    return NULL;
}

static void fan_out(void)
{
    weft_context *context = MADE(weft_context_with_timeout(NULL, 600 * WEFT_SECOND));
    weft_errgroup *group = MADE(weft_errgroup_make(context, 0));
    weft_chan *results = MADE(weft_chan_make(sizeof(long), 0));
    for (int i = 0; i < WORKERS; i++)
        CHECK(weft_errgroup_go(group, add_up_list, results));
    weft_gc();
    for (long i = 0, total; i < WORKERS && weft_chan_recv(results, &total); i++)
        sum += total;
    weft_error_free(weft_errgroup_wait(group));
    weft_errgroup_free(group);
    weft_chan_free(results);
    weft_context_free(context);
}

static void greet(void *fd)
{
    CHECK(weft_write(NULL, *(weft_fd *)fd, &(long){7}, sizeof(long), NULL));
}

static void use_pipe_and_timer(void)
{
    static weft_fd read_end, write_end;
    long greeting;
    CHECK(weft_pipe(&read_end, &write_end));
    weft_timer *timer = MADE(weft_after(WEFT_MILLISECOND, greet, &write_end));
    CHECK(weft_read_full(NULL, read_end, &greeting, sizeof greeting, NULL));
    sum += greeting;
    weft_timer_free(timer);
}

static void write_profile(void)
{
    FILE *out = MADE(fopen(path, "w"));
    CHECK(weft_profile_write(WEFT_PROFILE_GOROUTINE, WEFT_PROFILE_PPROF, out));
    fclose(out);
}

static void tour(void *unused)
{
    (void)unused;
    if (strcmp(mode, "trace") == 0)
        CHECK(weft_trace_start(path));
    if (strcmp(mode, "ring") == 0)
        CHECK(weft_ring_start(&(weft_ring_options){.bytes = 4 << 20}));
    weft_context *task = MADE(weft_task_begin(NULL, "tour"));
    weft_region region = weft_region_begin(task, "fan out");
    fan_out();
    weft_region_end(region);
    weft_logf(task, "sum", "%ld", sum);
    use_pipe_and_timer();
    weft_task_end(task);
    if (strcmp(mode, "trace") == 0)
        CHECK(weft_trace_stop());
    if (strcmp(mode, "ring") == 0)
        CHECK(weft_ring_snapshot(path));
    if (strcmp(mode, "profile") == 0)
        write_profile();
    if (strcmp(mode, "die") == 0)
        raise(SIGKILL);
}

int main(int argc, char **argv)
{
    if (argc == 3) {
        mode = argv[1];
        path = argv[2];
    }
    CHECK(weft_run(tour, NULL));
    CHECK(printf("%ld\n", sum) < 0 || fflush(stdout) != 0 ? errno : WEFT_OK);
    return 0;
}
