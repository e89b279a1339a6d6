/* Calls that are known to block. The goroutine keeps its P, which costs nothing if the call is
 * brief, and sysmon or a pause takes the P away if it is not. */
#include "runtime/sched/internal.h"

/* Goes from inside the runtime to G_SYSCALL, but does not yet clear in_runtime. */
static void syscall_begin(struct m *m)
{
    sched_safepoint(m);
    TRACE(syscall_begin, m);
    store_relaxed(&m->g->m, m);
    store_release(&m->g->status, G_SYSCALL);
    add_owned(&m->syscalls, 1);
    m_ask(m, M_IN_SYSCALL);
    sysmon_notice_syscall(m);
    sanitizer_ignore_end();
}

void weft_blocking_begin(void)
{
    struct m *m = current_m();
    if (!m || m_is_asked(m, M_FOREIGN))
        return;
    syscall_begin(runtime_enter());
    store_release(&m->in_runtime, 0);
}

void weft_blocking_end(void)
{
    if (current_m() && !m_is_asked(current_m(), M_FOREIGN))
        weft_safepoint();
}

struct shielded {
    struct m *m;
    void (*fn)(void *);
    void *arg;
};

static void call_frozen(void *arg)
{
    const struct shielded *call = arg;
    store_release(&call->m->in_runtime, 0);
    call->fn(call->arg);
    m_thaw(call->m);
}

void sched_shielded_call(void (*fn)(void *), void *arg)
{
    struct m *m = current_m();
    if (!m || load_relaxed(&m->in_runtime) || load_relaxed(&m->frozen) || !on_goroutine_stack(m)) {
        fn(arg);
        return;
    }
    bool in_bracket = m_is_asked(m, M_IN_SYSCALL);
    if (in_bracket)
        m_claim(m);
    else
        syscall_begin(runtime_enter());
    arch_call_with_context(&m->frozen, call_frozen, &(struct shielded){m, fn, arg});
    if (in_bracket) {
        store_release(&m->in_runtime, 0);
    } else {
        sanitizer_ignore_begin();
        m_settle(m);
        runtime_leave(m);
    }
}
