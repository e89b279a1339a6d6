/* Collected memory. docs/collector.md lists what keeps an object alive.
 *
 *     struct tree { WEFT_REF(struct tree) left, right; int value; };
 *     static WEFT_TYPE(tree_type, struct tree, left, right);
 *
 *     struct tree *t = WEFT_NEW(tree_type);
 *     WEFT_STORE(t->left, WEFT_NEW(tree_type));
 *     t->left.ptr->value = 1;
 *
 * Only weft_gc and weft_gc_release_memory park. */
#ifndef WEFT_GC_H
#define WEFT_GC_H

#include <weft/type.h>

/* Each returns a zeroed object that never moves: one value; `count` of them, or for a type with a
 * tail one value with `count` elements in its tail; or bytes that hold no reference, aligned to 16.
 * Only a goroutine may call them. Running out of memory is fatal, but weft_try_new_array returns
 * null instead. */
WEFT_API void *weft_new(weft_type *type) __attribute__((returns_nonnull));
WEFT_API void *weft_new_array(weft_type *type, size_t count) __attribute__((returns_nonnull));
WEFT_API void *weft_new_bytes(size_t size) __attribute__((returns_nonnull));
WEFT_API void *weft_try_new_array(weft_type *type, size_t count);

/* The same, with a result of the descriptor's C type. */
#define WEFT_NEW(name) ((weft_c_##name *)weft_new(&(name)))
#define WEFT_NEW_ARRAY(name, count) ((weft_c_##name *)weft_new_array(&(name), count))

/* Stores the pointer `value` in the WEFT_REF `ref`. Each is evaluated once. */
#define WEFT_STORE(ref, value) weft_store(&(ref).weft_ref, WEFT_FITTING(ref, value))

/* For a reference that goroutines share without a lock; sequentially consistent. WEFT_EXCHANGE
 * returns the old pointer, and WEFT_COMPARE_AND_SWAP whether it found `old` and stored `value`. */
#define WEFT_ATOMIC_LOAD(ref) __atomic_load_n(&(ref).ptr, __ATOMIC_SEQ_CST)
#define WEFT_EXCHANGE(ref, value) \
    ((WEFT_POINTER_TYPE(ref))weft_exchange(&(ref).weft_ref, WEFT_FITTING(ref, value)))
#define WEFT_COMPARE_AND_SWAP(ref, old, value) \
    weft_compare_and_swap(&(ref).weft_ref, WEFT_FITTING(ref, old), WEFT_FITTING(ref, value))

/* memmove, memset to zero and qsort for memory that holds references. The sort is stable, and
 * returns WEFT_NO_MEMORY, with nothing moved, if it found no room to work in. */
WEFT_API void weft_gc_copy(void *to, const void *from, size_t bytes);
WEFT_API void weft_gc_clear(void *memory, size_t bytes);
WEFT_API weft_status weft_gc_sort(void *base, size_t count, size_t size,
                                  int (*compare)(const void *, const void *));

/* Keeps `object` alive up to this point, for code that goes on using what its cleanup releases. */
static inline void weft_keep_alive(const void *object)
{
    __asm__ volatile("" ::"r"(object) : "memory");
}

/* A handle keeps one object alive until it is freed, and may be kept anywhere and used by any
 * thread. weft_handle_new allocates as weft_try_new_array does, straight into a handle, which is
 * how a plain thread allocates. Both makers return null if memory ran out. */
typedef struct weft_handle weft_handle;
WEFT_API weft_handle *weft_handle_make(const void *object);
WEFT_API weft_handle *weft_handle_new(weft_type *type, size_t count);
WEFT_API void *weft_handle_get(const weft_handle *handle);
WEFT_API void weft_handle_free(weft_handle *handle);

/* A reference in a global or in malloc'ed memory. It is null when zeroed, is read as `root.ptr`,
 * and is registered with the collector while it is not null: set it to null before freeing the
 * memory, or the object leaks. It may be moved, as by realloc, but not duplicated.
 *
 *     static WEFT_ROOT(struct tree) index;
 *     WEFT_SET_ROOT(index, t); */
#define WEFT_ROOT(type)                               \
    union {                                           \
        __typeof__(type) *const ptr WEFT_STARTS_NULL; \
        weft_root weft_as_root;                       \
    }
#define WEFT_SET_ROOT(root, value) weft_root_set(&(root).weft_as_root, WEFT_FITTING(root, value))

typedef struct weft_root {
    const void *object;
    weft_handle *handle;
} weft_root;
WEFT_API void weft_root_set(weft_root *root, const void *object);

/* Has `fn(arg)` called once, on a goroutine, some time after `object` has died; not at exit. `arg`
 * is kept alive until then, so it must not lead to `object`. Cleanups run one at a time.
 *
 * Returns WEFT_INVALID if `object` is not collected memory or `arg` points into it, and
 * WEFT_NO_MEMORY. */
WEFT_API weft_status weft_add_cleanup(const void *object, void (*fn)(void *), void *arg);

/* Parks until a whole new cycle has marked and swept. weft_gc_release_memory then also returns
 * every free page to the system. */
WEFT_API void weft_gc(void);
WEFT_API void weft_gc_release_memory(void);

/* Set GOGC (negative is off) and GOMEMLIMIT (INT64_MAX is none; a negative value changes nothing).
 * Each returns the setting before the call. */
WEFT_API int weft_set_gc_percent(int percent);
WEFT_API int64_t weft_set_memory_limit(int64_t bytes);

enum { WEFT_PAUSE_HISTORY = 256 };

/* The fields of Go's MemStats, under its names, and then the collector's CPU time. */
typedef struct weft_mem_stats {
    uint64_t heap_alloc, heap_objects; /* live at the last cycle, or allocated since */
    uint64_t total_alloc, mallocs, frees;
    uint64_t sys;                             /* heap_sys + stack_sys + gc_sys */
    uint64_t heap_sys, heap_inuse, heap_idle; /* pages: all, with objects, without */
    uint64_t heap_released;                   /* idle pages that are not resident */
    uint64_t stack_sys, gc_sys;               /* stacks, and the collector's tables */
    uint64_t heap_live, root_bytes;           /* as the last cycle found them */
    uint64_t next_gc;                         /* the heap goal; UINT64_MAX if there is none */
    uint64_t last_gc;                         /* nanoseconds since 1970, or 0 */
    uint64_t num_gc, num_forced_gc;
    uint64_t pause_total_ns;
    /* Each cycle's pauses, summed, and its end; the latest at (num_gc - 1) % WEFT_PAUSE_HISTORY. */
    uint64_t pause_ns[WEFT_PAUSE_HISTORY], pause_end[WEFT_PAUSE_HISTORY];
    double gc_cpu_fraction; /* of all the Ps' time, without idle marking */

    uint64_t pause_cpu_ns, assist_cpu_ns, background_cpu_ns, idle_cpu_ns;
    uint64_t assists;            /* allocations that had to help with marking */
    uint64_t limiter_last_cycle; /* the last cycle in which the CPU limiter was on, or 0 */
    uint64_t checkmark_doubts;   /* objects that gccheckmark reached only by a conservative word */
    int64_t gc_percent, memory_limit;
} weft_mem_stats;

/* Does not stop the world. */
WEFT_API void weft_read_mem_stats(weft_mem_stats *stats);

/* The rest serves the macros above. */

#ifdef __cplusplus
#define WEFT_STARTS_NULL = nullptr
#else
#define WEFT_STARTS_NULL
#endif

#define WEFT_POINTER_TYPE(ref) __typeof__(1 ? (ref).ptr : NULL)

/* `value`, once the compiler has checked that it could be assigned to `ref.ptr`. */
#define WEFT_FITTING(ref, value) \
    ((void)sizeof(((int (*)(__typeof__((ref).ptr)))0)(value)), (const void *)(value))

WEFT_API int weft_barrier_on;
WEFT_API void weft_store_slowly(const void *const *slot, const void *value);
WEFT_API void weft_stored_late(const void *old, const void *value);
WEFT_API void *weft_exchange(const void *const *slot, const void *value);
WEFT_API bool weft_compare_and_swap(const void *const *slot, const void *old, const void *value);

/* A cycle may begin between any two of these instructions. The second test keeps both pointers in
 * registers, where a scan finds them, until the store is known to have come first. */
static inline void weft_store(const void *const *slot, const void *value)
{
    const void *old = __atomic_load_n(slot, __ATOMIC_ACQUIRE);
    if (__builtin_expect(__atomic_load_n(&weft_barrier_on, __ATOMIC_RELAXED), 0)) {
        weft_store_slowly(slot, value);
        return;
    }
    __atomic_store_n((const void **)(uintptr_t)slot, value, __ATOMIC_RELEASE);
    __atomic_signal_fence(__ATOMIC_SEQ_CST);
    if (__builtin_expect(__atomic_load_n(&weft_barrier_on, __ATOMIC_RELAXED), 0))
        weft_stored_late(old, value);
}

#endif
