/* A group of goroutines that work on one job, and stop together when one of them fails. */
#ifndef WEFT_ERRGROUP_H
#define WEFT_ERRGROUP_H

#include <weft/context.h>

typedef struct weft_errgroup weft_errgroup;

/* Is given the group's context. Returns null, or an error that the group takes over. */
typedef weft_error *weft_errgroup_fn(weft_context *context, void *arg);

/* Makes a group in which at most `limit` goroutines run at once, or any number if that is 0.
 * Returns null if memory ran out. */
WEFT_API weft_errgroup *weft_errgroup_make(weft_context *parent, size_t limit);

/* A child of `parent` that the first error cancels, as its cause. It belongs to the group. */
WEFT_API weft_context *weft_errgroup_context(const weft_errgroup *group);

/* Parks until the group is under its limit, and starts `fn` as a goroutine, even if the context has
 * ended. A collected `arg` is kept alive.
 *
 * If no goroutine could be started it returns as weft_go does, and the group fails with that. */
WEFT_API weft_status weft_errgroup_go(weft_errgroup *group, weft_errgroup_fn *fn, void *arg);

/* As weft_errgroup_go, but at the limit it returns WEFT_WRONG_STATE, and the group goes on. */
WEFT_API weft_status weft_errgroup_try_go(weft_errgroup *group, weft_errgroup_fn *fn, void *arg);

/* Parks until every goroutine has returned, and cancels the context. Returns the first error, for
 * the caller to free, or null. */
WEFT_API weft_error *weft_errgroup_wait(weft_errgroup *group);

/* Cancels the context, parks until every goroutine has returned, and frees `group`, which may be
 * null. */
WEFT_API void weft_errgroup_free(weft_errgroup *group);

#endif
