/* What the kernel says about this process. These use stdio and malloc. */
#pragma once

#include <stddef.h>
#include <stdint.h>

/* Thread ids lie below this, whatever kernel.pid_max is. */
enum { PROCESS_THREAD_IDS = 4 << 20 };

struct process_figures {
    double cpu_seconds, start_seconds; /* the start is since 1970 */
    double virtual_bytes, resident_bytes, max_virtual_bytes;
    double open_files, max_files;
};

/* A figure that cannot be read is 0. */
struct process_figures process_read_figures(void);

int64_t process_cpu_time(void);

/* Calls `visit` with the id of each thread. */
void process_visit_threads(void (*visit)(void *state, int thread), void *state);
