/* Does nothing: lets the scheduler link alone. */
#include "runtime/trace/hooks.h"
#pragma GCC diagnostic ignored "-Wunused-parameter"
_Atomic bool tracing;
weft_status trace_init(void)
{
    return 0;
}
void trace_main_begin(void)
{
}
void trace_main_end(void)
{
}
void trace_fatal(void)
{
}
void trace_thread_end(struct m *m)
{
}
void trace_proc_start(struct m *m, struct p *p)
{
}
void trace_proc_stop(struct m *m)
{
}
void trace_procs_change(struct m *m, int procs)
{
}
void trace_steal(struct m *m, struct p *victim, uint32_t count, struct g *first)
{
}
void trace_go_create(struct m *m, struct g *g)
{
}
void trace_go_unblock(struct m *m, struct g *g)
{
}
void trace_go_start(struct m *m, struct g *g)
{
}
void trace_go_yield(struct m *m)
{
}
void trace_go_preempt(struct m *m, enum preempt_kind kind, int64_t ran_ns)
{
}
void trace_go_block(struct m *m, enum wait_reason reason)
{
}
void trace_go_end(struct m *m)
{
}
void trace_syscall_begin(struct m *m)
{
}
void trace_syscall_end(struct m *m)
{
}
void trace_retake(struct m *m)
{
}
void trace_syscall_end_blocked(struct m *m)
{
}
void trace_foreign_begin(struct m *m, struct g *g)
{
}
void trace_foreign_end(struct m *m)
{
}
void trace_stw_begin(struct m *m, const char *reason)
{
}
void trace_stw_stopped(struct m *m, struct p *last, struct g *last_g, const struct context *where,
                       int64_t wait_ns)
{
}
void trace_stw_end(struct m *m)
{
}
void trace_gc_begin(struct m *m)
{
}
void trace_gc_end(struct m *m)
{
}
void trace_gc_cycle(struct m *m, uint64_t cycle, enum gc_trigger trigger, uint64_t live_bytes,
                    uint64_t root_bytes, uint64_t non_heap_bytes)
{
}
void trace_gc_limiter(struct m *m, bool on)
{
}
void trace_assist_begin(struct m *m)
{
}
void trace_assist_end(struct m *m)
{
}
void trace_sweep_begin(struct m *m)
{
}
void trace_sweep_end(struct m *m, uint64_t swept_bytes, uint64_t reclaimed_bytes)
{
}
void trace_heap_alloc(struct m *m, uint64_t bytes)
{
}
void trace_go_label(struct m *m, const char *label)
{
}
void trace_heap_goal(struct m *m, uint64_t bytes)
{
}
void trace_gc_settings(struct m *m, uint64_t gogc, uint64_t limit_bytes)
{
}
