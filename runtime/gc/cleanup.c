/* Cleanups. The sweeper queues those of dead objects, and one goroutine at a time runs the queue.
 * It is an ordinary one that ends with the queue, so a cleanup that blocks shows in a dump. */
#include "runtime/debug/sanitizer.h"
#include "runtime/gc/alloc.h"
#include "runtime/gc/span.h"

#include <stdlib.h>

struct cleanup {
    struct gc_watch watch;
    void (*fn)(void *);
    weft_handle *arg;
};

static struct {
    struct lock lock;
    struct gc_watch *due;
    bool running;
} cleanups;

static struct gc_watch *take_due(void)
{
    struct m *m = runtime_enter();
    lock_acquire(&cleanups.lock);
    struct gc_watch *due = cleanups.due;
    cleanups.due = NULL;
    cleanups.running = due;
    lock_release(&cleanups.lock);
    runtime_leave(m);
    return due;
}

static void cleanup_free(struct cleanup *cleanup)
{
    weft_handle_free(cleanup->arg);
    free(cleanup);
}

/* A cleanup comes after every use of its object, which ThreadSanitizer has no way to know. */
static void run_cleanups(void *unused)
{
    (void)unused;
    sanitizer_ignore_begin();
    for (struct gc_watch *due = NULL; due || (due = take_due());) {
        struct cleanup *cleanup = CONTAINER_OF(due, struct cleanup, watch);
        due = due->next;
        cleanup->fn(weft_handle_get(cleanup->arg));
        cleanup_free(cleanup);
    }
    sanitizer_ignore_end();
}

/* If no goroutine can be started, the queue waits for the next death. */
static void queue_cleanup(struct m *m, struct gc_watch *watch)
{
    lock_acquire(&cleanups.lock);
    watch->next = cleanups.due;
    cleanups.due = watch;
    cleanups.running = cleanups.running || sched_spawn(m, run_cleanups, NULL, 0) == WEFT_OK;
    lock_release(&cleanups.lock);
}

weft_status weft_add_cleanup(const void *object, void (*fn)(void *), void *arg)
{
    struct object slot = slot_at((uintptr_t)object);
    if (!fn || !slot.span || (uintptr_t)arg - (uintptr_t)object_start(slot) < slot.span->slot_size)
        return WEFT_INVALID;
    struct cleanup *cleanup = malloc(sizeof *cleanup);
    if (!cleanup)
        return WEFT_NO_MEMORY;
    *cleanup = (struct cleanup){{.died = queue_cleanup}, fn, weft_handle_make(arg)};
    if (!cleanup->arg) {
        cleanup_free(cleanup);
        return WEFT_NO_MEMORY;
    }
    struct m *m = runtime_enter();
    gc_watch(&cleanup->watch, object);
    runtime_leave(m);
    return WEFT_OK;
}
