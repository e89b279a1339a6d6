#include "tests/support/observe.h"

#include <pthread.h>
#include <signal.h>
#include <string.h>
#include <sys/eventfd.h>
#include <sys/resource.h>
#include <sys/socket.h>
#include <unistd.h>

enum { BLOCK = 300000 }; /* more than a pipe or a socket holds */

static weft_waitgroup group;
static weft_fd in, out;

struct reader {
    weft_context *context;
    weft_status wanted;
};

static void read_one(void *arg)
{
    const struct reader *reader = arg;
    EXPECT(weft_read_full(reader->context, in, &(char){0}, 1, NULL) == reader->wanted);
    weft_waitgroup_done(&group);
}

static void park_readers(int count, struct reader *reader)
{
    EXPECT(weft_pipe(&in, &out) == WEFT_OK);
    weft_waitgroup_add(&group, count);
    for (int i = 0; i < count; i++)
        must_go(read_one, reader);
    await_parked(count, WAIT_NETWORK);
}

GOROUTINE_TEST(every_waiting_reader_gets_its_byte, 2)
{
    park_readers(3, &(struct reader){NULL, WEFT_OK});
    EXPECT(weft_write(NULL, out, "abc", 3, NULL) == WEFT_OK);
    weft_waitgroup_wait(&group);
}

GOROUTINE_TEST(closing_wakes_the_waiters_and_the_old_name_stays_closed, 2)
{
    park_readers(3, &(struct reader){NULL, WEFT_CLOSED});
    weft_fd old = in;
    int number = weft_fd_number(old);
    EXPECT(weft_close(old) == WEFT_OK);
    weft_waitgroup_wait(&group);

    park_readers(1, &(struct reader){NULL, WEFT_EOF});
    EXPECT(weft_fd_number(in) == number && weft_fd_number(old) == -1);
    EXPECT(weft_close(old) == WEFT_CLOSED && weft_close((weft_fd){0}) == WEFT_CLOSED);
    EXPECT(weft_fd_set_deadline(old, WEFT_READ, 0) == WEFT_CLOSED);
    EXPECT(weft_fd_wait(NULL, old, WEFT_READ) == WEFT_CLOSED);
    weft_close(out);
    weft_waitgroup_wait(&group);
}

GOROUTINE_TEST(a_context_ends_a_wait, 2)
{
    struct reader reader = {weft_context_make(NULL), WEFT_CANCELED};
    park_readers(2, &reader);
    weft_context_cancel(reader.context, NULL);
    weft_waitgroup_wait(&group);
    weft_context_free(reader.context);
}

GOROUTINE_TEST(a_deadline_reaches_a_waiting_call_and_can_be_lifted, 1)
{
    park_readers(1, &(struct reader){NULL, WEFT_TIMED_OUT});
    int64_t when = weft_now() + 300 * WEFT_MICROSECOND;
    weft_fd_set_deadline(in, WEFT_READ, when);
    weft_waitgroup_wait(&group);
    EXPECT(weft_now() >= when);

    EXPECT(weft_write(NULL, out, "x", 1, NULL) == WEFT_OK);
    EXPECT(weft_read_full(NULL, in, &(char){0}, 1, NULL) == WEFT_TIMED_OUT);
    weft_fd_set_deadline(in, WEFT_READ, WEFT_NO_DEADLINE);
    EXPECT(weft_read_full(NULL, in, &(char){0}, 1, NULL) == WEFT_OK);
}

static void open_socket_pair(void)
{
    int pair[2];
    EXPECT(socketpair(AF_UNIX, SOCK_STREAM, 0, pair) == 0);
    EXPECT(weft_fd_adopt(pair[0], &in) == WEFT_OK && weft_fd_adopt(pair[1], &out) == WEFT_OK);
}

GOROUTINE_TEST(a_broken_pipe_is_an_error_and_no_signal, 1)
{
    signal(SIGPIPE, SIG_DFL);
    EXPECT(weft_pipe(&in, &out) == WEFT_OK && weft_close(in) == WEFT_OK);
    EXPECT(weft_write(NULL, out, "x", 1, NULL) == EPIPE);
    open_socket_pair();
    weft_close(in);
    EXPECT(weft_write(NULL, out, "x", 1, NULL) == EPIPE);
    sigset_t blocked;
    EXPECT(pthread_sigmask(SIG_BLOCK, NULL, &blocked) == 0 && !sigismember(&blocked, SIGPIPE));
}

static void write_blocks(void *letter)
{
    char *block = memset(malloc(BLOCK), *(char *)letter, BLOCK);
    while (weft_write(NULL, out, block, BLOCK, NULL) == WEFT_OK)
        ;
    free(block);
    weft_waitgroup_done(&group);
}

GOROUTINE_TEST(large_writes_stay_whole_and_every_writer_gets_turns, 3)
{
    open_socket_pair();
    weft_waitgroup_add(&group, 3);
    must_go(write_blocks, "a");
    must_go(write_blocks, "b");
    must_go(write_blocks, "c");
    static char block[BLOCK];
    for (int turns[3] = {0}; turns[0] < 5 || turns[1] < 5 || turns[2] < 5;) {
        EXPECT(weft_read_full(NULL, in, block, BLOCK, NULL) == WEFT_OK);
        EXPECT(memcmp(block, block + 1, BLOCK - 1) == 0);
        turns[block[0] - 'a']++;
    }
    await_parked(3, WAIT_NETWORK);
    weft_context *context = weft_context_with_timeout(NULL, WEFT_MILLISECOND);
    size_t count;
    EXPECT(weft_write(context, out, "x", 1, &count) == WEFT_TIMED_OUT && count == 0);
    weft_context_free(context);
    weft_close(out);
    weft_waitgroup_wait(&group);
}

static void *ring_late(void *number)
{
    usleep(2000);
    eventfd_write(*(int *)number, 1);
    return NULL;
}

GOROUTINE_TEST(any_pollable_descriptor_can_be_awaited, 1)
{
    int number = eventfd(0, 0);
    EXPECT(weft_fd_adopt(number, &in) == WEFT_OK);
    EXPECT(weft_fd_adopt(number, &out) == WEFT_WRONG_STATE && weft_fd_adopt(-1, &out) == EBADF);
    pthread_t thread;
    EXPECT(pthread_create(&thread, NULL, ring_late, &number) == 0);
    for (int again = 0; again < 2; again++)
        EXPECT(weft_fd_wait(NULL, in, WEFT_READ) == WEFT_OK);
    eventfd_t value;
    EXPECT(eventfd_read(number, &value) == 0 && value == 1);
    pthread_join(thread, NULL);
}

GOROUTINE_TEST(a_plain_file_works_too, 1)
{
    FILE *file = tmpfile();
    EXPECT(file && weft_fd_adopt(dup(fileno(file)), &in) == WEFT_OK);
    EXPECT(weft_write(NULL, in, "text", 4, NULL) == WEFT_OK);
    lseek(weft_fd_number(in), 0, SEEK_SET);
    char text[8];
    size_t count;
    EXPECT(weft_read_full(NULL, in, text, sizeof text, &count) == WEFT_EOF && count == 4);
    EXPECT(weft_close(in) == WEFT_OK && fclose(file) == 0);
}

GOROUTINE_TEST(running_out_of_descriptors_is_an_error_that_passes, 1)
{
    struct rlimit usual;
    getrlimit(RLIMIT_NOFILE, &usual);
    /* One more each time, so that it fails at each step of starting the poller. */
    weft_status status = EMFILE;
    int first_free = dup(STDERR_FILENO), room = 0;
    close(first_free);
    for (; status == EMFILE; room++) {
        setrlimit(RLIMIT_NOFILE, &(struct rlimit){first_free + room, usual.rlim_max});
        status = weft_pipe(&in, &out);
    }
    setrlimit(RLIMIT_NOFILE, &usual);
    EXPECT(status == WEFT_OK && room > 4 && weft_fd_number(in) == first_free);
}

static void *read_on_a_plain_thread(void *arg)
{
    read_one(arg);
    return NULL;
}

GOROUTINE_TEST(a_plain_thread_can_wait, 1)
{
    EXPECT(weft_pipe(&in, &out) == WEFT_OK);
    weft_waitgroup_add(&group, 1);
    pthread_t thread;
    EXPECT(pthread_create(&thread, NULL, read_on_a_plain_thread, &(struct reader){0}) == 0);
    await_parked(1, WAIT_NETWORK);
    EXPECT(weft_write(NULL, out, "x", 1, NULL) == WEFT_OK);
    pthread_join(thread, NULL);
}

static int alarm_output;

static void write_on_alarm(int number)
{
    (void)number;
    if (write(alarm_output, "x", 1) != 1)
        abort();
}

GOROUTINE_TEST(awaiting_a_descriptor_is_no_deadlock, 2)
{
    EXPECT(weft_pipe(&in, &out) == WEFT_OK);
    alarm_output = weft_fd_number(out);
    signal(SIGALRM, write_on_alarm);
    ualarm(700000, 0); /* time for the check to run more than once */
    EXPECT(weft_read_full(NULL, in, &(char){0}, 1, NULL) == WEFT_OK);
}

/* Each byte says which pipe it was meant for, while numbers are closed and reused all round. */
struct tagged {
    weft_fd in;
    uint64_t tag;
    weft_waitgroup done;
};

static void read_own_tags(void *arg)
{
    struct tagged *pipe = arg;
    weft_status status;
    for (uint64_t tag;
         (status = weft_read_full(NULL, pipe->in, &tag, sizeof tag, NULL)) == WEFT_OK;)
        EXPECT(tag == pipe->tag);
    EXPECT(status == WEFT_CLOSED);
    weft_waitgroup_done(&pipe->done);
}

static void open_and_close(void *unused)
{
    (void)unused;
    uint64_t random = test_seed() + weft_goroutine_id();
    for (int i = 0; i < 500; i++) {
        struct tagged pipe = {.tag = test_random(&random)};
        weft_fd sink;
        EXPECT(weft_pipe(&pipe.in, &sink) == WEFT_OK);
        weft_waitgroup_add(&pipe.done, 1);
        must_go(read_own_tags, &pipe);
        for (int writes = pipe.tag % 3; writes; writes--, weft_yield())
            EXPECT(weft_write(NULL, sink, &pipe.tag, sizeof pipe.tag, NULL) == WEFT_OK);
        EXPECT(weft_close(pipe.in) == WEFT_OK && weft_close(sink) == WEFT_OK);
        weft_waitgroup_wait(&pipe.done);
    }
    weft_waitgroup_done(&group);
}

GOROUTINE_TEST(a_reused_number_never_reaches_the_wrong_reader, 4)
{
    go_and_wait(&group, 8, open_and_close, NULL);
}

TEST_MAIN(every_waiting_reader_gets_its_byte,
          closing_wakes_the_waiters_and_the_old_name_stays_closed, a_context_ends_a_wait,
          a_deadline_reaches_a_waiting_call_and_can_be_lifted,
          a_broken_pipe_is_an_error_and_no_signal,
          large_writes_stay_whole_and_every_writer_gets_turns,
          any_pollable_descriptor_can_be_awaited, a_plain_file_works_too,
          running_out_of_descriptors_is_an_error_that_passes, a_plain_thread_can_wait,
          awaiting_a_descriptor_is_no_deadlock, a_reused_number_never_reaches_the_wrong_reader)
