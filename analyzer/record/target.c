#include "analyzer/record/target.h"

#include <errno.h>
#include <stdio.h>
#include <string.h>

#include "analyzer/base/error.h"
#include "analyzer/base/units.h"

#define DEFAULT_SECONDS "5"
#define MOST_DURATION (SECOND * 24 * 60 * 60)

enum { MAX_HEADER_FILE_BYTES = 1 << 20 };

static bool matches(const char *pattern, const char *text)
{
    return g_regex_match_simple(pattern, text, G_REGEX_RAW | G_REGEX_CASELESS, 0);
}

/* It does not repeat the address, which may hold a password. */
static GUri *parse_address(const char *address, GError **error)
{
    g_autofree char *typed = g_strstrip(g_strdup(address));
    g_autofree char *full = g_strconcat(strstr(typed, "://") ? "" : "http://",
                                        *typed == ':' ? "localhost" : "", typed, NULL);
    g_autoptr(GUri) uri = g_uri_parse(full, G_URI_FLAGS_ENCODED | G_URI_FLAGS_PARSE_RELAXED, NULL);
    if (!uri || !g_uri_get_host(uri) || !matches("^https?$", g_uri_get_scheme(uri)) ||
        !matches("^[^\\s]+$", g_uri_get_host(uri)) || !matches("^(/|$)", g_uri_get_path(uri)))
        fail(error,
             "that is not the address of a service; write HOST:PORT or an http or https URL");
    else if (!strstr(typed, "://") && g_uri_get_port(uri) < 0)
        fail(error,
             "'%s' is not the address of a service; write HOST:PORT or a URL, or put '--' before a "
             "program",
             strchr(typed, '@') ? g_uri_get_host(uri) : typed);
    else
        return g_steal_pointer(&uri);
    return NULL;
}

static char *trace_path(const char *typed)
{
    g_autofree char *path = g_strdup(typed);
    for (size_t end = strlen(path); end && path[end - 1] == '/';)
        path[--end] = 0;
    if (matches("/(trace|trace%20|ring)$", path))
        return g_steal_pointer(&path);
    if (g_str_has_suffix(path, "/pprof"))
        return g_strconcat(path, "/trace", NULL);
    char *page = g_strrstr(path, "/pprof/");
    if (page)
        *page = 0;
    return g_strconcat(path, page ? "/pprof/trace" : "/debug/pprof/trace", NULL);
}

/* Keeps the parameters that are not ours to set, each with its '&'. */
static GString *other_parameters(const char *query, char **seconds)
{
    GString *kept = g_string_new(NULL);
    g_auto(GStrv) parameters = g_strsplit(query ? query : "", "&", 0);
    for (char **parameter = parameters; *parameter; parameter++) {
        if (g_str_has_prefix(*parameter, "seconds=") && !*seconds)
            *seconds = g_strdup(strchr(*parameter, '=') + 1);
        else if (!matches("^((seconds|format|debug)=|$)", *parameter))
            g_string_append_printf(kept, "%s&", *parameter);
    }
    return kept;
}

static bool parse_seconds(const char *seconds, int64_t *duration, GError **error)
{
    if (!parse_duration(seconds, SECOND, duration, error))
        return false;
    return (*duration >= MILLISECOND && *duration <= MOST_DURATION) ||
           fail(error, "cannot record for '%s'; give --seconds from 0.001 up to a day", seconds);
}

bool target_parse(const char *address, const char *seconds, struct target *target, GError **error)
{
    g_autoptr(GUri) uri = parse_address(address, error);
    if (!uri)
        return false;
    g_autofree char *path = trace_path(g_uri_get_path(uri)), *in_query = NULL;
    g_autoptr(GString) query = other_parameters(g_uri_get_query(uri), &in_query);
    if (!g_str_has_suffix(path, "/ring")) {
        if (!parse_seconds(seconds    ? seconds
                           : in_query ? in_query
                                      : DEFAULT_SECONDS,
                           &target->duration, error))
            return false;
        g_string_append_printf(query, "seconds=%.10g&", (double)target->duration / SECOND);
    } else if (seconds) {
        return fail(error, "a snapshot of the ring holds what is past; leave out --seconds");
    }
    g_string_append(query, "format=weft"); /* which Go ignores */

    const char *host = g_uri_get_host(uri);
    g_autoptr(GUri) full =
        g_uri_build(G_URI_FLAGS_ENCODED, g_uri_get_scheme(uri), g_uri_get_userinfo(uri), host,
                    g_uri_get_port(uri), path, query->str, NULL);
    target->url = g_uri_to_string(full);
    target->name = target_name(full);
    target->is_local = matches("^(localhost|127(\\.\\d+){3}|::1)$", host);
    return true;
}

char *target_name(GUri *uri)
{
    return g_uri_to_string_partial(uri,
                                   G_URI_HIDE_USERINFO | G_URI_HIDE_QUERY | G_URI_HIDE_FRAGMENT);
}

void target_clear(struct target *target)
{
    g_free(target->url);
    g_free(target->name);
}

/* It does not repeat the line, which may be a bare secret. */
static bool add_header(GStrvBuilder *headers, const char *line, GError **error)
{
    if (!matches("\\A[-\\w!#$%&'*+.^`|~]+:[^\\r\\n]*\\z", line))
        return fail(error, "a header is not one line of the form 'Name: value'; write, for "
                           "instance, -H 'Authorization: Bearer TOKEN'");
    g_strv_builder_add(headers, line);
    return true;
}

static bool add_headers_from(GStrvBuilder *headers, const char *path, GError **error)
{
    static const char byte_order_mark[] = "\xef\xbb\xbf";
    FILE *file = fopen(strcmp(path, "-") == 0 ? "/dev/stdin" : path, "re");
    if (!file)
        return fail_errno(error, errno, "read", path);
    g_autofree char *text = g_malloc0(MAX_HEADER_FILE_BYTES + 1);
    size_t size = fread(text, 1, MAX_HEADER_FILE_BYTES, file);
    int problem = ferror(file) ? errno : 0;
    fclose(file);
    if (problem)
        return fail_errno(error, problem, "read", path);
    if (size == MAX_HEADER_FILE_BYTES || strlen(text) != size)
        return fail(
            error, "%s is not a short text in UTF-8; save it so, with a header on each line", path);
    size_t start = g_str_has_prefix(text, byte_order_mark) ? strlen(byte_order_mark) : 0;
    g_auto(GStrv) lines = g_strsplit_set(text + start, "\r\n", 0);
    for (char **line = lines; *line; line++)
        if (*g_strstrip(*line) && !add_header(headers, *line, error))
            return false;
    return true;
}

char **target_headers(char **typed, GError **error)
{
    g_autoptr(GStrvBuilder) headers = g_strv_builder_new();
    for (; typed && *typed; typed++)
        if (**typed == '@' ? !add_headers_from(headers, *typed + 1, error)
                           : !add_header(headers, g_strstrip(*typed), error))
            return NULL;
    return g_strv_builder_end(headers);
}
