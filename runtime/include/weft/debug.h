/* The debug endpoint: /debug/pprof/ and /metrics over HTTP. docs/live.md is the manual.
 *
 * It is in a library of its own, libweft-debug, and <weft.h> does not include it. Its threads need
 * no P, so it answers while all are busy. It has no authentication. */
#ifndef WEFT_DEBUG_H
#define WEFT_DEBUG_H

#include <weft/base.h>

/* Starts serving, before weft_run or during it. `address` is "host:port", "[IPv6]:port", ":port" or
 * "port"; no host means 127.0.0.1, port 0 any free one, and null "127.0.0.1:6060". May park.
 *
 * Returns WEFT_WRONG_STATE if it is serving already, WEFT_NO_THREADS, a failure of weft_resolve, or
 * the errno value of a socket that cannot be bound. */
WEFT_API weft_status weft_debug_serve(const char *address);

/* The port that it listens on, or 0 if it does not. */
WEFT_API int weft_debug_port(void);

/* Stops serving, if it is, and cuts short the requests under way. A program that is about to exit
 * need not call it. */
WEFT_API void weft_debug_stop(void);

#endif
