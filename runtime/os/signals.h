/* Interrupting our own threads with SIGURG, and sharing signals with the program. */
#pragma once

#include <signal.h>
#include <stdbool.h>
#include <stdint.h>
#include <ucontext.h>

/* Has `handler` called, on the interrupted stack, for each interruption asked for below. Any other
 * SIGURG goes to the handler that the program had. Remembers the calling thread's signal mask. */
void signals_init(void (*handler)(const ucontext_t *context, bool by_timer));

/* sigaction for the program's own SIGURG handler. Returns false, with nothing done, if ours is not
 * installed in this process. */
bool signals_swap_program_action(const struct sigaction *action, struct sigaction *old);

/* Gives the calling thread that mask, less SIGURG and SIGPROF, and a stack for fault handlers.
 * Returns what signals_thread_end needs. */
void *signals_thread_begin(void);
void signals_thread_end(void *fault_stack);

/* Interrupts at once, and so can cut short a system call that the thread is in. */
void signals_interrupt(int thread);

/* A timer on the calling thread's CPU clock, or -1 if there are none left. While it is on, it
 * interrupts the thread at each kernel tick, but only on its way back to its own code: no system
 * call ever sees it. Any thread may switch it. */
int signals_timer_make(void);
void signals_timer_switch(int timer, bool on);
void signals_timer_free(int timer);

/* Any other timer that signals one thread, not yet set; or -1. */
int signals_timer_for(int thread, int clock, int signal, void *value);

/* Calls the handler in `previous` as the kernel would: with its mask, and only once if it has
 * SA_RESETHAND. Returns false if it names none. */
bool signals_forward(struct sigaction *previous, int signal, siginfo_t *info, void *context);

/* Whether `pc` lies in code that takes locks which the whole process needs: libc, the loader, or
 * whatever provides malloc. */
bool signals_pc_in_libc(uintptr_t pc);

/* Whether it lies in the kernel's code for reading the clock. That takes no lock, but allocators
 * call it with theirs held. */
bool signals_pc_in_vdso(uintptr_t pc);
