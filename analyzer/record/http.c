#include "analyzer/record/http.h"

#define CURL_DISABLE_TYPECHECK /* whose macros would hide the names below */
#include <curl/curl.h>
#include <dlfcn.h>
#include <errno.h>
#include <string.h>

#include "analyzer/base/error.h"

#define LIBRARY "libcurl.so.4"
#define FUNCTIONS(X) \
    X(easy_init)     \
    X(easy_setopt)   \
    X(easy_perform)  \
    X(easy_getinfo) X(easy_strerror) X(easy_cleanup) X(slist_append) X(slist_free_all)

enum { CONNECT_SECONDS = 10, STATUS_OK = 200 };

#define AS_FIELD(name) __typeof__(curl_##name) *(name);
static struct {
    FUNCTIONS(AS_FIELD)
} curl;

struct transfer {
    const struct http_request *request;
    struct http_reply *reply;
    CURL *handle;
    int64_t heard_at;
    bool fell_silent;
};

static bool load(GError **error)
{
    void *library = dlopen(LIBRARY, RTLD_LAZY);
    bool found = library;
#define FIND(name) \
    found = found && (curl.name = (__typeof__(curl.name))dlsym(library, "curl_" #name));
    FUNCTIONS(FIND)
    return found || fail(error, "recording a URL needs libcurl (%s); install libcurl4", dlerror());
}

static size_t on_body(char *bytes, size_t one, size_t size, void *arg)
{
    (void)one;
    struct transfer *transfer = arg;
    struct http_reply *reply = transfer->reply;
    curl.easy_getinfo(transfer->handle, CURLINFO_RESPONSE_CODE, &reply->status);
    bool wanted;
    if (reply->status == STATUS_OK) {
        wanted = transfer->request->take(transfer->request->state, bytes, size);
    } else {
        size_t room = sizeof reply->text - 1 - strlen(reply->text);
        strncat(reply->text, bytes, MIN(room, size));
        wanted = size < room;
    }
    transfer->heard_at = g_get_monotonic_time();
    return wanted ? size : 0;
}

static int on_progress(void *arg, curl_off_t a, curl_off_t b, curl_off_t c, curl_off_t d)
{
    (void)a, (void)b, (void)c, (void)d;
    struct transfer *transfer = arg;
    transfer->fell_silent = g_get_monotonic_time() - transfer->heard_at >
                            transfer->request->quiet_seconds * G_USEC_PER_SEC;
    return transfer->fell_silent || !transfer->request->goes_on(transfer->request->state);
}

/* libcurl reports a socket that cannot be made as a connection that failed, with no cause. */
static curl_socket_t open_socket(void *arg, curlsocktype purpose, struct curl_sockaddr *address)
{
    (void)purpose;
    struct transfer *transfer = arg;
    int fd = socket(address->family, address->socktype | SOCK_CLOEXEC, address->protocol);
    if (fd < 0)
        transfer->reply->error_number = errno;
    return fd;
}

static void configure(struct transfer *transfer, struct curl_slist *headers)
{
    const struct http_request *request = transfer->request;
    CURL *handle = transfer->handle;
    curl.easy_setopt(handle, CURLOPT_URL, request->url);
    curl.easy_setopt(handle, CURLOPT_HTTPHEADER, headers);
    curl.easy_setopt(handle, CURLOPT_USERAGENT, "weft/" WEFT_VERSION);
    curl.easy_setopt(handle, CURLOPT_ACCEPT_ENCODING, "");
    curl.easy_setopt(handle, CURLOPT_CONNECTTIMEOUT, (long)CONNECT_SECONDS);
    curl.easy_setopt(handle, CURLOPT_ERRORBUFFER, transfer->reply->problem);
    curl.easy_setopt(handle, CURLOPT_WRITEFUNCTION, on_body);
    curl.easy_setopt(handle, CURLOPT_WRITEDATA, transfer);
    curl.easy_setopt(handle, CURLOPT_XFERINFOFUNCTION, on_progress);
    curl.easy_setopt(handle, CURLOPT_XFERINFODATA, transfer);
    curl.easy_setopt(handle, CURLOPT_OPENSOCKETFUNCTION, open_socket);
    curl.easy_setopt(handle, CURLOPT_OPENSOCKETDATA, transfer);
    curl.easy_setopt(handle, CURLOPT_NOPROGRESS, 0L);
    if (request->authorities)
        curl.easy_setopt(handle, CURLOPT_CAINFO, request->authorities);
    if (request->direct)
        curl.easy_setopt(handle, CURLOPT_NOPROXY, "*");
}

static enum http_outcome outcome_of(CURLcode code)
{
    switch (code) {
    case CURLE_OK:
        return HTTP_DONE;
    case CURLE_WRITE_ERROR:
    case CURLE_ABORTED_BY_CALLBACK:
        return HTTP_STOPPED;
    case CURLE_COULDNT_RESOLVE_HOST:
        return HTTP_NO_HOST;
    case CURLE_COULDNT_CONNECT:
        return HTTP_NO_CONNECTION;
    case CURLE_PEER_FAILED_VERIFICATION:
    case CURLE_SSL_CACERT_BADFILE:
        return HTTP_UNTRUSTED;
    case CURLE_OPERATION_TIMEDOUT:
        return HTTP_TIMED_OUT;
    default:
        return HTTP_FAILED;
    }
}

static void describe(const struct transfer *transfer, CURLcode code)
{
    _Static_assert(sizeof transfer->reply->problem >= CURL_ERROR_SIZE, "libcurl writes into it");
    struct http_reply *reply = transfer->reply;
    long error_number = 0;
    char *location = NULL;
    curl.easy_getinfo(transfer->handle, CURLINFO_RESPONSE_CODE, &reply->status);
    curl.easy_getinfo(transfer->handle, CURLINFO_OS_ERRNO, &error_number);
    curl.easy_getinfo(transfer->handle, CURLINFO_REDIRECT_URL, &location);
    reply->outcome = transfer->fell_silent ? HTTP_TIMED_OUT : outcome_of(code);
    if (error_number)
        reply->error_number = (int)error_number;
    g_strlcpy(reply->location, location ? location : "", sizeof reply->location);
    if (transfer->fell_silent)
        g_snprintf(reply->problem, sizeof reply->problem, "nothing came for %ld seconds",
                   transfer->request->quiet_seconds);
    else if (!*reply->problem)
        g_strlcpy(reply->problem, curl.easy_strerror(code), sizeof reply->problem);
}

bool http_get(const struct http_request *request, struct http_reply *reply, GError **error)
{
    *reply = (struct http_reply){0};
    if (!load(error))
        return false;
    struct transfer transfer = {request, reply, curl.easy_init(), g_get_monotonic_time(), false};
    if (!transfer.handle)
        return fail(error, "libcurl could not start; check that there is memory free");
    struct curl_slist *headers = NULL;
    for (char **header = request->headers; *header; header++)
        headers = curl.slist_append(headers, *header);
    configure(&transfer, headers);
    describe(&transfer, curl.easy_perform(transfer.handle));
    curl.easy_cleanup(transfer.handle);
    curl.slist_free_all(headers);
    return true;
}
