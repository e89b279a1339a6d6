/* Ending the program because it, or the runtime, went wrong. */
#pragma once

#include "runtime/base/compiler.h"

/* Prints "fatal error: ", the message and the calling goroutine's stack, and exits with status 2.
 * Callable from anywhere, with any lock held. */
__attribute__((format(printf, 1, 2), cold)) _Noreturn void fatal(const char *format, ...);

/* An invariant of the runtime that is cheap enough to check always. */
#define INVARIANT(condition)     \
    (likely(condition) ? (void)0 \
                       : fatal("%s:%d: broken invariant: %s", __FILE__, __LINE__, #condition))
