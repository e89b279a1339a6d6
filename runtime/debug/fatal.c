/* The last words of a program: fatal errors, faults, deadlock and SIGQUIT.
 *
 * They are spoken on a stack of their own, since the goroutine's may be small or full. Naming
 * frames needs malloc, whose lock may be held by a thread that will never run again, or whose heap
 * may be what is damaged; so a watchdog or a fault there sends the report on with bare addresses.
 */
#include "runtime/debug/fatal.h"

#include "runtime/base/print.h"
#include "runtime/debug/dump.h"
#include "runtime/debug/report.h"
#include "runtime/os/dying.h"
#include "runtime/os/signals.h"
#include "runtime/sched/internal.h"
#include "tracer/unwind.h"

#include <inttypes.h>
#include <setjmp.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>
#include <sys/syscall.h>

enum { REPORT_STACK_BYTES = 8 << 20, FATAL_STATUS = 2 };

static struct {
    _Atomic int thread; /* the one that is reporting */
    bool everyone;
    int signal; /* to die of, or 0 to exit */
    const ucontext_t *interrupted;
    struct context *_Atomic caller;

    struct symbols *symbols;
    volatile bool symbolising;
    sigjmp_buf give_up_symbols;
    int64_t cpu_time;
    char text[32 << 10];
    size_t length;
} report;

static struct sigaction previous_segv, previous_bus;

static void flush(void)
{
    print_bytes(report.text, report.length);
    report.length = 0;
}

static void append(void *unused, const char *text, size_t length)
{
    (void)unused;
    if (report.length + length > sizeof report.text)
        flush();
    memcpy(report.text + report.length, text, length);
    report.length += length;
}

static void give_up_if_symbolising(void)
{
    if (report.symbolising && load_relaxed(&report.thread) == os_thread_id())
        siglongjmp(report.give_up_symbols, 1);
}

static void on_watchdog(int signal)
{
    (void)signal;
    int64_t before = report.cpu_time;
    report.cpu_time = os_thread_cpu_time(report.thread);
    if (report.cpu_time - before < MILLISECOND)
        give_up_if_symbolising();
}

static void print_record(const struct g_record *record)
{
    /* Written before and not during, so that a slow reader does not look like a stuck malloc. */
    static bool gave_up;
    if (report.length > sizeof report.text / 2)
        flush();
    append(NULL, "\n", 1);
    if (sigsetjmp(report.give_up_symbols, false))
        gave_up = true;
    report.symbolising = !gave_up;
    if (!gave_up && !report.symbols)
        report.symbols = symbols_open_self();
    dump_print(record, gave_up ? NULL : report.symbols, append, NULL);
    report.symbolising = false;
}

static void print_own(struct g *g)
{
    struct g_record record;
    if (report.interrupted)
        dump_record_interrupted(&record, g, report.interrupted);
    else
        dump_record(&record, g, report.caller);
    print_record(&record);
}

static void print_other(struct g *g)
{
    struct g_record record;
    const struct context *context = load_acquire(&g->context);
    const struct m *m = context ? load_relaxed(&g->pinned) : load_relaxed(&g->m);
    if (m && m->signal_context && m->interrupted == g)
        dump_record_interrupted(&record, g, m->signal_context);
    else
        dump_record(&record, g, !context && m && m->g == g ? load_acquire(&m->frozen) : context);
    print_record(&record);
}

static bool is_worth_printing(const struct g *g)
{
    uint8_t status = load_acquire(&g->status);
    return status != G_DEAD && !(g->flags & G_SYSTEM) &&
           !(g->flags & G_FOREIGN && status == G_SYSCALL);
}

static _Noreturn void die(void)
{
    flush();
    if (report.signal)
        dying_of(report.signal);
    for (;;)
        OS_CALL(SYS_exit_group, FATAL_STATUS);
}

static void print_goroutines(void *arg)
{
    struct m *m = arg;
    struct g *own = m ? m->g : NULL;
    if (report.everyone)
        world_freeze(m);
    dying_start_watchdog(on_watchdog);
    if (own && (!(own->flags & G_FOREIGN) || !report.everyone))
        print_own(own);
    for (size_t i = 0, count = report.everyone ? g_slot_count() : 0; i < count; i++) {
        callers_fetch_ahead(i, count);
        if (g_slot(i) != own && is_worth_printing(g_slot(i)))
            print_other(g_slot(i));
    }
    die();
}

/* Returns if the caller is the first to report. One that fails while reporting just ends. */
static void begin_report(void)
{
    struct m *m = current_m();
    if (m)
        atomic_store(&m->in_runtime, 1); /* no preemption from here on */
    sanitizer_ignore_begin();
    int first = 0;
    if (atomic_compare_exchange_strong(&report.thread, &first, os_thread_id()))
        return;
    give_up_if_symbolising();
    while (first != os_thread_id())
        os_nap(SECOND);
    die();
}

static _Noreturn void finish_report(void)
{
    trace_fatal();
    char *stack = os_map(REPORT_STACK_BYTES);
    if (stack)
        arch_switch(&report.caller, arch_new_context(stack + REPORT_STACK_BYTES, print_goroutines),
                    current_m());
    die();
}

void fatal(const char *format, ...)
{
    begin_report();
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(report.text, 1000, format, arguments);
    va_end(arguments);
    print_error("fatal error: %s\n", report.text);
    finish_report();
}

void report_deadlock(void)
{
    begin_report();
    print_error("fatal error: all goroutines are asleep - deadlock!\n");
    report.everyone = true;
    finish_report();
}

static void on_quit(int signal, siginfo_t *info, void *context)
{
    (void)signal, (void)info;
    begin_report();
    print_error("SIGQUIT: quit\n");
    report.everyone = true;
    report.interrupted = context;
    finish_report();
}

/* The kernel gives no address when a signal's own frame is what did not fit. */
static bool is_overflow(const struct g *g, const siginfo_t *info, const ucontext_t *context)
{
    if (!g || !g->stack_top)
        return false;
    uintptr_t limit = (uintptr_t)g_stack_limit(g), sp = arch_interrupted(context).sp;
    if (info->si_code == SI_KERNEL)
        return sp - (limit - STACK_GUARD_BYTES) <
               STACK_GUARD_BYTES + (size_t)MINSIGSTKSZ + ARCH_PAGE;
    return info->si_code > 0 && limit - 1 - (uintptr_t)info->si_addr < STACK_GUARD_BYTES;
}

static void on_fault(int signal, siginfo_t *info, void *context)
{
    give_up_if_symbolising();
    const struct m *m = current_m();
    const struct g *g = m && !m_is_asked(m, M_FOREIGN) ? m->g : NULL;
    bool overflow = is_overflow(g, info, context);
    if (!overflow &&
        signals_forward(signal == SIGSEGV ? &previous_segv : &previous_bus, signal, info, context))
        return;
    begin_report();
    if (overflow) {
        print_error("runtime: goroutine stack exceeds %zu-byte limit; start it with weft_go_sized\n"
                    "fatal error: stack overflow\n",
                    (size_t)1 << g->stack_order);
    } else {
        print_error("fatal error: %s at address %#" PRIxPTR "\n",
                    signal == SIGSEGV ? "segmentation fault" : "bus error",
                    (uintptr_t)info->si_addr);
        report.signal = signal; /* as a C program is expected to, with its core file */
    }
    report.interrupted = context;
    finish_report();
}

void report_init(void)
{
    unwind_init();
    struct sigaction quit,
        action = {.sa_sigaction = on_fault, .sa_flags = SA_SIGINFO | SA_ONSTACK | SA_NODEFER};
    sigaddset(&action.sa_mask, SIGURG);
    sigaction(SIGSEGV, &action, &previous_segv);
    sigaction(SIGBUS, &action, &previous_bus);
    /* A shell starts its background jobs with SIGQUIT ignored, which says nothing of the program.
     */
    action.sa_sigaction = on_quit;
    if (sigaction(SIGQUIT, NULL, &quit) == 0 &&
        (quit.sa_handler == SIG_DFL || quit.sa_handler == SIG_IGN))
        sigaction(SIGQUIT, &action, NULL);
}
