#include "runtime/os/signals.h"

#include "runtime/base/compiler.h"
#include "runtime/os/interpose.h"
#include "runtime/os/os.h"

#include <gnu/libc-version.h>
#include <link.h>
#include <pthread.h>
#include <stdlib.h>
#include <string.h>
#include <sys/auxv.h>
#include <sys/syscall.h>
#include <time.h>

enum { FAULT_STACK_BYTES = 256 << 10 };

/* Its address, as a signal's value, marks the signal as ours. */
static struct {
    void (*handler)(const ucontext_t *context, bool by_timer);
    /* What the program wants done with SIGURG; null until our handler is installed. A change goes
     * to the next slot, so a handler that is reading the current one needs no lock. */
    struct sigaction *_Atomic program_action;
    struct sigaction actions[8];
    _Atomic unsigned changes;
    sigset_t mask;
    int process;
    struct code {
        uintptr_t start, bytes;
    } libc[8], vdso;
    size_t libc_count;
} signals;

/* What the kernel would block while `action` handles `signal`, less the one that must get through.
 */
static uint64_t blocked_during(const struct sigaction *action, int signal)
{
    uint64_t mask;
    memcpy(&mask, &action->sa_mask, sizeof mask);
    if (!(action->sa_flags & SA_NODEFER))
        mask |= UINT64_C(1) << (signal - 1);
    return mask & ~(UINT64_C(1) << (SIGURG - 1));
}

bool signals_forward(struct sigaction *previous, int signal, siginfo_t *info, void *context)
{
    struct sigaction action = *previous;
    if (action.sa_handler == SIG_DFL || action.sa_handler == SIG_IGN)
        return false;
    if (action.sa_flags & SA_RESETHAND)
        previous->sa_handler = SIG_DFL;
    uint64_t mask = blocked_during(&action, signal), before;
    OS_CALL(SYS_rt_sigprocmask, SIG_BLOCK, &mask, &before, sizeof mask);
    if (action.sa_flags & SA_SIGINFO)
        action.sa_sigaction(signal, info, context);
    else
        action.sa_handler(signal);
    OS_CALL(SYS_rt_sigprocmask, SIG_SETMASK, &before, NULL, sizeof mask);
    return true;
}

/* Past RLIMIT_SIGPENDING, the kernel delivers a queued signal with no sender and no value. */
static bool is_ours(const siginfo_t *info)
{
    if (info->si_code == SI_TIMER || info->si_code == SI_QUEUE)
        return info->si_value.sival_ptr == &signals;
    return info->si_code == SI_USER && info->si_pid == 0;
}

static void on_signal(int signal, siginfo_t *info, void *context)
{
    if (is_ours(info))
        signals.handler(context, info->si_code == SI_TIMER);
    else
        signals_forward(signals.program_action ? signals.program_action : &signals.actions[0],
                        signal, info, context);
}

bool signals_swap_program_action(const struct sigaction *action, struct sigaction *old)
{
    /* A child has its own handlers, even one that shares our memory. */
    struct sigaction *current = signals.program_action;
    if (!current || OS_CALL(SYS_getpid, 0) != signals.process)
        return false;
    if (action) {
        struct sigaction *slot = &signals.actions[++signals.changes % COUNT_OF(signals.actions)];
        *slot = *action;
        current = atomic_exchange(&signals.program_action, slot);
    }
    if (old)
        *old = *current;
    return true;
}

static bool module_holds(const struct dl_phdr_info *module, uintptr_t address)
{
    for (int i = 0; i < module->dlpi_phnum; i++) {
        const ElfW(Phdr) *segment = &module->dlpi_phdr[i];
        if (segment->p_type == PT_LOAD &&
            address - (module->dlpi_addr + segment->p_vaddr) < segment->p_memsz)
            return true;
    }
    return false;
}

static int note_if_libc(struct dl_phdr_info *module, size_t size, void *unused)
{
    (void)size, (void)unused;
    bool is_vdso = module_holds(module, getauxval(AT_SYSINFO_EHDR));
    if (!is_vdso && !module_holds(module, (uintptr_t)gnu_get_libc_version()) &&
        !module_holds(module, getauxval(AT_BASE)) && !module_holds(module, (uintptr_t)malloc))
        return 0;
    for (int i = 0; i < module->dlpi_phnum && signals.libc_count < COUNT_OF(signals.libc); i++) {
        const ElfW(Phdr) *segment = &module->dlpi_phdr[i];
        if (segment->p_type == PT_LOAD && segment->p_flags & PF_X)
            *(is_vdso ? &signals.vdso : &signals.libc[signals.libc_count++]) =
                (struct code){module->dlpi_addr + segment->p_vaddr, segment->p_memsz};
    }
    return 0;
}

bool signals_pc_in_vdso(uintptr_t pc)
{
    return pc - signals.vdso.start < signals.vdso.bytes;
}

bool signals_pc_in_libc(uintptr_t pc)
{
    for (size_t i = 0; i < signals.libc_count; i++)
        if (pc - signals.libc[i].start < signals.libc[i].bytes)
            return true;
    return false;
}

void signals_init(void (*handler)(const ucontext_t *context, bool by_timer))
{
    interpose_init();
    signals.handler = handler;
    signals.process = OS_CALL(SYS_getpid, 0);
    dl_iterate_phdr(note_if_libc, NULL);
    pthread_sigmask(SIG_SETMASK, NULL, &signals.mask);
    sigdelset(&signals.mask, SIGURG);
    sigdelset(&signals.mask, SIGPROF);
    struct sigaction action = {.sa_sigaction = on_signal, .sa_flags = SA_SIGINFO | SA_RESTART};
    interpose_set_own_action(&action, &signals.actions[0]);
    signals.program_action = &signals.actions[0];
}

void *signals_thread_begin(void)
{
    pthread_sigmask(SIG_SETMASK, &signals.mask, NULL);
    stack_t stack;
    if (sigaltstack(NULL, &stack) == 0 && !(stack.ss_flags & SS_DISABLE))
        return NULL; /* a sanitizer has given it one */
    stack = (stack_t){.ss_sp = os_map(FAULT_STACK_BYTES), .ss_size = FAULT_STACK_BYTES};
    if (stack.ss_sp)
        sigaltstack(&stack, NULL);
    return stack.ss_sp;
}

void signals_thread_end(void *fault_stack)
{
    if (!fault_stack)
        return;
    sigaltstack(&(stack_t){.ss_flags = SS_DISABLE}, NULL);
    os_unmap(fault_stack, FAULT_STACK_BYTES);
}

void signals_interrupt(int thread)
{
    siginfo_t info = {.si_signo = SIGURG, .si_code = SI_QUEUE};
    info.si_pid = signals.process;
    info.si_value.sival_ptr = &signals;
    OS_CALL(SYS_rt_tgsigqueueinfo, signals.process, thread, SIGURG, &info);
}

int signals_timer_for(int thread, int clock, int signal, void *value)
{
    struct sigevent event = {
        .sigev_notify = SIGEV_THREAD_ID, .sigev_signo = signal, .sigev_value.sival_ptr = value};
    event._sigev_un._tid = thread;
    int timer = -1;
    return OS_CALL(SYS_timer_create, clock, &event, &timer) == 0 ? timer : -1;
}

int signals_timer_make(void)
{
    return signals_timer_for(os_thread_id(), CLOCK_THREAD_CPUTIME_ID, SIGURG, &signals);
}

void signals_timer_switch(int timer, bool on)
{
    /* The first expiry must not have passed by the time that the kernel looks, or the caller would
     * deliver it there and then, as tgkill does. */
    struct itimerspec setting = {.it_value.tv_nsec = on ? 50 * MICROSECOND : 0,
                                 .it_interval.tv_nsec = on ? MILLISECOND : 0};
    OS_CALL(SYS_timer_settime, timer, 0, &setting);
}

void signals_timer_free(int timer)
{
    OS_CALL(SYS_timer_delete, timer);
}
