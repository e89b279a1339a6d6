/* What the runtime needs from the processor: x86-64. */
#pragma once

#include <stdint.h>
#include <ucontext.h>

enum { ARCH_CACHE_LINE = 64, ARCH_PAGE = 4096 };

/* The registers that a call preserves, as pushed on a stack that is not running. Its address is the
 * lowest live one of that stack, and `fp` and `pc` form the innermost frame record. */
struct context {
    uintptr_t r15, r14, r13, r12, rbx;
    uintptr_t fp, pc;
};

/* Publishes the caller's context in `*save`, with release order, and resumes `load`, whose own
 * arch_switch then returns `value`. */
void *arch_switch(struct context *_Atomic *save, struct context *load, void *value);

/* Publishes the caller's context in `*save` and calls `fn(arg)` below it. Until that returns, the
 * stack from the context up holds every live register and does not change. */
void arch_call_with_context(struct context *_Atomic *save, void (*fn)(void *), void *arg);

void arch_stack_base(void);

/* Makes a context below `top` that calls `entry` with the value given to arch_switch. The chain of
 * frame pointers ends, with a null one, in `entry`'s frame. */
static inline struct context *arch_new_context(void *top, void (*entry)(void *))
{
    struct context *context = (struct context *)top - 1;
    *context = (struct context){.rbx = (uintptr_t)entry, .pc = (uintptr_t)arch_stack_base};
    return context;
}

/* Loads an initial-exec thread-local pointer. C cannot say this: compilers reuse the thread's base
 * address across a call, during which a goroutine may move to another thread. */
#define ARCH_LOAD_TLS(result, variable)                           \
    __asm__ volatile("movq " #variable "@gottpoff(%%rip), %0\n\t" \
                     "movq %%fs:(%0), %0"                         \
                     : "=r"(result)::"memory")

/* libc's syscall() writes errno, and sanitizers intercept its other wrappers. */
static inline long arch_syscall(long number, long a, long b, long c, long d, long e, long f)
{
    register long r10 __asm__("r10") = d, r8 __asm__("r8") = e, r9 __asm__("r9") = f;
    __asm__ volatile("syscall"
                     : "+a"(number)
                     : "D"(a), "S"(b), "d"(c), "r"(r10), "r"(r8), "r"(r9)
                     : "rcx", "r11", "memory");
    return number;
}

static inline void arch_relax(void)
{
    __builtin_ia32_pause();
}

/* What Linux calls its clock source when it trusts arch_ticks on every CPU. */
#define ARCH_TICKS_CLOCKSOURCE "tsc"

static inline uint64_t arch_ticks(void)
{
    return __builtin_ia32_rdtsc();
}

/* Where a signal interrupted. */
struct interrupted {
    uintptr_t pc, sp, fp;
};

static inline struct interrupted arch_interrupted(const ucontext_t *context)
{
    const greg_t *regs = context->uc_mcontext.gregs;
    return (struct interrupted){regs[REG_RIP], regs[REG_RSP], regs[REG_RBP]};
}
