/* Which calls are to fail. The plan is a file, named in the environment, that every process under
 * test maps, so that calls are numbered across threads and processes. */
#pragma once

#include <fcntl.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <stdint.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <unistd.h>

/* The calls from `first` to `last` fail, counting from 1. */
struct plan {
    _Atomic uint64_t calls;
    uint64_t first, last;
};

static inline struct plan *plan_open(void)
{
    const char *path = getenv("FAULT_PLAN");
    int fd = path ? open(path, O_RDWR) : -1;
    struct plan *plan = mmap(NULL, sizeof *plan, PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);
    if (plan == MAP_FAILED)
        abort();
    close(fd);
    return plan;
}

static inline bool plan_fails_next(struct plan *plan)
{
    uint64_t call = ++plan->calls;
    return call >= plan->first && call <= plan->last;
}
