/* weft: goroutines, channels and a concurrent collector for C.
 *
 * A call that "parks" lets other goroutines run and may return on another thread. Calls may be
 * made from any goroutine or plain thread, but not from a signal handler. */
#ifndef WEFT_H
#define WEFT_H

#include <weft/annotate.h>
#include <weft/base.h>
#include <weft/chan.h>
#include <weft/context.h>
#include <weft/errgroup.h>
#include <weft/error.h>
#include <weft/gc.h>
#include <weft/iface.h>
#include <weft/metrics.h>
#include <weft/net.h>
#include <weft/profile.h>
#include <weft/sched.h>
#include <weft/sync.h>
#include <weft/time.h>
#include <weft/trace.h>

#endif
