/* Preempting a goroutine at a chosen instruction, by single-stepping it up to there. */
#pragma once

#include "runtime/os/signals.h"
#include "runtime/sched/internal.h"

#include <signal.h>

/* More instructions than the allocator's and the barrier's usual paths have. */
enum { STEP_MOST = 100, STEP_TRAP_FLAG = 0x100 };

static _Thread_local volatile int steps_left;

static void step_trap(int signal, siginfo_t *info, void *context)
{
    (void)signal, (void)info;
    if (--steps_left > 0)
        return;
    ((ucontext_t *)context)->uc_mcontext.gregs[REG_EFL] &= ~STEP_TRAP_FLAG;
    if (steps_left == 0) {
        /* The signal is blocked until this handler returns, so it lands on the same instruction. */
        m_ask(current_m(), M_PREEMPT);
        signals_interrupt(current_m()->id);
    }
}

static inline void step_init(void)
{
    struct sigaction action = {.sa_sigaction = step_trap, .sa_flags = SA_SIGINFO};
    sigaddset(&action.sa_mask, SIGURG);
    sigaction(SIGTRAP, &action, NULL);
}

/* Nothing between these two may park. ThreadSanitizer delays signals, so under it they do nothing.
 */
static NOINLINE void step_then_preempt(int instructions)
{
    if (sanitizer_finds_races())
        return;
    steps_left = instructions;
    __builtin_ia32_writeeflags_u64(__builtin_ia32_readeflags_u64() | STEP_TRAP_FLAG);
}

static NOINLINE void step_stop(void)
{
    if (!sanitizer_finds_races())
        steps_left = 0;
}
