/* Errors that say what was being done, and wrap the error that got in the way.
 *
 *     weft_status status = weft_dial(context, "tcp", address, &fd);
 *     if (status != WEFT_OK)
 *         return weft_error_make(status, "dial %s", address);
 *
 * Null means no error. An error never changes, so goroutines may share one. Whoever is given one
 * that is not const frees it or passes it on. No function here parks, and none fails: when memory
 * runs out, a maker returns the error that it was to wrap, or else one for WEFT_NO_MEMORY. */
#ifndef WEFT_ERROR_H
#define WEFT_ERROR_H

#include <weft/base.h>

typedef struct weft_error weft_error;

#define WEFT_PRINTF(index) __attribute__((format(printf, index, (index) + 1)))

/* An error with only a message. */
WEFT_API weft_error *weft_error_new(const char *format, ...) WEFT_PRINTF(1);

/* The error for `status`; and the same wrapped, as "message: status". Both are null for WEFT_OK. */
WEFT_API weft_error *weft_error_from(weft_status status);
WEFT_API weft_error *weft_error_make(weft_status status, const char *format, ...) WEFT_PRINTF(2);

/* Takes over `cause`, and returns it wrapped as "message: cause". Null if `cause` is. */
WEFT_API weft_error *weft_error_wrap(weft_error *cause, const char *format, ...) WEFT_PRINTF(2);

/* A kind of error of the program's own, known by its address. Its errors carry `detail_size` bytes,
 * which may be 0, and which keep no collected object alive. `destroy` may be null. */
typedef struct weft_error_kind {
    size_t detail_size;
    void (*destroy)(void *detail);
} weft_error_kind;

/* An error of `kind` that takes over `*detail`, by copying it, and `cause`, which may be null. */
WEFT_API weft_error *weft_error_of(const weft_error_kind *kind, void *detail, weft_error *cause,
                                   const char *format, ...) WEFT_PRINTF(4);

/* Whether `error`, or any that it wraps, is for `status`. Only null is WEFT_OK. */
WEFT_API bool weft_error_is(const weft_error *error, weft_status status);

/* The detail of the outermost error of `kind` in the chain, or null if there is none. */
WEFT_API const void *weft_error_as(const weft_error *error, const weft_error_kind *kind);

/* The error that this one wraps, or null; and the whole message. Both live as long as `error`. */
WEFT_API const weft_error *weft_error_unwrap(const weft_error *error);
WEFT_API const char *weft_error_text(const weft_error *error);

/* Returns `error`, which now needs one more free. Both calls accept null. */
WEFT_API weft_error *weft_error_retain(const weft_error *error);
WEFT_API void weft_error_free(weft_error *error);

#endif
