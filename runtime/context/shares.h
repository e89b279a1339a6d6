/* Counting the holders of an error or a context. */
#pragma once

#include "runtime/debug/sanitizer.h"

/* The caller must already hold a share, or know that someone does. */
static inline void share_add(_Atomic size_t *shares)
{
    atomic_fetch_add_explicit(shares, 1, memory_order_relaxed);
}

/* Fails if the last share has been dropped. */
static inline bool share_try_add(_Atomic size_t *shares)
{
    size_t count = load_relaxed(shares);
    while (count && !atomic_compare_exchange_weak(shares, &count, count + 1))
        ;
    return count;
}

/* Returns whether it was the last; the caller then sees all that the other holders did. */
static inline bool share_drop(_Atomic size_t *shares)
{
    sanitizer_release(shares);
    if (atomic_fetch_sub_explicit(shares, 1, memory_order_acq_rel) != 1)
        return false;
    sanitizer_acquire(shares);
    return true;
}
