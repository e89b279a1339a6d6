/* The paths, and their parameters. Both are those of Go's net/http/pprof. */
#include "httpdebug/request.h"

#include <ctype.h>
#include <semaphore.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

#define PREFIX "/debug/pprof/"
#define COUNT_OF(array) (sizeof(array) / sizeof((array)[0]))

enum { MAX_SECONDS = 600, CPU_SECONDS = 30, TRACE_SECONDS = 1, COLLECTION_SECONDS = 30 };

struct page {
    const char *name, *query, *purpose;
};

static const struct page profiles[] = {
    [WEFT_PROFILE_CPU] = {"profile", "", "CPU time, for 30 seconds or ?seconds=N"},
    [WEFT_PROFILE_HEAP] = {"heap", "?debug=1", "Collected memory in use; ?gc=1 collects first"},
    [WEFT_PROFILE_ALLOCS] = {"allocs", "?debug=1", "All collected memory ever allocated"},
    [WEFT_PROFILE_GOROUTINE] = {"goroutine", "?debug=1", "Goroutines, by stack"},
    [WEFT_PROFILE_BLOCK] = {"block", "?debug=1", "Waits on channels and locks, by who waited"},
    [WEFT_PROFILE_MUTEX] = {"mutex", "?debug=1", "Waits for locks, by who held them"},
    [WEFT_PROFILE_THREADCREATE] = {"threadcreate", "?debug=1",
                                   "Threads, by the stack that needed one"},
};

static const struct page others[] = {
    {"goroutine?debug=2", "", "Every goroutine, with its state and its stack"},
    {"trace", "", "An execution trace, for 1 second or ?seconds=N"},
    {"ring", "", "What the flight recorder holds"},
    {"../../metrics", "", "Figures for Prometheus"},
};

/* Empty if it was not given. */
static const char *parameter(struct MHD_Connection *connection, const char *name)
{
    const char *value = MHD_lookup_connection_value(connection, MHD_GET_ARGUMENT_KIND, name);
    return value ? value : "";
}

static long number_parameter(struct MHD_Connection *connection, const char *name)
{
    return strtol(parameter(connection, name), NULL, 10);
}

/* Negative if it is malformed or too long. strtod would follow the program's locale. */
static int64_t duration_parameter(struct MHD_Connection *connection, int default_seconds)
{
    const int64_t most = MAX_SECONDS * WEFT_SECOND;
    const char *at = parameter(connection, "seconds");
    int64_t duration = 0, unit = WEFT_SECOND;
    for (; isdigit((unsigned char)*at) && duration <= most; at++)
        duration = 10 * duration + (*at - '0') * unit;
    if (*at == '.')
        while (isdigit((unsigned char)*++at))
            duration += (*at - '0') * (unit /= 10);
    return *at || duration > most ? -1 : duration ? duration : default_seconds * WEFT_SECOND;
}

static enum MHD_Result refuse_duration(struct MHD_Connection *connection)
{
    return reply_error(connection, MHD_HTTP_BAD_REQUEST,
                       "seconds must be a plain number, and at most %d", MAX_SECONDS);
}

/* Shared by a goroutine and a waiter that may give up. The last of them frees it. */
struct collection {
    sem_t done;
    atomic_int users;
};

static void leave_collection(struct collection *collection)
{
    if (--collection->users == 0)
        free(collection);
}

static void collect_and_tell(void *arg)
{
    struct collection *collection = arg;
    weft_gc();
    sem_post(&collection->done);
    leave_collection(collection);
}

/* On a goroutine, since weft_gc on a plain thread is fatal once weft_run has returned. */
static weft_status collect(void)
{
    struct collection *collection = malloc(sizeof *collection);
    if (!collection)
        return WEFT_NO_MEMORY;
    sem_init(&collection->done, 0, 0);
    atomic_init(&collection->users, 2);
    struct timespec deadline;
    clock_gettime(CLOCK_MONOTONIC, &deadline);
    deadline.tv_sec += COLLECTION_SECONDS;
    weft_status status = weft_go(collect_and_tell, collection);
    if (status != WEFT_OK)
        collection->users--;
    else if (sem_clockwait(&collection->done, CLOCK_MONOTONIC, &deadline) != 0)
        status = WEFT_TIMED_OUT;
    leave_collection(collection);
    return status;
}

static weft_status write_profile(const struct job *job, FILE *out)
{
    weft_status status = job->collect_first ? collect() : WEFT_OK;
    if (status == WEFT_OK && !job->duration)
        return weft_profile_write(job->kind, job->format, out);
    weft_profile *profile;
    if (status != WEFT_OK || (status = weft_profile_start(job->kind, &profile)) != WEFT_OK)
        return status;
    if (job_wait(job, out))
        return weft_profile_stop(profile, out);
    weft_profile_stop(profile, NULL);
    return WEFT_CANCELED;
}

static enum MHD_Result serve_profile(struct MHD_Connection *connection, weft_profile_kind kind)
{
    bool is_cpu = kind == WEFT_PROFILE_CPU;
    long debug = is_cpu ? 0 : number_parameter(connection, "debug");
    struct job job = {
        .run = write_profile,
        .file_name = debug > 0 ? NULL : profiles[kind].name,
        .duration = duration_parameter(connection, is_cpu ? CPU_SECONDS : 0),
        .kind = kind,
        .format = debug > 1   ? WEFT_PROFILE_DUMP
                  : debug > 0 ? WEFT_PROFILE_TEXT
                              : WEFT_PROFILE_PPROF,
        .collect_first = (kind == WEFT_PROFILE_HEAP || kind == WEFT_PROFILE_ALLOCS) &&
                         number_parameter(connection, "gc") > 0,
    };
    if (job.duration < 0)
        return refuse_duration(connection);
    if (job.duration && debug > 0)
        return reply_error(connection, MHD_HTTP_BAD_REQUEST,
                           "A profile of an interval has no text form; leave out seconds or debug");
    return reply_by_job(connection, job);
}

static weft_status write_trace(const struct job *job, FILE *out)
{
    weft_status status = weft_trace_start_fd(fileno(out));
    if (status != WEFT_OK)
        return status;
    bool awaited = job_wait(job, out);
    status = weft_trace_stop();
    return awaited ? status : WEFT_CANCELED;
}

static weft_status write_ring(const struct job *job, FILE *out)
{
    (void)job;
    return weft_ring_snapshot_fd(fileno(out));
}

/* Clients know Go's refusal by its first words. */
static enum MHD_Result refuse_trace(struct MHD_Connection *connection)
{
    return reply_error(connection, MHD_HTTP_INTERNAL_SERVER_ERROR,
                       "Could not enable tracing: a trace is in progress already");
}

static enum MHD_Result refuse_ring(struct MHD_Connection *connection)
{
    return reply_error(connection, MHD_HTTP_CONFLICT,
                       "The flight recorder is off; start the program with WEFT_RING=64MiB");
}

static enum MHD_Result serve_trace(struct MHD_Connection *connection, struct job job)
{
    const char *format = parameter(connection, "format");
    job.unpack = strcmp(format, "weft") != 0;
    if (job.unpack && *format && strcmp(format, "go") != 0)
        return reply_error(connection, MHD_HTTP_BAD_REQUEST, "format must be go or weft");
    return job.duration < 0 ? refuse_duration(connection) : reply_by_job(connection, job);
}

static void print_rows(const struct page *pages, size_t count, FILE *out)
{
    for (const struct page *page = pages; page < pages + count; page++)
        fprintf(out, "<tr><td><a href=\"%s%s\">%s</a><td>%s\n", page->name, page->query,
                basename(page->name), page->purpose);
}

static weft_status write_index(FILE *out)
{
    fputs("<!DOCTYPE html>\n<html lang=\"en\">\n<title>" PREFIX "</title>\n<h1>" PREFIX "</h1>\n"
          "<p>Give a profile's address, without ?debug=1, to <code>go tool pprof</code>. With "
          "?seconds=N it holds only what happens in that time.\n<table>\n",
          out);
    print_rows(profiles, COUNT_OF(profiles), out);
    print_rows(others, COUNT_OF(others), out);
    fputs("</table>\n</html>\n", out);
    return WEFT_OK;
}

/* For what is small and quick, and must never queue behind profiles. */
static enum MHD_Result serve_text(struct MHD_Connection *connection, const char *type,
                                  weft_status (*write)(FILE *out))
{
    char *text = NULL;
    size_t size;
    FILE *out = open_memstream(&text, &size);
    if (!out)
        return MHD_NO;
    bool written = write(out) == WEFT_OK;
    written &= fclose(out) == 0 && text; /* glibc leaves it null if its last realloc fails */
    enum MHD_Result result = written ? reply_with(connection, MHD_HTTP_OK, type, text) : MHD_NO;
    free(text);
    return result;
}

enum MHD_Result route(struct MHD_Connection *connection, const char *path)
{
    if (strcmp(path, "/metrics") == 0)
        return serve_text(connection, "text/plain; version=0.0.4; charset=utf-8",
                          weft_metrics_write);
    if (strcmp(path, "/") == 0 || strcmp(path, "/debug/pprof") == 0)
        return reply_redirect(connection, PREFIX);
    if (strcmp(path, PREFIX) == 0)
        return serve_text(connection, "text/html; charset=utf-8", write_index);

    const char *name = strncmp(path, PREFIX, strlen(PREFIX)) == 0 ? path + strlen(PREFIX) : "";
    for (size_t kind = 0; kind < COUNT_OF(profiles); kind++)
        if (strcmp(name, profiles[kind].name) == 0)
            return serve_profile(connection, kind);
    if (strcmp(name, "trace") == 0)
        return serve_trace(connection,
                           (struct job){.run = write_trace,
                                        .refuse = refuse_trace,
                                        .file_name = "trace",
                                        .duration = duration_parameter(connection, TRACE_SECONDS)});
    if (strcmp(name, "ring") == 0)
        return serve_trace(
            connection,
            (struct job){.run = write_ring, .refuse = refuse_ring, .file_name = "ring"});
    return reply_error(connection, MHD_HTTP_NOT_FOUND,
                       "Unknown profile or page; " PREFIX " lists them");
}
