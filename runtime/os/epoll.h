/* The process's one set of watched descriptors. Callable inside the runtime; keeps errno. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

enum { EPOLL_BATCH = 128 };

struct readiness {
    uint64_t token;
    bool readable, writable;
    bool ended; /* a hang-up or an error, which comes with both of the above */
};

/* These return 0 or an errno value. epoll_open must succeed once before the rest are called.
 * epoll_watch asks for a report each time that the descriptor becomes ready; `token` is not 0. */
int epoll_open(void);
int epoll_watch(int descriptor, uint64_t token);
void epoll_forget(int descriptor);

/* As `poll` and `interrupt` in struct poller. Returns how many it stored. */
size_t epoll_collect(int64_t deadline, struct readiness reports[EPOLL_BATCH]);
void epoll_interrupt(void);
