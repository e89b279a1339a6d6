/* weft: goroutines, channels and a concurrent collector for C.
 *
 * A call that "parks" lets other goroutines run and may return on another thread. Calls may be
 * made from any goroutine and, while weft_run is running, from any plain thread; none may be made
 * from a signal handler. */
#ifndef WEFT_H
#define WEFT_H

#include <weft/base.h>
#include <weft/chan.h>
#include <weft/gc.h>
#include <weft/sched.h>
#include <weft/sync.h>
#include <weft/time.h>

#endif
