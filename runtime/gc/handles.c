/* Handles, and the roots built on them. A handle is a word in a block that is a root range. A free
 * one points to the next free one, which marking ignores as it does any address outside the heap.
 *
 * A root keeps its pointer in a handle, where the collector could have been given the root's own
 * address. So memory that is freed or moved with a root still set cannot damage anything. */
#include "runtime/debug/fatal.h"
#include "runtime/gc/alloc.h"
#include "runtime/gc/barrier.h"
#include "runtime/gc/hooks.h"
#include "runtime/gc/pages.h"
#include "runtime/gc/roots.h"

enum { BLOCK_HANDLES = 504 };

struct weft_handle {
    const void *object;
};

struct block {
    struct root_range range;
    weft_handle handles[BLOCK_HANDLES];
};

static struct {
    struct lock lock;
    weft_handle *free;
} handles;

static void put_free(weft_handle *handle)
{
    __atomic_store_n(&handle->object, handles.free, __ATOMIC_RELAXED);
    handles.free = handle;
}

static bool add_block(struct m *m)
{
    struct block *block = table_try_alloc(sizeof *block);
    if (!block)
        return false;
    block->range = (struct root_range){block->handles, sizeof block->handles, .precise = true};
    ranges_add(m, &block->range);
    for (size_t i = BLOCK_HANDLES; i--;)
        put_free(&block->handles[i]);
    return true;
}

static weft_handle *handle_make(struct m *m, const void *object)
{
    lock_acquire(&handles.lock);
    weft_handle *handle = handles.free || add_block(m) ? handles.free : NULL;
    if (handle)
        handles.free = (weft_handle *)handle->object;
    lock_release(&handles.lock);
    if (handle)
        barrier_exchange(m, &handle->object, object);
    return handle;
}

weft_handle *weft_handle_make(const void *object)
{
    struct m *m = runtime_enter();
    weft_handle *handle = handle_make(m, object);
    runtime_leave(m);
    return handle;
}

weft_handle *weft_handle_new(weft_type *type, size_t count)
{
    struct m *m = runtime_enter();
    void *object = gc_allocate(m, type, count);
    weft_handle *handle = object ? handle_make(m, object) : NULL;
    runtime_leave(m);
    return handle;
}

void *weft_handle_get(const weft_handle *handle)
{
    return (void *)handle->object;
}

void weft_handle_free(weft_handle *handle)
{
    if (!handle)
        return;
    struct m *m = runtime_enter();
    barrier_exchange(m, &handle->object, NULL);
    lock_acquire(&handles.lock);
    put_free(handle);
    lock_release(&handles.lock);
    runtime_leave(m);
}

void weft_root_set(weft_root *root, const void *object)
{
    if (root->object && object) {
        struct m *m = runtime_enter();
        barrier_exchange(m, &root->handle->object, object);
        root->object = object;
        runtime_leave(m);
    } else if (object) {
        root->handle = weft_handle_make(object);
        if (!root->handle)
            fatal("out of memory for the collector's roots");
        root->object = object;
    } else if (root->object) {
        root->object = NULL;
        weft_handle_free(root->handle);
    }
}
