/* libweft defines some of libc's functions, and so stands between libc and everything in the
 * process that calls them: the program, its libraries, and those that it loads later. */
#pragma once

#include "runtime/base/compiler.h"

/* The definition that one of ours hides. */
struct hidden {
    const char *name;
    void *_Atomic address;
};

void *hidden_find(struct hidden *function);

/* Safe in a signal handler once interpose_init has returned. */
static inline void *hidden_address(struct hidden *function)
{
    void *address = load_relaxed(&function->address);
    return likely(address) ? address : hidden_find(function);
}

/* Finds every hidden definition now, while no preempted thread can hold the loader's lock. The
 * reference to it is also what draws these files out of libweft.a, whatever the program calls. */
void interpose_init(void);

/* Its two halves. */
void interpose_waits_init(void);
void interpose_signals_init(void);

/* Installs the runtime's own handler of SIGURG. */
struct sigaction;
void interpose_set_own_action(const struct sigaction *action, struct sigaction *old);

#define INTERPOSER __attribute__((visibility("default"), used))
