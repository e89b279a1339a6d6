/* Contexts: cancellation, deadlines and values that follow a request through its goroutines.
 *
 * Contexts form a tree, and when one ends so do all below it. Null is the root, which never ends
 * and holds no values; every call that takes a context accepts it. Only weft_context_sleep parks.
 */
#ifndef WEFT_CONTEXT_H
#define WEFT_CONTEXT_H

#include <weft/chan.h>
#include <weft/error.h>

typedef struct weft_context weft_context;

/* A time, on the clock of weft_now, that never comes. */
#define WEFT_NO_DEADLINE INT64_MAX

/* Each makes a child of `parent` that can be cancelled and must be freed, or returns null if memory
 * ran out. Test for that: null would pass for the root. A child keeps its parent in being. */
WEFT_API weft_context *weft_context_make(weft_context *parent);

/* It also ends, with WEFT_TIMED_OUT, after `nanoseconds` or once weft_now reaches `when`. */
WEFT_API weft_context *weft_context_with_timeout(weft_context *parent, int64_t nanoseconds);
WEFT_API weft_context *weft_context_with_deadline(weft_context *parent, int64_t when);

/* It holds `value` under `key`, which is any address. It keeps a collected `value` alive. */
WEFT_API weft_context *weft_context_with_value(weft_context *parent, const void *key, void *value);

/* It is cancelled by SIGINT or SIGTERM, with the signal as its cause. Until it is freed those no
 * longer end the process; a handler that the program installed earlier is still called. */
WEFT_API weft_context *weft_context_with_signals(weft_context *parent);

/* It has the parent's values, but neither its deadline nor its end. */
WEFT_API weft_context *weft_context_without_cancel(weft_context *parent);

/* Ends `context` and all below it with WEFT_CANCELED, except those that have already ended. Takes
 * over `cause`, which may be null. */
WEFT_API void weft_context_cancel(weft_context *context, weft_error *cause);

/* Returns `context`, which now needs one more free: for a goroutine that may outlive its maker. */
WEFT_API weft_context *weft_context_retain(weft_context *context);

/* Gives up the caller's share. This does not end the context for its other holders and children. */
WEFT_API void weft_context_free(weft_context *context);

/* A channel of empty elements that is closed when the context ends, and lives as long as it does.
 * Only receive from it. The root's is null, and so is never ready. */
WEFT_API weft_chan *weft_context_done(weft_context *context);

/* WEFT_OK until it ends; then WEFT_CANCELED or WEFT_TIMED_OUT. */
WEFT_API weft_status weft_context_status(const weft_context *context);

/* Null until it ends; then the cause that was given, or else the error for its status. The result
 * lives as long as the context. */
WEFT_API const weft_error *weft_context_cause(const weft_context *context);

/* The earliest deadline of the context and those above it, or WEFT_NO_DEADLINE. */
WEFT_API int64_t weft_context_deadline(const weft_context *context);

/* The nearest value under `key`, or null. */
WEFT_API void *weft_context_value(const weft_context *context, const void *key);

/* Parks for `nanoseconds` and returns WEFT_OK, or until the context ends and returns its status. */
WEFT_API weft_status weft_context_sleep(weft_context *context, int64_t nanoseconds);

#endif
