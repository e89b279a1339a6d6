/* Streams and snapshots: the two ways in which the program reads its own ring. Each runs on a
 * thread of the tracer's, whose stack is large enough for libdw and which no signal reaches. */
#include "runtime/trace/events.h"
#include "runtime/trace/flusher.h"
#include "runtime/trace/recorder.h"
#include "tracer/finisher.h"

#include <limits.h>
#include <pthread.h>
#include <stdlib.h>

struct stream {
    struct sink sink;
    weft_status (*finish)(void *state, weft_status status);
    struct ring_reader reader;
    struct boundary begins;
    _Atomic uint64_t last; /* the generation to end with */
    weft_status status;
    _Atomic uint32_t ended;
};

static _Atomic uint64_t history_bytes;

/* The waiter may free the word as soon as it is set, which the kernel does not mind. */
static void set_and_wake(_Atomic uint32_t *word)
{
    *word = true;
    os_wake(word, INT_MAX);
}

static void await_set(_Atomic uint32_t *word)
{
    while (!*word)
        blocking_wait(word, false, NEVER);
}

static weft_status follow(struct stream *stream, struct finisher *finisher)
{
    for (;;) {
        bool stopped = flusher_is_stopped();
        uint64_t closed = flusher_closed(), last = stream->last;
        int error = finisher_follow(finisher, &stream->reader.cursor, last);
        if (error || stopped || closed >= last)
            return error ? error : finisher_progress(finisher).generations ? WEFT_OK : ENOBUFS;
        flusher_await(closed);
    }
}

static void run_stream(void *arg)
{
    struct stream *stream = arg;
    struct finisher *finisher = finisher_open(&tracer.recording, stream->sink,
                                              stream->begins.generation, stream->begins.events);
    weft_status status = finisher ? follow(stream, finisher) : WEFT_NO_MEMORY;
    finisher_close(finisher);
    flusher_remove_reader(&stream->reader);
    stream->status = stream->finish ? stream->finish(stream->sink.state, status) : status;
    set_and_wake(&stream->ended);
}

weft_status stream_start(struct sink sink, weft_status (*finish)(void *state, weft_status status),
                         struct stream **result)
{
    struct stream *stream = malloc(sizeof *stream);
    if (!stream)
        return WEFT_NO_MEMORY;
    *stream = (struct stream){.sink = sink, .finish = finish, .last = UINT64_MAX};
    bool began;
    weft_status status = recorder_acquire(0, NULL, &began);
    if (status == WEFT_OK) {
        flusher_add_reader(&stream->reader);
        if (began)
            stream->reader.cursor = 0;
        else
            stream->begins = flusher_cut();
        if (os_thread_start("weft-stream", run_stream, stream)) {
            *result = stream;
            return WEFT_OK;
        }
        status = WEFT_NO_THREADS;
        flusher_remove_reader(&stream->reader);
        recorder_release();
    }
    free(stream);
    return status;
}

weft_status stream_stop(struct stream *stream)
{
    /* Set before the cut, which is what wakes the stream. */
    stream->last = tracer.epoch >> 1;
    recorder_cut_last();
    await_set(&stream->ended);
    weft_status status = stream->status;
    free(stream);
    recorder_release();
    return status;
}

bool stream_await_end(struct stream *stream, int64_t deadline)
{
    while (!stream->ended && os_now() < deadline)
        os_wait(&stream->ended, false, deadline);
    return stream->ended;
}

struct snapshot {
    struct sink sink;
    const char *cause;
    weft_status status;
    _Atomic uint32_t ended;
};

/* Copies the history first: finding its symbols takes long enough for a busy program to overwrite
 * the very event that was to be caught. */
static weft_status write_history(struct finisher *finisher, uint64_t last)
{
    struct bytes generations = {0}; /* an array of struct bytes */
    uint64_t cursor = ring_newest(&tracer.recording, history_bytes);
    bool failed = false;
    for (uint64_t number = 0; number < last && !failed;) {
        struct bytes records = {0};
        uint8_t *room = bytes_reserve(&generations, sizeof records);
        if (!room || !ring_read_generation(&tracer.recording, &cursor, &records)) {
            failed = !room || records.failed;
            bytes_free(&records);
            break;
        }
        number = ((const struct record *)records.data)->generation;
        bytes_add(&generations, &records, sizeof records);
    }
    int error = failed ? ENOMEM : 0;
    for (size_t at = 0; at < generations.size; at += sizeof(struct bytes)) {
        struct bytes *records = (struct bytes *)(generations.data + at);
        error = error ? error : finisher_write(finisher, records);
        bytes_free(records);
    }
    bytes_free(&generations);
    return error ? error : finisher_progress(finisher).generations ? WEFT_OK : ENOBUFS;
}

/* One at a time, so that many at once need no more memory than one. Each marks the trace only when
 * its turn has come, so that the mark cannot be overwritten while it waits. */
static void run_snapshot(void *arg)
{
    static pthread_mutex_t turn = PTHREAD_MUTEX_INITIALIZER;
    struct snapshot *snapshot = arg;
    pthread_mutex_lock(&turn);
    struct finisher *finisher = finisher_open(&tracer.recording, snapshot->sink, 0, UINT64_MAX);
    events_mark_snapshot(snapshot->cause);
    uint64_t last = flusher_cut().generation;
    snapshot->status = finisher ? write_history(finisher, last) : WEFT_NO_MEMORY;
    finisher_close(finisher);
    pthread_mutex_unlock(&turn);
    set_and_wake(&snapshot->ended);
}

weft_status snapshot_take(struct sink sink, const char *cause)
{
    if (!history_bytes || !recorder_share())
        return WEFT_WRONG_STATE;
    struct snapshot snapshot = {sink, cause, WEFT_NO_THREADS, false};
    if (os_thread_start("weft-snapshot", run_snapshot, &snapshot))
        await_set(&snapshot.ended);
    recorder_release();
    return snapshot.status;
}

weft_status snapshot_save(const char *path, const char *cause)
{
    struct trace_file file;
    weft_status status = history_bytes ? trace_file_open(&file, path) : WEFT_WRONG_STATE;
    if (status != WEFT_OK)
        return status;
    file.impatient = true;
    status = snapshot_take(trace_file_sink(&file, FORMAT_WEFT), cause);
    if (status != WEFT_OK)
        file.whole = 0; /* its end is what it was taken for */
    int error = trace_file_close(&file);
    return status != WEFT_OK ? status : error;
}

void snapshot_set_history(uint64_t bytes)
{
    history_bytes = bytes;
    flusher_keep(bytes);
}
