#pragma once

#include <stdbool.h>

enum { MODELS = 3 };

struct model {
    const char *name, *description;
    bool thread_each; /* each task is locked to a thread, with a P to itself */
    bool one_thread;  /* and no preemption, which would need a second */
};

extern const struct model models[MODELS];

/* Starts the runtime. Prints a checksum of the work, and returns an exit status. */
int run_workload(const struct model *model);
