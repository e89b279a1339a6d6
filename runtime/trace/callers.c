#include "runtime/trace/callers.h"

#include "runtime/sched/sched.h"
#include "runtime/sched/stack.h"
#include "tracer/unwind.h"

#include <pthread.h>

enum { MAX_THREAD_STACK = 8 << 20, STACK_BASE_BYTES = 16 };

extern void *__libc_stack_end;

/* The top of the goroutine's stack if `sp` is in it or has just overflowed it, or 0. Its slot may
 * be changing hands. */
static inline uintptr_t goroutine_top(const struct g *g, uintptr_t sp)
{
    const volatile struct g *changing = g;
    const char *top = changing->stack_top;
    int order = changing->stack_order;
    bool holds =
        sp < (uintptr_t)top && sp >= (uintptr_t)stack_limit(top, order) - STACK_GUARD_BYTES;
    return holds && changing->stack_top == top ? (uintptr_t)top : 0;
}

/* glibc keeps a thread's descriptor just above its stack. Asking it would call malloc. */
static uintptr_t thread_top(uintptr_t sp)
{
    uintptr_t descriptor = (uintptr_t)pthread_self(), first = (uintptr_t)__libc_stack_end;
    return descriptor - sp < MAX_THREAD_STACK ? descriptor
           : first - sp < MAX_THREAD_STACK    ? first
                                              : 0;
}

static inline void add_start(struct callers *callers, const struct g *g)
{
    if (g->flags & G_FOREIGN)
        return;
    callers->flags |= STACK_HAS_START | (g->flags & G_SYSTEM ? STACK_SYSTEM : 0);
    callers->pcs[callers->count++] = g_start_function(g) + 1;
}

static inline void walk_goroutine(struct callers *callers, const struct g *g,
                                  const struct unwind_start *start, uintptr_t top)
{
    size_t count = unwind(start, top, callers->pcs, WIRE_MAX_FRAMES - 1);
    if (count && callers->pcs[count - 1] - (uintptr_t)arch_stack_base < STACK_BASE_BYTES)
        count -= count > 1 ? 2 : 1; /* it and goroutine_main lie under every start function */
    callers->count = count;
    add_start(callers, g);
}

static inline void walk_own(struct callers *callers, const struct g *g,
                            const struct unwind_start *start)
{
    uintptr_t top = g ? goroutine_top(g, start->sp) : 0;
    if (top)
        walk_goroutine(callers, g, start, top);
    else
        callers->count = unwind(start, thread_top(start->sp), callers->pcs, WIRE_MAX_FRAMES);
}

void callers_from(struct callers *callers, const struct g *g, const struct unwind_start *start)
{
    callers->flags = STACK_IN_RUNTIME;
    walk_own(callers, g, start);
}

NOINLINE void callers_here(struct callers *callers, const struct g *g)
{
    callers_from(callers, g, &UNWIND_CALLER());
}

void callers_interrupted(struct callers *callers, const struct g *g, const ucontext_t *context)
{
    struct interrupted at = arch_interrupted(context);
    callers->flags = 0;
    walk_own(callers, g, &(struct unwind_start){at.pc + 1, at.sp, at.fp});
}

__attribute__((no_sanitize("address"))) void callers_of(struct callers *callers, const struct g *g,
                                                        const struct context *context)
{
    uintptr_t top = context ? goroutine_top(g, (uintptr_t)context) : 0;
    callers->flags = top ? STACK_IN_RUNTIME : 0;
    callers->count = 0;
    if (top)
        walk_goroutine(callers, g,
                       &(struct unwind_start){context->pc, (uintptr_t)(context + 1), context->fp},
                       top);
    else
        add_start(callers, g);
}

void callers_fetch_ahead(size_t index, size_t count)
{
    enum { SLOTS_AHEAD = 24, STACKS_AHEAD = 12, MOST_LINES = 12 };
    if (index + SLOTS_AHEAD >= count)
        return;
    __builtin_prefetch(g_slot(index + SLOTS_AHEAD));
    __builtin_prefetch(&g_slot(index + SLOTS_AHEAD)->fn);
    const volatile struct g *g = g_slot(index + STACKS_AHEAD);
    uintptr_t line = (uintptr_t)load_relaxed(&g->context), top = (uintptr_t)g->stack_top;
    for (int i = 0; line && line < top && i < MOST_LINES; i++, line += ARCH_CACHE_LINE)
        __builtin_prefetch((const void *)line);
}
