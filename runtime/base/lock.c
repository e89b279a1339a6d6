#include "runtime/base/lock.h"

#include "runtime/arch/arch.h"
#include "runtime/os/os.h"

enum { SPIN_ROUNDS = 12, YIELD_ROUNDS = 20, LONGEST_SPIN_ORDER = 7 };

void backoff(unsigned *round)
{
    if (*round < SPIN_ROUNDS) {
        for (int i = 2 << (*round < LONGEST_SPIN_ORDER ? *round : LONGEST_SPIN_ORDER); i > 0; i--)
            arch_relax();
    } else if (*round < SPIN_ROUNDS + YIELD_ROUNDS) {
        os_yield();
    } else {
        os_nap(20 * MICROSECOND);
        return;
    }
    ++*round;
}

void lock_wait(struct lock *lock)
{
    /* Not at once: a holder that keeps the cache line for a few more turns gets far more done than
     * two threads that pass it to and fro. */
    unsigned round = 3;
    do
        backoff(&round);
    while (load_relaxed(&lock->held) || !lock_try(lock));
}
