/* One HTTP GET, through libcurl. It is loaded on first use: with the thirty libraries that it
 * needs, linking it would add several milliseconds to every other command. */
#pragma once

#include <glib.h>
#include <stdbool.h>
#include <stdint.h>

struct http_request {
    const char *url;
    char **headers;          /* "Name: value"; null-terminated */
    const char *authorities; /* a file of certificates to trust, or null for the system's */
    bool direct;             /* ignore any proxy in the environment */
    long quiet_seconds;      /* give up after this long with nothing received */

    /* Takes each piece of a body that has status 200. Either returns false to end the transfer. */
    bool (*take)(void *state, const char *bytes, size_t size);
    bool (*goes_on)(void *state);
    void *state;
};

enum http_outcome {
    HTTP_DONE,
    HTTP_STOPPED, /* by the caller */
    HTTP_NO_HOST,
    HTTP_NO_CONNECTION,
    HTTP_UNTRUSTED,
    HTTP_TIMED_OUT,
    HTTP_FAILED,
};

struct http_reply {
    enum http_outcome outcome;
    long status;        /* 0 if none came */
    int error_number;   /* for HTTP_NO_CONNECTION */
    char problem[256];  /* libcurl's words for an outcome that is a failure */
    char text[512];     /* the start of the body, if the status is not 200 */
    char location[512]; /* where it redirects to, which is not followed: headers may be secret */
};

/* Fails only if libcurl cannot be used. */
bool http_get(const struct http_request *request, struct http_reply *reply, GError **error);
