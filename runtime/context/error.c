/* Errors. Each is one block: the header, its detail, and its whole text. */
#include "runtime/context/shares.h"

#include <stdalign.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <weft/error.h>

struct weft_error {
    _Atomic size_t shares;
    weft_status status; /* WEFT_OK if it is not for one */
    const weft_error_kind *kind;
    weft_error *cause;
    const char *text; /* null in a standing error, whose status has a text */
    alignas(max_align_t) char detail[];
};

/* These need no memory, so a context can name them inside the runtime. */
static weft_error no_memory = {.status = WEFT_NO_MEMORY}, canceled = {.status = WEFT_CANCELED},
                  timed_out = {.status = WEFT_TIMED_OUT};

static weft_error *build(const weft_error_kind *kind, void *detail, weft_error *cause,
                         const char *format, va_list arguments)
{
    va_list again;
    va_copy(again, arguments);
    int length = vsnprintf(NULL, 0, format, again);
    va_end(again);
    const char *rest = cause ? weft_error_text(cause) : "";
    size_t detail_size = kind ? kind->detail_size : 0, rest_size = strlen(rest) + 1;
    weft_error *error =
        length < 0 ? NULL : malloc(sizeof *error + detail_size + length + strlen(": ") + rest_size);
    if (!error) {
        if (kind && kind->destroy)
            kind->destroy(detail);
        return cause ? cause : &no_memory;
    }
    char *text = error->detail + detail_size, *end = text + length;
    *error = (weft_error){.shares = 1, .kind = kind, .cause = cause, .text = text};
    if (detail_size)
        memcpy(error->detail, detail, detail_size);
    vsnprintf(text, (size_t)length + 1, format, arguments);
    memcpy(cause && length ? stpcpy(end, ": ") : end, rest, rest_size);
    return error;
}

#define RETURN_BUILT(kind, detail, cause)                              \
    va_list arguments;                                                 \
    va_start(arguments, format);                                       \
    weft_error *built = build(kind, detail, cause, format, arguments); \
    va_end(arguments);                                                 \
    return built

weft_error *weft_error_new(const char *format, ...)
{
    RETURN_BUILT(NULL, NULL, NULL);
}

weft_error *weft_error_of(const weft_error_kind *kind, void *detail, weft_error *cause,
                          const char *format, ...)
{
    RETURN_BUILT(kind, detail, cause);
}

weft_error *weft_error_wrap(weft_error *cause, const char *format, ...)
{
    if (!cause)
        return NULL;
    RETURN_BUILT(NULL, NULL, cause);
}

weft_error *weft_error_make(weft_status status, const char *format, ...)
{
    if (status == WEFT_OK)
        return NULL;
    RETURN_BUILT(NULL, NULL, weft_error_from(status));
}

weft_error *weft_error_from(weft_status status)
{
    if (status == WEFT_OK)
        return NULL;
    if (status == WEFT_CANCELED || status == WEFT_TIMED_OUT)
        return status == WEFT_CANCELED ? &canceled : &timed_out;
    weft_error *error = malloc(sizeof *error);
    if (!error)
        return &no_memory;
    *error = (weft_error){.shares = 1, .status = status, .text = weft_status_text(status)};
    return error;
}

bool weft_error_is(const weft_error *error, weft_status status)
{
    if (status == WEFT_OK)
        return !error;
    while (error && error->status != status)
        error = error->cause;
    return error;
}

const void *weft_error_as(const weft_error *error, const weft_error_kind *kind)
{
    while (error && error->kind != kind)
        error = error->cause;
    return error ? error->detail : NULL;
}

const weft_error *weft_error_unwrap(const weft_error *error)
{
    return error ? error->cause : NULL;
}

const char *weft_error_text(const weft_error *error)
{
    return error && error->text ? error->text : weft_status_text(error ? error->status : WEFT_OK);
}

weft_error *weft_error_retain(const weft_error *error)
{
    weft_error *shared = (weft_error *)error;
    if (shared && shared->text)
        share_add(&shared->shares);
    return shared;
}

void weft_error_free(weft_error *error)
{
    while (error && error->text && share_drop(&error->shares)) {
        weft_error *cause = error->cause;
        if (error->kind && error->kind->destroy)
            error->kind->destroy(error->detail);
        free(error);
        error = cause;
    }
}
