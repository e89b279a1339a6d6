/* What every weft header needs: linkage, status codes and an errno that follows the goroutine. */
#ifndef WEFT_BASE_H
#define WEFT_BASE_H

#include <errno.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
#define WEFT_API extern "C" __attribute__((visibility("default")))
#else
#define WEFT_API extern __attribute__((visibility("default")))
#endif

/* The outcome of a call: WEFT_OK, one of the negative codes below, or a positive errno value from
 * the system. No call reports through errno. */
typedef int weft_status;
enum {
    WEFT_OK = 0,
    WEFT_NO_MEMORY = -1,   /* memory or address space ran out */
    WEFT_NO_STACKS = -2,   /* no more stacks can be guarded under vm.max_map_count */
    WEFT_NO_THREADS = -3,  /* the system refused a thread */
    WEFT_INVALID = -4,     /* an argument or a setting is malformed */
    WEFT_WRONG_STATE = -5, /* the call does not fit what the runtime or the object is doing */
    WEFT_CANCELED = -6,
    WEFT_TIMED_OUT = -7,
    WEFT_CLOSED = -8,
    WEFT_EOF = -9,
    WEFT_UNKNOWN_HOST = -10,  /* the name has no address */
    WEFT_LOOKUP_FAILED = -11, /* no name server gave an answer */
};

/* A short description of `status`, in static storage. */
WEFT_API const char *weft_status_text(weft_status status);

/* Compilers assume that errno's address never changes within a function, which is false once a
 * goroutine can move between threads. This look-up is opaque to them. */
WEFT_API int *weft_errno_location(void);
#undef errno
#define errno (*weft_errno_location())

#endif
