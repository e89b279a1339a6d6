/* The hybrid write barrier: while marking, a store shades both the pointer that it overwrites and
 * the one that it writes.
 *
 * The first (Yuasa's half) keeps all that was reachable when the cycle began, so scanned stacks
 * need no barrier. The second (Dijkstra's half) catches a pointer that was never in that snapshot's
 * reach: one that its goroutine took from a stack that was not yet scanned, or held while it ran
 * unscanned without a P. */
#include "runtime/gc/barrier.h"

#include "runtime/debug/sanitizer.h"
#include "runtime/gc/bits.h"
#include "runtime/gc/checkmark.h"
#include "runtime/gc/hooks.h"
#include "runtime/gc/mark.h"
#include "runtime/os/os.h"

#include <stdlib.h>
#include <string.h>

enum { COPY_STEP = 8192 };

int weft_barrier_on;

void barrier_raise(void)
{
    __atomic_store_n(&weft_barrier_on, 1, __ATOMIC_RELAXED);
    /* A goroutine with no P is not stopped by the pause. After this fence, each store of its own
     * is either visible or followed by a test that sees the flag. */
    os_fence_all_threads();
}

void barrier_lower(void)
{
    __atomic_store_n(&weft_barrier_on, checkmark_on, __ATOMIC_RELAXED);
}

ALWAYS_INLINE void shade_both(struct m *m, const void *old, const void *value)
{
    if (gc_is_marking()) {
        mark_shade(m, old);
        mark_shade(m, value);
    }
}

const void *barrier_exchange(struct m *m, const void *const *slot, const void *value)
{
    checkmark_store(slot);
    const void *old = __atomic_exchange_n((const void **)slot, value, __ATOMIC_SEQ_CST);
    shade_both(m, old, value);
    return old;
}

void weft_store_slowly(const void *const *slot, const void *value)
{
    struct m *m = runtime_enter();
    checkmark_store(slot);
    /* Of two stores that race, both may shade the same old pointer: each shades its own new one. */
    shade_both(m, __atomic_load_n(slot, __ATOMIC_RELAXED), value);
    __atomic_store_n((const void **)slot, value, __ATOMIC_RELEASE);
    runtime_leave(m);
}

void weft_stored_late(const void *old, const void *value)
{
    struct m *m = runtime_enter();
    shade_both(m, old, value);
    runtime_leave(m);
}

void *weft_exchange(const void *const *slot, const void *value)
{
    struct m *m = runtime_enter();
    sanitizer_release(slot);
    const void *old = barrier_exchange(m, slot, value);
    sanitizer_acquire(slot);
    runtime_leave(m);
    return (void *)old;
}

bool weft_compare_and_swap(const void *const *slot, const void *old, const void *value)
{
    struct m *m = runtime_enter();
    checkmark_store(slot);
    sanitizer_release(slot);
    bool swapped = __atomic_compare_exchange_n((const void **)slot, &old, value, false,
                                               __ATOMIC_SEQ_CST, __ATOMIC_SEQ_CST);
    sanitizer_acquire(slot);
    if (swapped)
        shade_both(m, old, value);
    runtime_leave(m);
    return swapped;
}

void gc_copy_barrier(struct m *m, const void *to, const void *from, size_t bytes)
{
    if (bytes < sizeof(void *))
        return;
    struct marker *marker = marker_open(m);
    if (to)
        mark_conservatively(marker, to, (const char *)to + bytes);
    if (from)
        mark_conservatively(marker, from, (const char *)from + bytes);
    marker_close(marker);
}

/* `from` is null to clear. Between steps, every pointer that is still wanted is in memory. */
static void copy_in_steps(char *to, const char *from, size_t bytes)
{
    bool backwards = from && (uintptr_t)to - (uintptr_t)from < bytes;
    for (size_t done = 0, step; done < bytes; done += step) {
        /* Steps end on aligned addresses, so that none splits a pointer. */
        size_t room = backwards ? (uintptr_t)(to + bytes - done - 1) % COPY_STEP + 1
                                : COPY_STEP - (uintptr_t)(to + done) % COPY_STEP;
        step = min_u64(bytes - done, room);
        size_t at = backwards ? bytes - done - step : done;

        struct m *m = runtime_enter();
        if (gc_is_marking())
            gc_copy_barrier(m, to + at, from ? from + at : NULL, step);
        if (from)
            memmove(to + at, from + at, step);
        else
            memset(to + at, 0, step);
        runtime_leave(m);
    }
}

void weft_gc_copy(void *to, const void *from, size_t bytes)
{
    copy_in_steps(to, from, bytes);
}

void weft_gc_clear(void *memory, size_t bytes)
{
    copy_in_steps(memory, NULL, bytes);
}

struct sort {
    int (*compare)(const void *, const void *);
};

static int compare_in_place(const void *a, const void *b, void *state)
{
    const char *first = *(const char *const *)a, *second = *(const char *const *)b;
    int order = ((struct sort *)state)->compare(first, second);
    return order ? order : (first > second) - (first < second);
}

/* The elements stay put while the program's function compares them. They are then gathered in a
 * root range and copied back, since a cycle may begin half way through that. */
weft_status weft_gc_sort(void *base, size_t count, size_t size,
                         int (*compare)(const void *, const void *))
{
    if (count < 2 || !size)
        return WEFT_OK;
    char **order = calloc(count, sizeof *order), *sorted = calloc(count, size);
    weft_status status = order && sorted ? WEFT_OK : WEFT_NO_MEMORY;
    if (status == WEFT_OK) {
        for (size_t i = 0; i < count; i++)
            order[i] = (char *)base + i * size;
        qsort_r(order, count, sizeof *order, compare_in_place, &(struct sort){compare});
        for (size_t i = 0; i < count; i++)
            memcpy(sorted + i * size, order[i], size);
        struct root_range range = {.start = sorted, .bytes = count * size};
        gc_add_root_range(&range);
        weft_gc_copy(base, sorted, count * size);
        gc_remove_root_range(&range);
    }
    free(order);
    free(sorted);
    return status;
}
