/* Contexts, for the parts of the runtime that make or watch one.
 *
 * Invariants:
 *   - a context holds a share of its parent, so everything above it is alive, and it may borrow
 *     their causes and values;
 *   - it is in its parent's list from its birth until it and all below it have ended, unless the
 *     parent had ended already or it is not to end with the parent. */
#pragma once

#include "runtime/chan/chan.h"

struct weft_context {
    _Atomic size_t shares;
    weft_context *parent;
    int64_t deadline;
    const struct binding *bindings;         /* the nearest value, here or above */
    void (*on_free)(weft_context *context); /* called outside the runtime; may be null */

    weft_context *next,
        **previous; /* guarded by the parent's lock; `previous` is null if unlisted */

    struct lock lock; /* ranks before the channel's */
    weft_context *children;
    weft_status status; /* this and the cause are fixed before `done` is closed */
    bool owns_cause;
    weft_error *cause;

    struct timer timer; /* unused if it has no `fire` */
    struct weft_chan done;
};

/* As weft_context_make, with `extra_bytes` of zeros after the context for the caller to use. */
weft_context *context_make(weft_context *parent, size_t extra_bytes);

static inline void *context_extra(weft_context *context)
{
    return context + 1;
}

/* weft_context_status, for paths where a call would show. */
static inline weft_status context_status(const weft_context *context)
{
    if (!context || !load_acquire(&context->done.closed))
        return WEFT_OK;
    sanitizer_acquire(&context->done);
    return context->status;
}
