/* GODEBUG=gccheckmark=1: checking each cycle's marks, and each store's place. */
#pragma once

#include "runtime/sched/sched.h"

extern HIDDEN bool checkmark_on;

void checkmark_init(void);

/* Called with the world stopped, when marking is over. Fatal if it missed an object that a precise
 * reference holds. Marks those that only conservative words lead to, and returns their number. */
uint64_t checkmark_run(struct m *m);

/* Fatal if `slot` is in a collected object whose type does not list it. */
void checkmark_check_slot(const void *slot);

static inline void checkmark_store(const void *slot)
{
    if (unlikely(checkmark_on))
        checkmark_check_slot(slot);
}
