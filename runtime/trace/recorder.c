#include "runtime/trace/recorder.h"

#include "runtime/base/print.h"
#include "runtime/sched/internal.h"
#include "runtime/trace/events.h"
#include "runtime/trace/flusher.h"
#include "tracer/module.h"
#include "tracer/unwind.h"

#include <fcntl.h>
#include <pthread.h>
#include <unistd.h>

/* How long the end of the program waits for a thread that is stuck in the middle of an event. */
#define SHUTDOWN_PATIENCE (10 * (int64_t)SECOND)

static struct {
    pthread_mutex_t mutex;
    int users;
    bool attached, shut_down;
    struct ring_file file;
} recorder = {.mutex = PTHREAD_MUTEX_INITIALIZER, .file.fd = -1};

/* Its holder may be waiting for a P, so the caller's must be handed on while it waits. */
static void lock(void)
{
    if (pthread_mutex_trylock(&recorder.mutex) != 0) {
        weft_blocking_begin();
        pthread_mutex_lock(&recorder.mutex);
        weft_blocking_end();
    }
}

static void unlock(void)
{
    pthread_mutex_unlock(&recorder.mutex);
}

static void discard(void)
{
    recording_close(&tracer.recording);
    ring_file_close(&recorder.file, true);
}

static bool claim(void)
{
    bool claimed = recording_claim(&tracer.recording, recorder.file.fd) == 0;
    if (recorder.file.fd >= 0)
        close(recorder.file.fd);
    recorder.file.fd = -1;
    return claimed;
}

/* tracer.recording is mapped and claimed. */
static weft_status start(void)
{
    unwind_init();
    module_init();
    weft_status status = flusher_start();
    if (status != WEFT_OK)
        discard();
    return status;
}

static weft_status create(uint64_t cap, const char *path)
{
    clock_prepare();
    int error = path ? ring_file_create(&recorder.file, &tracer.recording, path, cap)
                     : recording_create(&tracer.recording, cap, -1);
    if (error)
        return error;
    claim();
    return start();
}

weft_status recorder_acquire(uint64_t cap, const char *path, bool *began)
{
    weft_status status = sched_init();
    if (status != WEFT_OK)
        return status;
    lock();
    if (recorder.shut_down ||
        (recorder.users && (flusher_is_stopped() || (path && !recorder.attached))))
        status = WEFT_WRONG_STATE;
    else if (!recorder.users)
        status = create(cap, path);
    if (began)
        *began = !recorder.users;
    recorder.users += status == WEFT_OK;
    unlock();
    return status;
}

bool recorder_share(void)
{
    lock();
    bool shared = recorder.users && !flusher_is_stopped();
    recorder.users += shared;
    unlock();
    return shared;
}

static void stop_now(void *deadline)
{
    flusher_stop(*(const int64_t *)deadline);
}

static void stop_by(int64_t deadline)
{
    sched_shielded_call(stop_now, &deadline);
}

void recorder_release(void)
{
    lock();
    if (--recorder.users == 0 && !recorder.shut_down) {
        stop_by(NEVER);
        discard();
    }
    unlock();
}

void recorder_cut_last(void)
{
    lock();
    if (recorder.users == 1)
        stop_by(NEVER);
    unlock();
    flusher_cut();
}

bool recorder_attach(const char *path)
{
    lock();
    int fd = recorder.users ? -1 : open(path, O_RDWR | O_CLOEXEC);
    weft_status status = recorder.users ? WEFT_WRONG_STATE
                         : fd < 0       ? errno
                                        : recording_open(&tracer.recording, fd, true);
    if (status == WEFT_OK) {
        clock_prepare();
        recorder.file.fd = fd;
        if (!claim())
            discard();
        else if ((status = start()) == WEFT_OK)
            recorder.attached = ++recorder.users;
    } else if (fd >= 0) {
        close(fd);
    }
    unlock();
    /* Other failures mean that the recording is another process's, or is over. */
    if (status == ENOMEM || status == EMFILE || status == WEFT_NO_MEMORY ||
        status == WEFT_NO_THREADS)
        print_error("weft: cannot record this program: %s\n", weft_status_text(status));
    return recorder.attached;
}

void recorder_shut_down(bool failed)
{
    lock();
    if (recorder.users && !recorder.shut_down) {
        stop_by(os_now() + SHUTDOWN_PATIENCE);
        if (recorder.file.path && !failed)
            unlink(recorder.file.path);
    }
    recorder.shut_down = true;
    unlock();
}
