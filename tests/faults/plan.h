/* Which calls are to fail. The plan is a file, named in the environment, that tests/faults/run and
 * every process under test map, so that calls are counted across threads and processes.
 *
 * A site is the whole call stack of an allocation, or the number of a system call. To count at each
 * site apart finds the same call again even though threads take turns differently. */
#pragma once

#include <fcntl.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <stdint.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <unistd.h>

enum { PLAN_SITES = 1 << 15 };

enum plan_mode { PLAN_OFF, PLAN_SURVEY, PLAN_FAIL_ONE, PLAN_FAIL_FROM };

struct plan {
    _Atomic uint64_t mode;
    uint64_t site, call; /* the call to fail, counting from 1 */
    _Atomic uint64_t calls;
    struct {
        _Atomic uint64_t site, calls;
    } surveyed[PLAN_SITES];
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

/* False once the site of a call can make no difference. */
static inline bool plan_needs_site(const struct plan *plan)
{
    return plan->mode == PLAN_SURVEY || (plan->mode != PLAN_OFF && plan->calls < plan->call);
}

static inline void plan_survey(struct plan *plan, uint64_t site)
{
    for (uint64_t i = site; i != site + PLAN_SITES; i++) {
        uint64_t found = 0;
        if (atomic_compare_exchange_strong(&plan->surveyed[i % PLAN_SITES].site, &found, site) ||
            found == site) {
            plan->surveyed[i % PLAN_SITES].calls++;
            return;
        }
    }
    abort();
}

static inline bool plan_fails(struct plan *plan, uint64_t site)
{
    if (!plan_needs_site(plan))
        return plan->mode == PLAN_FAIL_FROM;
    if (plan->mode != PLAN_SURVEY)
        return site == plan->site && ++plan->calls == plan->call;
    plan_survey(plan, site);
    return false;
}
