/* Short names for the compiler's hints and for the memory orders of C11. */
#pragma once

#include <stdatomic.h>
#include <stddef.h>

#define likely(condition) __builtin_expect(!!(condition), 1)
#define unlikely(condition) __builtin_expect(!!(condition), 0)
#define ALWAYS_INLINE static inline __attribute__((always_inline))
#define NOINLINE __attribute__((noinline))
#define HIDDEN __attribute__((visibility("hidden")))

#define COUNT_OF(array) (sizeof(array) / sizeof((array)[0]))
#define CONTAINER_OF(pointer, type, member) ((type *)((char *)(pointer)-offsetof(type, member)))

#define load_relaxed(object) atomic_load_explicit(object, memory_order_relaxed)
#define load_acquire(object) atomic_load_explicit(object, memory_order_acquire)
#define store_relaxed(object, value) atomic_store_explicit(object, value, memory_order_relaxed)
#define store_release(object, value) atomic_store_explicit(object, value, memory_order_release)

/* Adds to a counter that one thread writes and others read. */
#define add_owned(object, amount) store_relaxed(object, load_relaxed(object) + (amount))

/* Orders this thread against its own signal handlers, and against a thread that calls
 * os_fence_all_threads. */
#define light_fence() atomic_signal_fence(memory_order_seq_cst)
