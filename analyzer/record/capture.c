#include "analyzer/record/capture.h"

#include <errno.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

#include "analyzer/base/error.h"
#include "analyzer/base/units.h"
#include "tracer/store.h"

/* What was written of a stream is kept. A ring still holds everything, for another try. */
static void rescue(void *state)
{
    struct capture *capture = state;
    if (capture->recording.geometry.cap)
        capture->file.whole = 0;
    trace_file_close(&capture->file);
}

bool capture_open(struct capture *capture, const char *output, GError **error)
{
    *capture = (struct capture){.name = output};
    int code = 0;
    if (strcmp(output, "-") == 0 || strcmp(output, "/dev/stdout") == 0) {
        capture->name = "standard output";
        trace_file_adopt(&capture->file, STDOUT_FILENO);
    } else {
        code = trace_file_open(&capture->file, output);
    }
    if (code)
        return fail_errno(error, code, "write", output);
    on_giving_up(RESCUE_CAPTURE, rescue, capture);
    if (!isatty(capture->file.fd))
        return true;
    capture_close(capture);
    return fail(error, "a trace is binary and would garble the terminal; name a file with -o");
}

void capture_follow(struct capture *capture)
{
    struct recording *recording = &capture->recording;
    if (!capture->finisher) {
        /* What a ring has overwritten was never meant to be kept. */
        uint64_t first_event = recording->geometry.cap ? UINT64_MAX : 0;
        capture->finisher =
            finisher_open(recording, trace_file_sink(&capture->file, FORMAT_WEFT), 0, first_event);
    }
    capture->error = capture->finisher ? finisher_follow(capture->finisher,
                                                         &recording->header->follower, UINT64_MAX)
                                       : ENOMEM;
    if (capture->error)
        recording->header->follower = UINT64_MAX; /* the program need keep nothing for us */
}

static void describe(const struct capture *capture, struct finished trace)
{
    char began[32] = "";
    time_t seconds = (time_t)(trace.began_wall_ns / SECOND);
    struct tm date;
    if (gmtime_r(&seconds, &date))
        strftime(began, sizeof began, "%F %T UTC", &date);
    notice("wrote %s: %s events over %s from %s, in %s", capture->name, COUNT(trace.events),
           DURATION((double)trace.span_ns), began, BYTES((double)trace.bytes));
    if (trace.lacks_names)
        warning("some frames are shown by address, since memory or open files ran out; raise the "
                "limits that ulimit shows");
    if (trace.lost_events)
        warning("%s events, or their stacks, were lost for want of room to store them; %s",
                COUNT(trace.lost_events),
                capture->recording.geometry.cap ? "use a larger ring"
                                                : "write to a faster disk, or leave a CPU free");
}

static bool refuse(const struct capture *capture, struct finished trace, GError **error)
{
    const char *kept =
        trace.generations && capture->file.regular ? ", so the trace ends early" : "";
    if (capture->error == EBADMSG)
        return fail(error, "the ring is damaged%s; record the program again", kept);
    if (capture->error == ETIMEDOUT || capture->error == EPIPE)
        return fail(error, "nothing reads %s; start its reader, or name a file with -o",
                    capture->name);
    g_autofree char *what = g_strconcat(*kept ? "the rest of " : "", capture->name, NULL);
    return fail_errno(error, capture->error, "write", what);
}

bool capture_finish(struct capture *capture, GError **error)
{
    capture->file.impatient = true;
    if (!ring_is_whole(&capture->recording))
        warning("the ring is damaged, so part of its history is left out");
    capture_follow(capture); /* first, since recovery may overwrite the oldest */
    if (!capture->error && !store_recover(&capture->recording))
        capture->error = ENOMEM;
    if (!capture->error)
        capture_follow(capture);
    struct finished trace =
        capture->finisher ? finisher_progress(capture->finisher) : (struct finished){0};
    g_autofree char *temporary = g_strdup(capture->file.temporary);
    capture->file.is_only_copy = !capture->recording.geometry.cap;
    int code = trace_file_close(&capture->file);
    if (capture->file.stranded)
        return fail(error, "cannot write %s: %s; the trace is in %s", capture->name,
                    g_strerror(code), temporary);
    if (code)
        trace.generations = 0;
    capture->error = capture->error ? capture->error : code;
    if (capture->error)
        return refuse(capture, trace, error);
    if (!trace.generations)
        return fail(error, "the ring holds no whole stretch of history; if the program had started "
                           "its work, use a larger ring");
    describe(capture, trace);
    return true;
}

void capture_close(struct capture *capture)
{
    on_giving_up(RESCUE_CAPTURE, NULL, NULL);
    capture->file.whole = 0;
    trace_file_close(&capture->file);
    finisher_close(capture->finisher);
    if (capture->recording.header)
        recording_close(&capture->recording);
}
