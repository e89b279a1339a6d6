/* What the runtime prints about itself. */
#pragma once

#include <stdint.h>

/* Installs the handlers for faults and for SIGQUIT. */
void report_init(void);

/* One line of GODEBUG=schedtrace. */
void report_scheduler(int64_t uptime);

/* Prints every goroutine, and exits with status 2. */
_Noreturn void report_deadlock(void);
