/* Timers on the CPU clocks of this process's threads, which raise SIGPROF.
 *
 * The kernel looks at them on its tick and signals the thread on its way back to its own code, so
 * no system call is ever cut short. A timer on the whole process would signal sleeping threads too.
 */
#pragma once

#include <stdbool.h>
#include <stdint.h>
#include <ucontext.h>

/* Has `handler` called with all signals blocked, once for however many periods passed. Any other
 * SIGPROF goes to the handler that the program had. It is never removed: a signal may still be
 * pending. */
void cpu_timers_init(void (*handler)(const ucontext_t *context));

/* Fires after about `first` nanoseconds and then each `period`. Returns -1 if the thread is gone,
 * blocks the signal, or can have no timer. signals_timer_free ends it. */
int cpu_timer_start(int thread, int64_t first, int64_t period);
