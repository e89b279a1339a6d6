/* Stack walks that never fault, allocate or call the loader, so they are safe inside the runtime
 * and in a signal handler. They are right with or without frame pointers. */
#pragma once

#include <stddef.h>
#include <stdint.h>

/* Where a walk begins. `pc` is a return address; for interrupted code, give the address of the
 * instruction plus one. */
struct unwind_start {
    uintptr_t pc, sp, fp;
};

/* The function that called the one in which this stands. */
#define UNWIND_CALLER()                                                \
    ((struct unwind_start){(uintptr_t)__builtin_return_address(0),     \
                           (uintptr_t)__builtin_frame_address(0) + 16, \
                           *(const uintptr_t *)__builtin_frame_address(0)})

/* Stands in a walk between a signal handler and the code that it interrupted. */
#define SIGNAL_FRAME_PC (UINT64_C(1) << 47)

/* Calls malloc, so call it outside the runtime; any number of times. Until then walks follow frame
 * pointers blindly. */
void unwind_init(void);

/* Stores at most `limit` return addresses, leaf first, and returns how many. Reads no stack memory
 * but what lies between `start.sp` and `top`. That may be changing: the result is then wrong, but
 * still safe. */
size_t unwind(struct unwind_start start, uintptr_t top, uint64_t *pcs, size_t limit);
