#include "runtime/gc/root_word.h"

#include <stdlib.h>

struct weft_errgroup {
    weft_context *context;
    weft_semaphore *places; /* null if there is no limit */
    weft_waitgroup running;
    weft_error *_Atomic first_error;
};

struct member {
    struct wrapper wrapper;
    weft_errgroup *group;
    weft_errgroup_fn *fn;
    void *arg;
    struct root_range root; /* holds `arg` until the goroutine has it */
};

weft_errgroup *weft_errgroup_make(weft_context *parent, size_t limit)
{
    weft_errgroup *group = calloc(1, sizeof *group);
    if (group && (group->context = weft_context_make(parent)) &&
        (!limit || (group->places = weft_semaphore_make(limit))))
        return group;
    weft_errgroup_free(group);
    return NULL;
}

weft_context *weft_errgroup_context(const weft_errgroup *group)
{
    return group->context;
}

/* Gives up a member's place. The group may be freed as soon as this returns. */
static void finish(weft_errgroup *group, weft_error *error)
{
    weft_error *none = NULL;
    if (error && atomic_compare_exchange_strong(&group->first_error, &none, error))
        weft_context_cancel(group->context, weft_error_retain(error));
    else
        weft_error_free(error);
    if (group->places)
        weft_semaphore_release(group->places, 1);
    weft_waitgroup_done(&group->running);
}

static void free_member(struct member *member)
{
    if (member)
        root_word_drop(&member->root);
    free(member);
}

static void run_member(void *arg)
{
    struct member *member = arg;
    weft_errgroup *group = member->group;
    weft_errgroup_fn *fn = member->fn;
    void *fn_arg = member->arg;
    free_member(member);
    finish(group, fn(group->context, fn_arg));
}

/* The caller has a place. */
static weft_status start(weft_errgroup *group, weft_errgroup_fn *fn, void *arg, void *caller)
{
    weft_waitgroup_add(&group->running, 1);
    weft_status status = WEFT_NO_MEMORY;
    struct member *member = calloc(1, sizeof *member);
    if (member) {
        member->wrapper.run = run_member;
        member->group = group;
        member->fn = fn;
        root_word_hold(&member->root, &member->arg, arg);
        struct m *m = runtime_enter();
        status = sched_spawn_wrapped(m, &member->wrapper, (void (*)(void))fn, caller);
        runtime_leave(m);
    }
    if (status != WEFT_OK) {
        free_member(member);
        finish(group, weft_error_make(status, "start a goroutine"));
    }
    return status;
}

NOINLINE weft_status weft_errgroup_go(weft_errgroup *group, weft_errgroup_fn *fn, void *arg)
{
    if (group->places)
        weft_semaphore_acquire(NULL, group->places, 1);
    return start(group, fn, arg, __builtin_return_address(0));
}

NOINLINE weft_status weft_errgroup_try_go(weft_errgroup *group, weft_errgroup_fn *fn, void *arg)
{
    if (group->places && !weft_semaphore_try_acquire(group->places, 1))
        return WEFT_WRONG_STATE;
    return start(group, fn, arg, __builtin_return_address(0));
}

weft_error *weft_errgroup_wait(weft_errgroup *group)
{
    weft_waitgroup_wait(&group->running);
    weft_context_cancel(group->context, NULL);
    return weft_error_retain(group->first_error);
}

void weft_errgroup_free(weft_errgroup *group)
{
    if (!group)
        return;
    weft_context_cancel(group->context, NULL);
    weft_waitgroup_wait(&group->running);
    weft_error_free(group->first_error);
    weft_semaphore_free(group->places);
    weft_context_free(group->context);
    free(group);
}
