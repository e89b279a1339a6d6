#include "httpdebug/request.h"

#include <fcntl.h>
#include <poll.h>
#include <pthread.h>
#include <stdarg.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <unistd.h>
#include <zstd.h>

#define PLAIN_TEXT "text/plain; charset=utf-8"

enum {
    /* Those that record mostly wait. The others compute, and queue for their turn. */
    MAX_RECORDING = 8,
    MAX_COMPUTING = 4,
    QUEUE_SECONDS = 30,
    /* For a body to be made and sent, beyond the time that it records for. */
    SENDING_SECONDS = 120,
    BLOCK_BYTES = 64 << 10,
};

struct places {
    pthread_mutex_t lock;
    pthread_cond_t freed;
    int free;
};

static struct places recording = {PTHREAD_MUTEX_INITIALIZER, PTHREAD_COND_INITIALIZER,
                                  MAX_RECORDING};
static struct places computing = {PTHREAD_MUTEX_INITIALIZER, PTHREAD_COND_INITIALIZER,
                                  MAX_COMPUTING};

struct transfer {
    struct job job;
    struct places *places;
    int pipe;  /* the end that is read */
    FILE *out; /* the other, which the job's thread closes */
    pthread_t thread;
    bool running;
    weft_status status;
    int64_t deadline;

    ZSTD_DStream *unpacker;
    ZSTD_inBuffer packed;
    char buffer[BLOCK_BYTES], out_buffer[BLOCK_BYTES];
};

/* A connection that stayed open would keep a thread, and so put off the report of a deadlock. */
static enum MHD_Result send_response(struct MHD_Connection *connection, unsigned code,
                                     const char *type, struct MHD_Response *response)
{
    if (!response)
        return MHD_NO;
    MHD_add_response_header(response, MHD_HTTP_HEADER_CONTENT_TYPE, type);
    MHD_add_response_header(response, MHD_HTTP_HEADER_CONNECTION, "close");
    MHD_add_response_header(response, "X-Content-Type-Options", "nosniff");
    if (code >= MHD_HTTP_BAD_REQUEST)
        MHD_add_response_header(response, "X-Go-Pprof", "1");
    if (code == MHD_HTTP_METHOD_NOT_ALLOWED)
        MHD_add_response_header(response, MHD_HTTP_HEADER_ALLOW, "GET, HEAD");
    enum MHD_Result result = MHD_queue_response(connection, code, response);
    MHD_destroy_response(response);
    return result;
}

enum MHD_Result reply_with(struct MHD_Connection *connection, unsigned code, const char *type,
                           const char *text)
{
    return send_response(
        connection, code, type,
        MHD_create_response_from_buffer(strlen(text), (void *)text, MHD_RESPMEM_MUST_COPY));
}

enum MHD_Result reply_redirect(struct MHD_Connection *connection, const char *path)
{
    struct MHD_Response *response = MHD_create_response_from_buffer(0, "", MHD_RESPMEM_PERSISTENT);
    if (response)
        MHD_add_response_header(response, MHD_HTTP_HEADER_LOCATION, path);
    return send_response(connection, MHD_HTTP_FOUND, PLAIN_TEXT, response);
}

enum MHD_Result reply_error(struct MHD_Connection *connection, unsigned code, const char *format,
                            ...)
{
    char line[256];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(line, sizeof line - 1, format, arguments);
    va_end(arguments);
    memcpy(line + strlen(line), "\n", 2);
    return reply_with(connection, code, PLAIN_TEXT, line);
}

static bool take_place(struct places *places, int patience_seconds)
{
    struct timespec deadline;
    clock_gettime(CLOCK_MONOTONIC, &deadline);
    deadline.tv_sec += patience_seconds;
    pthread_mutex_lock(&places->lock);
    while (!places->free &&
           pthread_cond_clockwait(&places->freed, &places->lock, CLOCK_MONOTONIC, &deadline) == 0)
        ;
    bool taken = places->free > 0;
    places->free -= taken;
    pthread_mutex_unlock(&places->lock);
    return taken;
}

static void give_place(struct places *places)
{
    pthread_mutex_lock(&places->lock);
    places->free++;
    pthread_cond_signal(&places->freed);
    pthread_mutex_unlock(&places->lock);
}

enum outcome { PIPE_READY, CLIENT_GONE, TIME_UP };

static enum outcome await_pipe(int pipe, short events, int client, int64_t deadline)
{
    struct pollfd both[] = {{pipe, events, 0}, {client, POLLRDHUP, 0}};
    for (int64_t left; (left = deadline - weft_now()) > 0;)
        if (poll(both, 2, (int)(left / WEFT_MILLISECOND) + 1) > 0)
            return both[1].revents ? CLIENT_GONE : PIPE_READY;
    return TIME_UP;
}

/* The only event on the pipe is the error that says that its reader has closed it. */
bool job_wait(const struct job *job, FILE *out)
{
    return await_pipe(fileno(out), 0, job->client, weft_now() + job->duration) == TIME_UP;
}

static void *run_job(void *arg)
{
    struct transfer *transfer = arg;
    transfer->status = transfer->job.run(&transfer->job, transfer->out);
    fclose(transfer->out);
    return NULL;
}

static weft_status job_outcome(struct transfer *transfer)
{
    if (transfer->running)
        pthread_join(transfer->thread, NULL);
    transfer->running = false;
    return transfer->status;
}

static void end_transfer(void *arg)
{
    struct transfer *transfer = arg;
    close(transfer->pipe);
    job_outcome(transfer);
    close(transfer->job.client);
    ZSTD_freeDStream(transfer->unpacker);
    give_place(transfer->places);
    free(transfer);
}

/* Returns how many bytes, or one of libmicrohttpd's two ends. */
static ssize_t read_pipe(struct transfer *transfer, char *buffer, size_t size)
{
    if (await_pipe(transfer->pipe, POLLIN, transfer->job.client, transfer->deadline) != PIPE_READY)
        return MHD_CONTENT_READER_END_WITH_ERROR;
    ssize_t count = read(transfer->pipe, buffer, size);
    if (count == 0 && job_outcome(transfer) == WEFT_OK)
        return MHD_CONTENT_READER_END_OF_STREAM;
    return count > 0 ? count : MHD_CONTENT_READER_END_WITH_ERROR;
}

static ssize_t read_unpacked(struct transfer *transfer, char *buffer, size_t size)
{
    for (ZSTD_outBuffer plain = {buffer, size, 0};;) {
        if (ZSTD_isError(ZSTD_decompressStream(transfer->unpacker, &plain, &transfer->packed)))
            return MHD_CONTENT_READER_END_WITH_ERROR;
        if (plain.pos)
            return (ssize_t)plain.pos;
        if (transfer->packed.pos < transfer->packed.size)
            continue;
        ssize_t count = read_pipe(transfer, transfer->buffer, sizeof transfer->buffer);
        if (count < 0)
            return count;
        transfer->packed = (ZSTD_inBuffer){transfer->buffer, count, 0};
    }
}

static ssize_t read_body(void *arg, uint64_t position, char *buffer, size_t size)
{
    (void)position;
    struct transfer *transfer = arg;
    return (transfer->unpacker ? read_unpacked : read_pipe)(transfer, buffer, size);
}

/* The socket is duplicated because libmicrohttpd may close it before it ends the transfer. */
static weft_status start_job(struct transfer *transfer, struct MHD_Connection *connection)
{
    int ends[2] = {-1, -1};
    int client = MHD_get_connection_info(connection, MHD_CONNECTION_INFO_CONNECTION_FD)->connect_fd;
    if ((transfer->job.client = fcntl(client, F_DUPFD_CLOEXEC, 0)) < 0 ||
        pipe2(ends, O_CLOEXEC) != 0)
        return errno;
    transfer->pipe = ends[0];
    if (!(transfer->out = fdopen(ends[1], "w"))) {
        close(ends[1]);
        return WEFT_NO_MEMORY;
    }
    setvbuf(transfer->out, transfer->out_buffer, _IOFBF, sizeof transfer->out_buffer);
    if (transfer->job.unpack && !(transfer->unpacker = ZSTD_createDStream())) {
        fclose(transfer->out);
        return WEFT_NO_MEMORY;
    }
    transfer->running = pthread_create(&transfer->thread, NULL, run_job, transfer) == 0;
    if (!transfer->running)
        fclose(transfer->out);
    return transfer->running ? WEFT_OK : WEFT_NO_THREADS;
}

/* The status line must wait until the job has either written something or failed. */
static weft_status await_first_byte(struct transfer *transfer)
{
    if (await_pipe(transfer->pipe, POLLIN, transfer->job.client, transfer->deadline) != PIPE_READY)
        return WEFT_TIMED_OUT;
    struct pollfd pipe = {transfer->pipe, POLLIN, 0};
    poll(&pipe, 1, 0);
    return pipe.revents & POLLIN ? WEFT_OK : job_outcome(transfer);
}

static enum MHD_Result send_body(struct MHD_Connection *connection, struct transfer *transfer)
{
    struct MHD_Response *response = MHD_create_response_from_callback(
        MHD_SIZE_UNKNOWN, BLOCK_BYTES, read_body, transfer, end_transfer);
    if (!response) {
        end_transfer(transfer);
        return MHD_NO;
    }
    if (!transfer->job.file_name)
        return send_response(connection, MHD_HTTP_OK, PLAIN_TEXT, response);
    char disposition[64];
    snprintf(disposition, sizeof disposition, "attachment; filename=\"%s\"",
             transfer->job.file_name);
    MHD_add_response_header(response, MHD_HTTP_HEADER_CONTENT_DISPOSITION, disposition);
    return send_response(connection, MHD_HTTP_OK, "application/octet-stream", response);
}

enum MHD_Result reply_by_job(struct MHD_Connection *connection, struct job job)
{
    struct places *places = job.duration ? &recording : &computing;
    unsigned allowed = job.duration / WEFT_SECOND + SENDING_SECONDS;
    MHD_set_connection_option(connection, MHD_CONNECTION_OPTION_TIMEOUT, allowed);
    if (!take_place(places, job.duration ? 0 : QUEUE_SECONDS))
        return reply_error(connection, MHD_HTTP_SERVICE_UNAVAILABLE,
                           "Too many profiles and traces are under way; try again later");
    struct transfer *transfer = malloc(sizeof *transfer);
    if (!transfer) {
        give_place(places);
        return MHD_NO;
    }
    memset(transfer, 0, offsetof(struct transfer, buffer));
    transfer->job = job;
    transfer->places = places;
    transfer->pipe = -1;
    transfer->deadline = weft_now() + allowed * WEFT_SECOND;
    weft_status status = start_job(transfer, connection);
    if (status == WEFT_OK && (status = await_first_byte(transfer)) == WEFT_OK)
        return send_body(connection, transfer);
    end_transfer(transfer);
    if (job.refuse && status == WEFT_WRONG_STATE)
        return job.refuse(connection);
    return reply_error(connection, MHD_HTTP_INTERNAL_SERVER_ERROR, "Could not record: %s",
                       weft_status_text(status));
}
