/* Turning traces and the ring on and off: from code, from the environment, and as the program ends.
 */
#include "runtime/base/print.h"
#include "runtime/trace/events.h"
#include "runtime/trace/flusher.h"
#include "runtime/trace/hooks.h"
#include "runtime/trace/recorder.h"
#include "runtime/trace/triggers.h"
#include "tracer/ring_settings.h"

#include <limits.h>
#include <pthread.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#define DEFAULT_RING_BYTES (UINT64_C(64) << 20)
#define FATAL_PATIENCE (3 * (int64_t)SECOND)

/* Of the one trace and of the one ring. ENDED is a trace whose outcome has not been asked for. */
enum state { OFF, CHANGING, ON, ENDED };

static struct {
    _Atomic enum state state;
    struct trace_file file;
    struct stream *stream;
    weft_status outcome;
} trace;

static _Atomic enum state ring_state;
static struct ring_settings from_environment;
static _Atomic bool in_forked_child;

static bool change(_Atomic enum state *state, enum state from)
{
    return !in_forked_child && atomic_compare_exchange_strong(state, &from, CHANGING);
}

static void end_trace(void)
{
    trace.file.impatient = true;
    trace.outcome = stream_stop(trace.stream);
    trace.state = ENDED;
}

static void shut_down(bool failed)
{
    if (in_forked_child)
        return;
    bool had_ring = change(&ring_state, ON);
    if (had_ring)
        triggers_stop();
    recorder_shut_down(failed);
    if (had_ring)
        ring_state = OFF;
    if (change(&trace.state, ON)) {
        end_trace();
        if (trace.outcome != WEFT_OK)
            print_error("weft: the trace could not be written to its end: %s\n",
                        weft_status_text(trace.outcome));
    }
}

/* A signal handler that calls exit may have cut anything short. The ring's file has it all. */
static void at_exit(int status, void *unused)
{
    (void)unused;
    const struct m *m = current_m();
    if (m && (load_relaxed(&m->in_runtime) || load_relaxed(&m->frozen)))
        trace_fatal();
    else
        shut_down(status != 0);
}

/* The child does not have the mapping. */
static void after_fork_in_child(void)
{
    in_forked_child = true;
    tracing = false;
    tracer.epoch = GENERATION_OFF << 1;
}

static void register_handlers(void)
{
    on_exit(at_exit, NULL);
    pthread_atfork(NULL, NULL, after_fork_in_child);
}

static void watch_the_process(void)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, register_handlers);
}

static weft_status close_trace(void *file, weft_status status)
{
    int error = trace_file_close(file);
    return status != WEFT_OK ? status : error;
}

static weft_status begin_trace(const char *path, int fd)
{
    if (!change(&trace.state, OFF))
        return WEFT_WRONG_STATE;
    watch_the_process();
    weft_status status = WEFT_OK;
    if (path)
        status = trace_file_open(&trace.file, path);
    else
        trace_file_adopt(&trace.file, fd);
    if (status == WEFT_OK) {
        trace.file.is_only_copy = true;
        struct sink sink = trace_file_sink(&trace.file, FORMAT_WEFT);
        if ((status = stream_start(sink, close_trace, &trace.stream)) != WEFT_OK)
            trace_file_close(&trace.file);
    }
    trace.state = status == WEFT_OK ? ON : OFF;
    return status;
}

weft_status weft_trace_start(const char *path)
{
    return path ? begin_trace(path, -1) : WEFT_INVALID;
}

weft_status weft_trace_start_fd(int fd)
{
    return fd >= 0 ? begin_trace(NULL, fd) : WEFT_INVALID;
}

weft_status weft_trace_stop(void)
{
    if (change(&trace.state, ON))
        end_trace();
    if (!change(&trace.state, ENDED))
        return WEFT_WRONG_STATE;
    weft_status outcome = trace.outcome;
    trace.state = OFF;
    return outcome;
}

bool weft_trace_enabled(void)
{
    return load_relaxed(&tracing);
}

static weft_status begin_ring(const weft_ring_options *options, uint64_t cap)
{
    weft_status status = recorder_acquire(cap, options->path, NULL);
    if (status != WEFT_OK)
        return status;
    uint64_t history = recording_geometry(cap).ring_bytes;
    uint64_t room = tracer.recording.geometry.ring_bytes; /* another user may have made it */
    snapshot_set_history(history < room ? history : room);
    if ((status = triggers_start(options)) != WEFT_OK) {
        snapshot_set_history(0);
        recorder_release();
    }
    return status;
}

weft_status weft_ring_start(const weft_ring_options *options)
{
    options = options ? options : &(weft_ring_options){0};
    uint64_t cap = options->bytes ? options->bytes : DEFAULT_RING_BYTES;
    if (cap < RING_MIN_BYTES || cap > RING_MAX_BYTES || options->task_ns < 0 ||
        options->region_ns < 0 || options->pause_ns < 0 || options->delay_ns < 0 ||
        options->interval_ns < 0)
        return WEFT_INVALID;
    if (!change(&ring_state, OFF))
        return WEFT_WRONG_STATE;
    watch_the_process();
    weft_status status = begin_ring(options, cap);
    ring_state = status == WEFT_OK ? ON : OFF;
    return status;
}

weft_status weft_ring_stop(void)
{
    if (!change(&ring_state, ON))
        return WEFT_WRONG_STATE;
    triggers_stop();
    snapshot_set_history(0);
    recorder_release();
    ring_state = OFF;
    return WEFT_OK;
}

weft_status weft_ring_snapshot(const char *path)
{
    return !path ? WEFT_INVALID : in_forked_child ? WEFT_WRONG_STATE : snapshot_save(path, "call");
}

weft_status weft_ring_snapshot_fd(int fd)
{
    if (fd < 0 || in_forked_child)
        return fd < 0 ? WEFT_INVALID : WEFT_WRONG_STATE;
    struct trace_file file;
    trace_file_adopt(&file, fd);
    file.impatient = true;
    return snapshot_take(trace_file_sink(&file, FORMAT_WEFT), "call");
}

/* Empty is as unset. A set-user-id program is not told where to write by its caller. */
static const char *variable(const char *name)
{
    const char *value = secure_getenv(name);
    return value && *value ? value : NULL;
}

weft_status trace_init(void)
{
    char problem[RING_PROBLEM_BYTES];
    const char *size = variable(RING_VARIABLE), *triggers = variable(TRIGGERS_VARIABLE);
    if (size && !ring_parse_size(size, &from_environment, problem))
        print_error("weft: " RING_VARIABLE ": %s\n", problem);
    else if (triggers && !ring_parse_triggers(triggers, &from_environment, problem))
        print_error("weft: " TRIGGERS_VARIABLE ": %s\n", problem);
    else
        return WEFT_OK;
    return WEFT_INVALID;
}

static weft_ring_options options_from_environment(uint64_t cap)
{
    const struct ring_settings *given = &from_environment;
    struct sigaction present;
    sigaction(SNAPSHOT_SIGNAL, NULL, &present);
    return (weft_ring_options){
        .bytes = cap,
        .snapshot_folder = variable(SNAPSHOTS_VARIABLE),
        .signal = present.sa_handler == SIG_DFL ? SNAPSHOT_SIGNAL : 0,
        .task_ns = given->task_ns,
        .region_ns = given->region_ns,
        .pause_ns = given->pause_ns,
        .delay_ns = given->delay_ns,
        .goroutines = given->goroutines,
        .interval_ns = given->interval_ns,
        .budget_bytes = given->budget_bytes,
    };
}

/* A service should not fail to start for want of its flight recorder. */
static void start_ring_from_environment(uint64_t cap, bool needs_file)
{
    char beside[PATH_MAX];
    snprintf(beside, sizeof beside, "%s.ring", program_invocation_short_name);
    weft_ring_options options = options_from_environment(cap);
    if (needs_file)
        options.path = variable(RING_FILE_VARIABLE) ? variable(RING_FILE_VARIABLE) : beside;
    weft_status status = weft_ring_start(&options);
    if (status != WEFT_OK && status != WEFT_WRONG_STATE && options.path) {
        const char *path = options.path;
        options.path = NULL;
        weft_status in_memory = weft_ring_start(&options);
        if (in_memory == WEFT_OK)
            print_error(
                "weft: the ring will not survive a crash, since %s cannot be made: %s; %s\n", path,
                weft_status_text(status),
                status == EEXIST ? "recover or remove the rings that earlier crashes left"
                                 : "set " RING_FILE_VARIABLE " to another path");
        status = in_memory;
    }
    if (status != WEFT_OK && status != WEFT_WRONG_STATE)
        print_error("weft: the ring is off: %s; check " RING_VARIABLE
                    " and the folder for snapshots, '%s' (" SNAPSHOTS_VARIABLE ")\n",
                    weft_status_text(status),
                    options.snapshot_folder ? options.snapshot_folder : ".");
}

void trace_main_begin(void)
{
    const char *recording = variable(RECORD_VARIABLE);
    bool attached = recording && recorder_attach(recording);
    if (attached)
        watch_the_process();
    if (attached && tracer.recording.geometry.cap)
        start_ring_from_environment(tracer.recording.geometry.cap, false);
    else if (from_environment.cap)
        start_ring_from_environment(from_environment.cap, !attached);
}

void trace_main_end(void)
{
    shut_down(false);
}

/* A ring's file and `weft record` need nothing from a dying program. A trace that it writes itself
 * gets a few seconds, since its threads may need a lock that will never be released. */
void trace_fatal(void)
{
    if (!change(&trace.state, ON))
        return;
    struct m *m = current_m();
    if (m)
        events_end(m);
    int64_t deadline = os_now() + FATAL_PATIENCE;
    trace.file.impatient = true;
    if (flusher_stop(deadline))
        stream_await_end(trace.stream, deadline);
}
