#include "analyzer/record/service.h"

#include <errno.h>
#include <signal.h>
#include <string.h>
#include <unistd.h>

#include "analyzer/base/error.h"
#include "analyzer/base/output.h"
#include "analyzer/base/units.h"
#include "analyzer/model/excerpt.h"
#include "analyzer/model/input.h"
#include "analyzer/record/http.h"
#include "analyzer/record/target.h"
#include "formats/container.h"
#include "formats/decode.h"

#define PARTIAL_SUFFIX ".partial"

/* Beyond the time that it records for, in which an old Go may send nothing. */
enum { QUIET_SECONDS = 30 };

struct download {
    const struct target *target;
    const char *path;
    struct output *output;
    uint8_t head[WIRE_HEADER_BYTES];
    uint64_t bytes;
    int write_error;
    bool is_trace, is_readable;
};

static volatile sig_atomic_t interrupted;

static void note_interruption(int signal_number)
{
    (void)signal_number;
    interrupted = true;
}

static void catch_interruptions(void)
{
    static const int caught[] = {SIGINT, SIGTERM, SIGHUP};
    struct sigaction action = {.sa_handler = note_interruption, .sa_flags = SA_RESTART}, old;
    for (size_t i = 0; i < G_N_ELEMENTS(caught); i++)
        if (sigaction(caught[i], NULL, &old) == 0 && old.sa_handler == SIG_DFL)
            sigaction(caught[i], &action, NULL);
}

static bool goes_on(void *unused)
{
    (void)unused;
    return !interrupted;
}

/* Says at once, and not after the whole wait, if weft will be unable to read it. */
static void judge_head(struct download *download)
{
    int version = decode_version(download->head, sizeof download->head);
    uint32_t magic = GUINT32_TO_LE(CONTAINER_MAGIC);
    download->is_trace = version || memcmp(download->head, &magic, sizeof magic) == 0;
    g_autoptr(GError) refusal = NULL;
    download->is_readable = !version || input_accepts_version("it", version, &refusal);
    if (refusal)
        warning("the trace will be kept for 'go tool trace', but weft cannot analyse it: %s",
                refusal->message);
}

static bool take(void *state, const char *bytes, size_t size)
{
    struct download *download = state;
    FILE *out = output_stream(download->output);
    size_t missing = sizeof download->head - MIN(download->bytes, sizeof download->head);
    size_t used = MIN(size, missing);
    memcpy(download->head + sizeof download->head - missing, bytes, used);
    download->bytes += size;
    if (used < missing)
        return true;
    if (missing)
        judge_head(download);
    if (!download->is_trace)
        return false;
    if (missing)
        fwrite(download->head, 1, sizeof download->head, out);
    fwrite(bytes + used, 1, size - used, out);
    download->write_error = fflush(out) != 0 || ferror(out) ? errno : 0;
    return !download->write_error;
}

static bool refuse_status(const char *name, struct http_reply *reply, GError **error)
{
    char *text = g_strstrip(reply->text);
    text[*text == '<' ? 0 : strcspn(text, "\r\n")] = 0; /* a page of HTML would say little */
    if (g_str_has_prefix(text, "Could not enable tracing"))
        return fail(error,
                    "a trace of %s is already in progress; wait for it to end, and record again",
                    name);
    g_autoptr(GUri) location = g_uri_parse(reply->location, G_URI_FLAGS_ENCODED, NULL);
    g_autofree char *elsewhere = location ? target_name(location) : NULL;
    if (elsewhere)
        return fail(error,
                    "%s answered HTTP %ld, a redirect to %s; record that address, or pass "
                    "credentials with -H",
                    name, reply->status, elsewhere);
    const char *remedy = reply->status == 401 || reply->status == 403
                             ? "pass credentials, as with -H 'Authorization: Bearer TOKEN'"
                         : reply->status == 404 ? "check the port, and that the service imports "
                                                  "net/http/pprof or calls weft_debug_serve"
                         : strstr(text, "seconds") || strstr(text, "WriteTimeout")
                             ? "ask for fewer --seconds"
                         : strstr(text, "HTTPS") ? "begin the address with https://"
                                                 : "see to that, and record again";
    return fail(error, "%s answered HTTP %ld%s%s%s; %s", name, reply->status, *text ? " (" : "",
                text, *text ? ")" : "", remedy);
}

static bool refuse_unanswered(const char *name, const struct http_reply *reply, GError **error)
{
    switch (reply->outcome) {
    case HTTP_STOPPED:
        return fail(error, "interrupted before any of the trace came; record again");
    case HTTP_NO_HOST:
        return fail(error, "the host of %s is unknown; check its name", name);
    case HTTP_NO_CONNECTION:
        if (reply->error_number == EMFILE || reply->error_number == ENOMEM)
            return fail_errno(error, reply->error_number, "connect to", name);
        return fail(
            error, "cannot connect to %s: %s; check that the service is running, and its port",
            name, reply->error_number == ECONNREFUSED ? "connection refused" : reply->problem);
    case HTTP_UNTRUSTED:
        return fail(error, "cannot trust %s: %s; name its authority's certificate with --cacert",
                    name, reply->problem);
    case HTTP_TIMED_OUT:
        return fail(error, "%s did not answer: %s; check that it can be reached, and is not stuck",
                    name, reply->problem);
    default:
        return fail(error,
                    "%s gave no HTTP answer: %s; check that this is its debug port, and whether it "
                    "is http or https",
                    name, reply->problem);
    }
}

/* Makes a valid trace at `path` of the whole generations in `part`, which then goes. */
static bool keep_whole_seconds(const char *part, const char *path)
{
    g_autoptr(GError) cause = NULL;
    g_autoptr(Input) input = input_open(part, (struct input_options){.rereadable = true}, &cause);
    g_autoptr(Output) whole = input ? output_open(path, OUTPUT_PRIVATE, &cause) : NULL;
    if (!whole || !trace_write_excerpt(input_trace(input), output_stream(whole), &cause))
        return false;
    /* The excerpt has none of weft's own events. */
    bool kept = input_trace(input)->complete ? rename(part, path) == 0
                                             : output_commit(whole, &cause) && unlink(part) == 0;
    if (kept)
        notice("wrote %s, up to the last whole second; 'weft summary' reads it", path);
    return kept;
}

static bool keep_part(struct download *download, const struct http_reply *reply, GError **error)
{
    const char *why = interrupted ? "interrupted" : reply->problem, *name = download->target->name;
    if (!download->is_trace || download->bytes == sizeof download->head)
        return fail(error, "the transfer from %s was cut short before any event (%s); record again",
                    name, why);
    const char *kept = output_add_suffix(download->output, PARTIAL_SUFFIX);
    if (!output_commit(download->output, error))
        return false;
    if (interrupted && download->is_readable && g_str_has_suffix(kept, PARTIAL_SUFFIX) &&
        keep_whole_seconds(kept, download->path))
        return true;
    return fail(error,
                "the transfer from %s was cut short (%s); the %s that came are in %s, which holds "
                "any whole seconds",
                name, why, BYTES(download->bytes), kept);
}

static bool conclude(struct download *download, struct http_reply *reply, GError **error)
{
    const char *name = download->target->name;
    if (!reply->status)
        return refuse_unanswered(name, reply, error);
    if (reply->status != 200)
        return refuse_status(name, reply, error);
    if (!download->is_trace &&
        (reply->outcome == HTTP_DONE || download->bytes >= sizeof download->head))
        return fail(
            error,
            "%s sent %s, not a trace; check the address, and whether it needs credentials (-H)",
            name,
            !download->bytes                                     ? "nothing"
            : memchr(download->head, '<', sizeof download->head) ? "a web page"
                                                                 : "something else");
    if (download->write_error)
        return fail_errno(error, download->write_error, "write", download->path);
    if (reply->outcome != HTTP_DONE)
        return keep_part(download, reply, error);
    if (!output_commit(download->output, error))
        return false;
    if (download->is_readable && strcmp(download->path, "-") != 0)
        notice("wrote %s (%s); 'weft summary' reads it", download->path, BYTES(download->bytes));
    return true;
}

/* etcd up to 3.4 serves its trace at a path that ends with a space. Its index lists the page, but
 * knows no profile of that name. */
static bool fetch(struct http_request request, struct http_reply *reply, GError **error)
{
    if (!http_get(&request, reply, error))
        return false;
    g_autoptr(GString) url = g_string_new(request.url);
    if (reply->status != 404 || !g_str_has_prefix(reply->text, "Unknown profile") ||
        !g_string_replace(url, "/trace?", "/trace%20?", 1))
        return true;
    request.url = url->str;
    return http_get(&request, reply, error);
}

bool record_service(const char *address, const struct service_options *options, const char *output,
                    GError **error)
{
    g_auto(Target) target = {0};
    if (!target_parse(address, options->seconds, &target, error))
        return false;
    g_auto(GStrv) headers = target_headers(options->headers, error);
    if (!headers)
        return false;
    catch_interruptions();
    g_autoptr(Output) file = output_open(output, OUTPUT_PRIVATE, error);
    if (!file)
        return false;

    struct download download = {.target = &target, .path = output, .output = file};
    struct http_request request = {
        .url = target.url,
        .headers = headers,
        .authorities = options->authorities,
        .direct = target.is_local,
        .quiet_seconds = target.duration / SECOND + QUIET_SECONDS,
        .take = take,
        .goes_on = goes_on,
        .state = &download,
    };
    struct http_reply reply;
    return fetch(request, &reply, error) && conclude(&download, &reply, error);
}
