#include "runtime/debug/sanitizer.h"

#include "runtime/sched/sched.h"

#include <sys/mman.h>
#include <valgrind/memcheck.h>

#define WEAK __attribute__((weak))

WEAK void __sanitizer_start_switch_fiber(void **fake_stack, const void *bottom, size_t bytes);
WEAK void __sanitizer_finish_switch_fiber(void *fake_stack, const void **bottom, size_t *bytes);
WEAK void __asan_unpoison_memory_region(const volatile void *start, size_t bytes);
WEAK void *__asan_get_current_fake_stack(void);
WEAK void *__asan_addr_is_in_fake_stack(void *fake_stack, void *address, void **low, void **high);
WEAK void __lsan_register_root_region(const void *start, size_t bytes);
WEAK void *__tsan_get_current_fiber(void);
WEAK void *__tsan_create_fiber(unsigned flags);
WEAK void __tsan_destroy_fiber(void *fiber);
WEAK void __tsan_switch_to_fiber(void *fiber, unsigned flags);
WEAK void AnnotateIgnoreWritesBegin(const char *file, int line);
WEAK void AnnotateIgnoreWritesEnd(const char *file, int line);
WEAK void AnnotateBenignRaceSized(const char *file, int line, const volatile void *start,
                                  size_t bytes, const char *why);

enum { TSAN_SWITCH_WITHOUT_ORDER = 1 };

/* g->sanitizer is a goroutine's fiber, its fake stack or its stack's number, whichever the tool in
 * use has; m->sanitizer is the same for the thread's own stack. */
static _Thread_local struct {
    const void *bottom;
    size_t bytes;
    void *ended; /* g->sanitizer of a goroutine that has just ended */
} own_stack;

static bool address_sanitizer(void)
{
    return __sanitizer_start_switch_fiber;
}

void sanitizer_ignore_begin(void)
{
    if (sanitizer_finds_races())
        AnnotateIgnoreWritesBegin(__FILE__, __LINE__);
}

void sanitizer_ignore_end(void)
{
    if (sanitizer_finds_races())
        AnnotateIgnoreWritesEnd(__FILE__, __LINE__);
}

bool sanitizer_follows_stacks(void)
{
    return address_sanitizer() || sanitizer_finds_races() || RUNNING_ON_VALGRIND;
}

void sanitizer_thread_begin(struct m *m)
{
    if (!sanitizer_finds_races())
        return;
    m->sanitizer = __tsan_get_current_fiber();
    AnnotateBenignRaceSized(__FILE__, __LINE__, m->errno_location, sizeof(int),
                            "goroutines take turns with their thread's errno");
}

static size_t stack_bytes(const struct g *g)
{
    return (size_t)1 << g->stack_order;
}

/* A new fiber starts ordered after the one that makes it, so this must be the scheduler loop, which
 * acquires nothing. The stack is mapped afresh to make ThreadSanitizer forget its last user. */
static void start_fiber(struct g *g)
{
    g->sanitizer = __tsan_create_fiber(0);
    __tsan_switch_to_fiber(g->sanitizer, TSAN_SWITCH_WITHOUT_ORDER);
    sanitizer_ignore_begin();
    struct context *context = load_relaxed(&g->context), saved = *context;
    if (mmap(g_stack_limit(g), stack_bytes(g), PROT_READ | PROT_WRITE,
             MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE | MAP_FIXED, -1, 0) != MAP_FAILED)
        *context = saved;
}

void sanitizer_before_goroutine(struct m *m, struct g *g)
{
    char *limit = g_stack_limit(g);
    bool is_new = load_relaxed(&g->context)->pc == (uintptr_t)arch_stack_base;
    if (address_sanitizer()) {
        if (is_new) /* the last user never returned from its first frames */
            __asan_unpoison_memory_region(g->stack_top - ARCH_PAGE, ARCH_PAGE);
        __sanitizer_start_switch_fiber(&m->sanitizer, limit, stack_bytes(g));
    } else if (sanitizer_finds_races()) {
        if (is_new)
            start_fiber(g);
        else
            __tsan_switch_to_fiber(g->sanitizer, TSAN_SWITCH_WITHOUT_ORDER);
    } else if (is_new) {
        g->sanitizer = (void *)(uintptr_t)VALGRIND_STACK_REGISTER(limit, g->stack_top);
    }
}

void sanitizer_after_goroutine(struct m *m)
{
    if (address_sanitizer())
        __sanitizer_finish_switch_fiber(m->sanitizer, NULL, NULL);
    else if (own_stack.ended && sanitizer_finds_races())
        __tsan_destroy_fiber(own_stack.ended);
    else if (own_stack.ended)
        VALGRIND_STACK_DEREGISTER((uintptr_t)own_stack.ended);
    own_stack.ended = NULL;
}

/* Not inlined, like sanitizer_resumed: own_stack must be looked up afresh after a switch. */
NOINLINE void sanitizer_suspending(struct m *m, struct g *g, bool for_good)
{
    if (for_good)
        own_stack.ended = g->sanitizer;
    if (address_sanitizer()) {
        __sanitizer_start_switch_fiber(for_good ? NULL : &g->sanitizer, own_stack.bottom,
                                       own_stack.bytes);
    } else if (sanitizer_finds_races()) {
        if (for_good)
            sanitizer_ignore_end();
        __tsan_switch_to_fiber(m->sanitizer, TSAN_SWITCH_WITHOUT_ORDER);
    }
}

NOINLINE void sanitizer_resumed(struct m *m, struct g *g)
{
    (void)m;
    if (!address_sanitizer())
        return;
    __sanitizer_finish_switch_fiber(g->sanitizer, &own_stack.bottom, &own_stack.bytes);
    g->sanitizer = __asan_get_current_fake_stack();
}

__attribute__((no_sanitize("address"))) void
sanitizer_visit_fake_frames(struct g *g, const void *low, const void *high,
                            void (*visit)(void *, const void *, const void *), void *state)
{
    if (!address_sanitizer() || !g->sanitizer)
        return;
    for (void *const *word = low; word < (void *const *)high; word++) {
        void *frame_low, *frame_high;
        if (__asan_addr_is_in_fake_stack(g->sanitizer, *word, &frame_low, &frame_high))
            visit(state, frame_low, frame_high);
    }
}

void sanitizer_keep(const void *low, const void *high)
{
    if (__lsan_register_root_region)
        __lsan_register_root_region(low, (const char *)high - (const char *)low);
}

void sanitizer_set_usable(void *memory, size_t bytes, bool usable)
{
    if (usable)
        VALGRIND_MAKE_MEM_UNDEFINED(memory, bytes);
    else
        VALGRIND_MAKE_MEM_NOACCESS(memory, bytes);
}
