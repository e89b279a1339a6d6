/* GODEBUG=schedtrace=N, in Go's layout. */
#include "runtime/base/print.h"
#include "runtime/debug/report.h"
#include "runtime/sched/internal.h"

#include <inttypes.h>
#include <stdio.h>

void report_scheduler(int64_t uptime)
{
    char queues[800] = "";
    size_t length = 0;
    for (int i = 0; i < sched.procs && length < sizeof queues - 8; i++)
        length += snprintf(queues + length, sizeof queues - length, " %u",
                           runq_length(&sched.ps[i].runq) + (sched.ps[i].runq.next != NULL));
    print_error("SCHED %" PRId64 "ms: gomaxprocs=%d idleprocs=%d threads=%d spinningthreads=%d "
                "idlethreads=%d runqueue=%zu [%s ]\n",
                uptime / MILLISECOND, sched.procs, sched.idle_p_count, os_own_thread_count() + 1,
                sched.spinning, sched.idle_m_count, sched.global.count + sched.pinned.count,
                queues);
}
