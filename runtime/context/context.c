/* The tree of contexts.
 *
 * Cancellation walks down and back up by the tree's own links, with one lock at a time, so it needs
 * no stack and can be preempted however deep or wide the tree is. A context leaves its parent's
 * list only once all below it have ended. Two walks that meet therefore help each other, and
 * neither returns before the job is done. */
#include "runtime/context/context.h"

#include "runtime/context/shares.h"
#include "runtime/gc/root_word.h"

#include <stdlib.h>

enum { SPAWN_RETRY = MILLISECOND };

/* Follows the context that holds it. */
struct binding {
    const void *key;
    void *value;
    const struct binding *outer;
    struct root_range root;
};

/* Ends this one context, unless it has ended. */
static bool end(struct m *m, weft_context *context, weft_status status, weft_error *cause)
{
    lock_acquire(&context->lock);
    bool first = context->status == WEFT_OK;
    if (first) {
        context->status = status;
        context->cause = cause;
        atomic_thread_fence(memory_order_release); /* pairs with the load in context_status */
        chan_close(m, &context->done);
    }
    lock_release(&context->lock);
    if (first && context->timer.fire)
        timer_stop(m, &context->timer);
    return first;
}

/* Needs the parent's lock. */
static void unlist(weft_context *context)
{
    if (!context->previous)
        return;
    if ((*context->previous = context->next))
        context->next->previous = context->previous;
    context->previous = NULL;
}

static void leave_parent(weft_context *context)
{
    if (!context->parent)
        return;
    lock_acquire(&context->parent->lock);
    unlist(context);
    lock_release(&context->parent->lock);
}

/* Returns a share of a child, or null if none is left. */
static weft_context *take_child(weft_context *context)
{
    lock_acquire(&context->lock);
    weft_context *child;
    while ((child = context->children) && !share_try_add(&child->shares))
        unlist(child); /* it is being freed */
    lock_release(&context->lock);
    return child;
}

/* Ends everything below `top`, which has ended. Called inside the runtime, and leaves it. */
static void end_descendants(struct m *m, weft_context *top)
{
    for (weft_context *at = top;; m = runtime_enter()) {
        weft_context *child = take_child(at);
        if (child) {
            end(m, child, at->status, at->cause);
            runtime_leave(m);
            at = child;
            continue;
        }
        leave_parent(at);
        runtime_leave(m);
        if (at == top)
            return;
        weft_context *finished = at;
        at = at->parent;
        weft_context_free(finished);
    }
}

void weft_context_cancel(weft_context *context, weft_error *cause)
{
    if (context) {
        /* Those whom this wakes may free it at once. */
        share_add(&context->shares);
        struct m *m = runtime_enter();
        if (end(m, context, WEFT_CANCELED, cause)) {
            context->owns_cause = true;
            cause = NULL;
        }
        end_descendants(m, context);
        weft_context_free(context);
    }
    weft_error_free(cause);
}

static void spread_timeout(void *context)
{
    end_descendants(runtime_enter(), context);
    weft_context_free(context);
}

/* A timer's callback can neither free nor be preempted, so the walk gets a goroutine. */
static void time_out(struct m *m, struct timer *timer, int64_t now)
{
    weft_context *context = CONTAINER_OF(timer, weft_context, timer);
    end(m, context, WEFT_TIMED_OUT, NULL);
    lock_acquire(&context->lock);
    if (context->children && context->status == WEFT_TIMED_OUT) {
        /* The child's share keeps ours from being the last, while we hold the lock. */
        share_add(&context->shares);
        if (sched_spawn(m, spread_timeout, context, G_SYSTEM) != WEFT_OK) {
            context->shares--;
            timer_start(m, timer, now + SPAWN_RETRY);
        }
    }
    lock_release(&context->lock);
}

static weft_context *allocate(weft_context *parent, size_t extra_bytes)
{
    weft_context *context = malloc(sizeof *context + extra_bytes);
    if (!context)
        return NULL;
    *context = (weft_context){.shares = 1,
                              .parent = weft_context_retain(parent),
                              .deadline = weft_context_deadline(parent),
                              .bindings = parent ? parent->bindings : NULL};
    if (extra_bytes)
        memset(context_extra(context), 0, extra_bytes);
    return context;
}

/* From here on other threads can end it. */
static void join_parent(struct m *m, weft_context *context)
{
    weft_context *parent = context->parent;
    if (!parent)
        return;
    lock_acquire(&parent->lock);
    bool ended = parent->status != WEFT_OK;
    if (!ended) {
        if ((context->next = parent->children))
            context->next->previous = &context->next;
        context->previous = &parent->children;
        parent->children = context;
    }
    lock_release(&parent->lock);
    if (ended) {
        sanitizer_acquire(&parent->done);
        end(m, context, parent->status, parent->cause);
    }
}

weft_context *context_make(weft_context *parent, size_t extra_bytes)
{
    weft_context *context = allocate(parent, extra_bytes);
    if (context && parent) {
        struct m *m = runtime_enter();
        join_parent(m, context);
        runtime_leave(m);
    }
    return context;
}

weft_context *weft_context_make(weft_context *parent)
{
    return context_make(parent, 0);
}

static weft_context *make_timed(weft_context *parent, int64_t now, int64_t when)
{
    int64_t inherited = weft_context_deadline(parent);
    if (when >= inherited && inherited > now)
        return context_make(parent, 0);
    weft_context *context = allocate(parent, 0);
    if (!context)
        return NULL;
    context->deadline = when < inherited ? when : inherited;
    struct m *m = runtime_enter();
    if (context->deadline > now) {
        context->timer.fire = time_out;
        timer_start(m, &context->timer, when);
    }
    join_parent(m, context);
    if (context->deadline <= now)
        end(m, context, WEFT_TIMED_OUT, NULL);
    runtime_leave(m);
    return context;
}

weft_context *weft_context_with_deadline(weft_context *parent, int64_t when)
{
    return make_timed(parent, os_now(), when);
}

weft_context *weft_context_with_timeout(weft_context *parent, int64_t nanoseconds)
{
    int64_t now = os_now();
    return make_timed(parent, now, timer_deadline(now, nanoseconds));
}

static void unbind(weft_context *context)
{
    root_word_drop(&((struct binding *)context_extra(context))->root);
}

weft_context *weft_context_with_value(weft_context *parent, const void *key, void *value)
{
    weft_context *context = context_make(parent, sizeof(struct binding));
    if (!context)
        return NULL;
    struct binding *binding = context_extra(context);
    binding->key = key;
    binding->outer = context->bindings;
    root_word_hold(&binding->root, &binding->value, value);
    context->bindings = binding;
    context->on_free = unbind;
    return context;
}

weft_context *weft_context_without_cancel(weft_context *parent)
{
    weft_context *context = allocate(parent, 0);
    if (context)
        context->deadline = WEFT_NO_DEADLINE;
    return context;
}

weft_context *weft_context_retain(weft_context *context)
{
    if (context)
        share_add(&context->shares);
    return context;
}

/* Takes a context that has no holders out of the reach of its parent and its timer. */
static void withdraw(weft_context *context)
{
    struct m *m = runtime_enter();
    leave_parent(context);
    if (context->timer.fire)
        timer_stop(m, &context->timer);
    runtime_leave(m);
}

void weft_context_free(weft_context *context)
{
    while (context && share_drop(&context->shares)) {
        weft_context *parent = context->parent;
        withdraw(context);
        if (context->on_free)
            context->on_free(context);
        if (context->owns_cause)
            weft_error_free(context->cause);
        free(context);
        context = parent;
    }
}

weft_chan *weft_context_done(weft_context *context)
{
    return context ? &context->done : NULL;
}

weft_status weft_context_status(const weft_context *context)
{
    return context_status(context);
}

const weft_error *weft_context_cause(const weft_context *context)
{
    weft_status status = context_status(context);
    return status != WEFT_OK && context->cause ? context->cause : weft_error_from(status);
}

int64_t weft_context_deadline(const weft_context *context)
{
    return context ? context->deadline : WEFT_NO_DEADLINE;
}

void *weft_context_value(const weft_context *context, const void *key)
{
    const struct binding *binding = context ? context->bindings : NULL;
    while (binding && binding->key != key)
        binding = binding->outer;
    return binding ? binding->value : NULL;
}

weft_status weft_context_sleep(weft_context *context, int64_t nanoseconds)
{
    if (context)
        weft_select_for(&(weft_case){.ch = &context->done}, 1, nanoseconds);
    else
        weft_sleep(nanoseconds);
    return context_status(context);
}
