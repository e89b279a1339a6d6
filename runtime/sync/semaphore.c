/* The weighted semaphore. It is strictly first come, first served, or small requests could starve a
 * large one. */
#include "runtime/context/wait.h"
#include "runtime/debug/fatal.h"

#include <stdlib.h>

struct weft_semaphore {
    struct lock lock;
    size_t capacity, available;
    struct wait_queue queue;
};

struct request {
    struct wait wait;
    size_t weight;
};

weft_semaphore *weft_semaphore_make(size_t capacity)
{
    weft_semaphore *semaphore = malloc(sizeof *semaphore);
    if (semaphore)
        *semaphore = (weft_semaphore){.capacity = capacity, .available = capacity};
    return semaphore;
}

void weft_semaphore_free(weft_semaphore *semaphore)
{
    free(semaphore);
}

/* Needs the lock. */
static bool take(weft_semaphore *semaphore, size_t weight)
{
    if (wait_first(&semaphore->queue) || semaphore->available < weight)
        return false;
    semaphore->available -= weight;
    sanitizer_acquire(semaphore);
    return true;
}

static void give_back(struct m *m, weft_semaphore *semaphore, size_t weight)
{
    struct g_list woken = {0};
    lock_acquire(&semaphore->lock);
    if (weight > semaphore->capacity - semaphore->available)
        fatal("semaphore: released more than held");
    semaphore->available += weight;
    for (struct request *first; (first = (struct request *)wait_first(&semaphore->queue)) &&
                                first->weight <= semaphore->available;) {
        semaphore->available -= first->weight;
        wait_grant(&first->wait, &woken);
    }
    lock_release(&semaphore->lock);
    sched_ready_list(m, &woken);
}

weft_status weft_semaphore_acquire(weft_context *context, weft_semaphore *semaphore, size_t weight)
{
    weft_status status = weight > semaphore->capacity ? WEFT_INVALID : context_status(context);
    if (status != WEFT_OK)
        return status;
    struct m *m = runtime_enter();
    lock_acquire(&semaphore->lock);
    if (take(semaphore, weight)) {
        lock_release(&semaphore->lock);
    } else {
        struct request request;
        request.weight = weight;
        wait_join(&request.wait, &semaphore->queue, &semaphore->lock);
        status = wait_park(&m, &request.wait, context, NEVER, WAIT_SEMAPHORE);
        if (status == WEFT_OK)
            sanitizer_acquire(semaphore);
        else
            give_back(m, semaphore, 0); /* it may have been holding up smaller requests */
    }
    runtime_leave_parking(m);
    return status;
}

bool weft_semaphore_try_acquire(weft_semaphore *semaphore, size_t weight)
{
    struct m *m = runtime_enter();
    lock_acquire(&semaphore->lock);
    bool taken = take(semaphore, weight);
    lock_release(&semaphore->lock);
    runtime_leave(m);
    return taken;
}

void weft_semaphore_release(weft_semaphore *semaphore, size_t weight)
{
    sanitizer_release(semaphore);
    struct m *m = runtime_enter();
    give_back(m, semaphore, weight);
    runtime_leave(m);
}
