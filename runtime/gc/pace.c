/* Marking has a schedule: by the time the heap has grown some part of the way to its goal, that
 * part of the expected work should be done. While the workers keep to it, nobody assists. When they
 * fall behind, each allocation pays for its bytes at the rate that would end marking at the goal.
 *
 * Go keeps an account for each goroutine and has it pay ahead in lumps. Here a P settles every
 * 16 KiB, and the goroutine that crosses the line pays: fair on average, and never for long. */
#include "runtime/gc/pace.h"

#include "formats/pacer.h"
#include "runtime/base/settings.h"
#include "runtime/gc/caretaker.h"
#include "runtime/gc/cycle.h"
#include "runtime/gc/hooks.h"
#include "runtime/gc/limiter.h"
#include "runtime/gc/mark.h"
#include "runtime/gc/pages.h"
#include "runtime/gc/sweep.h"
#include "runtime/os/os.h"
#include "runtime/sched/stack.h"
#include "runtime/trace/hooks.h"

enum {
    MAX_ASSIST_RATIO = 32, /* bytes scanned for each byte allocated */
    ASSIST_SLICE = 16 << 10,
    SWEEP_RATIO = 128,     /* likewise swept */
    FIXED_BYTES = 2 << 20, /* the runtime's code, its libraries and its threads' own stacks */
    TRACE_STEP = 64 << 10,
    REVIEW_PAGES = 32, /* the goal is revised, under a limit, each time so many more are in use */
};

static const double SCHEDULE_SLACK = 1.0 / 16; /* for the workers to get going */
static const double OVERRUN = 1.1; /* how far the goal stretches for more work than expected */

static struct {
    alignas(ARCH_CACHE_LINE) _Atomic uint64_t heap_bytes, stack_bytes;

    /* Changed under the lock. */
    alignas(ARCH_CACHE_LINE) _Atomic uint64_t goal, trigger, gogc, limit;
    _Atomic bool limit_sets_goal;
    struct lock lock;
    struct pacer_heap heap;
    struct pacer_history history;
    double cons_mark;
    uint64_t wasted_bytes; /* in spans, but in no object */

    /* Changed only with the world stopped. */
    uint64_t expected_work, heap_at_start;
} pace;

void pace_measure_stacks(void)
{
    store_relaxed(&pace.stack_bytes, stack_resident_bytes());
}

static uint64_t bytes_outside_heap(void)
{
    return FIXED_BYTES + table_bytes() + load_relaxed(&pace.stack_bytes) +
           g_slot_count() * sizeof(struct g) + load_relaxed(&sched.p_count) * sizeof(struct p);
}

static void revise_goal(struct m *m)
{
    struct pacer_settings now = {load_relaxed(&pace.gogc), load_relaxed(&pace.limit)};
    pace.heap.non_heap_bytes = bytes_outside_heap() + pace.wasted_bytes;
    uint64_t goal = pacer_goal(now, pace.heap);
    uint64_t runway = pacer_runway(pace.cons_mark, pace.expected_work);
    store_relaxed(&pace.trigger, pacer_trigger(goal, pace.heap.live_bytes, runway));
    store_relaxed(&pace.limit_sets_goal, goal < pacer_gogc_goal(now.gogc, pace.heap));
    if (atomic_exchange(&pace.goal, goal) != goal)
        trace_heap_goal(m, goal);
}

static void apply_settings(struct m *m)
{
    trace_gc_settings(m, load_relaxed(&pace.gogc), load_relaxed(&pace.limit));
    revise_goal(m);
}

void pace_init(void)
{
    store_relaxed(&pace.gogc, settings.gogc < 0 ? PACER_OFF : (uint64_t)settings.gogc);
    store_relaxed(&pace.limit, settings.memory_limit);
    apply_settings(NULL);
}

static uint64_t change_setting(_Atomic uint64_t *setting, uint64_t value)
{
    struct m *m = runtime_enter();
    lock_acquire(&pace.lock);
    uint64_t old = atomic_exchange(setting, value);
    apply_settings(m);
    lock_release(&pace.lock);
    caretaker_wake(m);
    runtime_leave(m);
    return old;
}

int weft_set_gc_percent(int percent)
{
    uint64_t old = change_setting(&pace.gogc, percent < 0 ? PACER_OFF : (uint64_t)percent);
    return old == PACER_OFF ? -1 : (int)old;
}

int64_t weft_set_memory_limit(int64_t bytes)
{
    uint64_t limit = bytes == INT64_MAX ? PACER_OFF : (uint64_t)bytes;
    uint64_t old = bytes < 0 ? load_relaxed(&pace.limit) : change_setting(&pace.limit, limit);
    return (int64_t)min_u64(old, INT64_MAX);
}

bool pace_gogc_is_off(void)
{
    return load_relaxed(&pace.gogc) == PACER_OFF;
}

void pace_read_stats(weft_mem_stats *stats)
{
    stats->next_gc = load_relaxed(&pace.goal);
    stats->gc_percent = (int64_t)load_relaxed(&pace.gogc);
    stats->memory_limit = (int64_t)min_u64(load_relaxed(&pace.limit), INT64_MAX);
}

uint64_t pace_publish(struct p *p)
{
    struct allocator *allocator = &p->gc.allocator;
    uint64_t bytes = load_relaxed(&allocator->bytes) - allocator->published;
    allocator->published += bytes;
    atomic_fetch_add_explicit(&pace.heap_bytes, bytes, memory_order_relaxed);
    return bytes;
}

uint64_t pace_bytes_to_goal(void)
{
    return excess(load_relaxed(&pace.goal), load_relaxed(&pace.heap_bytes));
}

/* How much scanning `bytes` of allocation costs, with the heap at `heap` bytes. */
static uint64_t assist_debt(uint64_t bytes, uint64_t heap)
{
    double done = (double)mark_work_done(), expected = (double)pace.expected_work;
    double goal = (double)load_relaxed(&pace.goal), start = (double)pace.heap_at_start;
    if (done >= expected) {
        expected += start;
        goal *= load_relaxed(&pace.limit_sets_goal) ? 1 : OVERRUN;
    }
    double runway = goal - (double)heap, ratio = MAX_ASSIST_RATIO;
    if (runway > 0) {
        if (done >= expected * (1 - runway / (goal - start) - SCHEDULE_SLACK))
            return 0;
        if (expected - done < ratio * runway)
            ratio = (expected - done) / runway;
    }
    return (uint64_t)(ratio * (double)bytes);
}

/* When other Ps hold all the work, a debt is forgiven, unless the heap is `overdue`: then the
 * goroutine waits until they have done as much. */
static void assist(struct m *m, uint64_t debt, bool overdue)
{
    uint64_t cycle = cycle_count(), done_before = mark_work_done();
    unsigned round = 0;
    TRACE(assist_begin, m);
    stats_count_assist();
    while (debt && gc_is_marking() && cycle_count() == cycle) {
        int64_t began = os_now();
        uint64_t work = mark_some(m, min_u64(debt, ASSIST_SLICE));
        debt = excess(debt, work);
        if (!work && overdue && mark_is_busy() && mark_work_done() - done_before < debt)
            backoff(&round);
        else if (!work)
            debt = 0;
        int64_t now = os_now();
        stats_add_cpu(CPU_ASSIST, now - began);
        if (limiter_update(m, now))
            break;
        gc_safepoint(m);
    }
    TRACE(assist_end, m);
}

static void sweep_for(struct m *m, uint64_t bytes)
{
    uint64_t batches = 1 + bytes * SWEEP_RATIO / ((uint64_t)SWEEP_BATCH_PAGES * HEAP_PAGE);
    while (batches-- && sweep_some(m))
        gc_safepoint(m);
}

void pace_allocation(struct m *m, uint64_t upcoming)
{
    if (m->borrowed_p) /* weft_run has returned */
        return;
    caretaker_start(m);
    uint64_t bytes = pace_publish(m->p), heap = load_relaxed(&pace.heap_bytes);
    if (upcoming || heap % TRACE_STEP < bytes)
        TRACE(heap_alloc, m, heap);
    bytes += upcoming;
    sweep_for(m, bytes);

    if (!gc_is_marking() &&
        load_relaxed(&pace.heap_bytes) + upcoming >= load_relaxed(&pace.trigger))
        cycle_start(m, load_relaxed(&pace.limit_sets_goal) ? GC_TRIGGER_LIMIT : GC_TRIGGER_GOGC);

    /* The thread that is to stop the world may itself be waiting for a CPU. */
    for (unsigned round = 0; cycle_is_changing() && !pace_bytes_to_goal(); gc_safepoint(m))
        backoff(&round);

    if (gc_is_marking()) {
        heap = load_relaxed(&pace.heap_bytes) + upcoming;
        bool overdue = heap >= load_relaxed(&pace.goal);
        uint64_t debt = assist_debt(bytes, heap);
        if (debt && (overdue || mark_has_work()) && !limiter_update(m, os_now()))
            assist(m, debt, overdue);
        cycle_try_finish(m);
    }
}

static void measure_waste(void)
{
    pace.wasted_bytes =
        excess(load_relaxed(&page_counts.used) * HEAP_PAGE, load_relaxed(&pace.heap_bytes));
}

void pace_begin_marking(struct m *m, struct cycle_report *report)
{
    report->heap_at_start = pace.heap_at_start = load_relaxed(&pace.heap_bytes);
    TRACE(heap_alloc, m, pace.heap_at_start);
    measure_waste();
    limiter_update(m, report->began);
}

void pace_end_marking(struct m *m, struct cycle_report *report)
{
    report->heap_at_end = atomic_exchange(&pace.heap_bytes, report->live_bytes);
    report->goal = load_relaxed(&pace.goal);
    TRACE(heap_alloc, m, report->heap_at_end);
    limiter_update(m, report->ended);

    double all_cpu = (double)(report->ended - report->began + 1) * sched_usable_procs();
    double busy = (double)(report->cpu[CPU_ASSIST] + report->cpu[CPU_BACKGROUND]) / all_cpu;
    double cons_mark = pacer_cons_mark(report->heap_at_end - report->heap_at_start, report->work,
                                       busy, (double)report->cpu[CPU_IDLE] / all_cpu);
    pace.cons_mark = pacer_remember(&pace.history, cons_mark);
    pace.expected_work = report->work;
    pace.heap.live_bytes = report->live_bytes;
    pace.heap.root_bytes = report->stack_bytes + report->global_bytes;
    revise_goal(m);
    TRACE(gc_cycle, m, report->number, report->trigger, pace.heap.live_bytes, pace.heap.root_bytes,
          pace.heap.non_heap_bytes);
    TRACE(heap_alloc, m, report->live_bytes);
}

static uint64_t resident_bytes(void)
{
    return load_relaxed(&page_counts.resident) * HEAP_PAGE + bytes_outside_heap();
}

/* A fiftieth short of the limit, which is within the headroom of the heap goal. */
static uint64_t resident_target(void)
{
    return load_relaxed(&pace.limit) / 50 * 49;
}

uint64_t pace_bytes_over_limit(void)
{
    return load_relaxed(&pace.limit) == PACER_OFF ? 0 : excess(resident_bytes(), resident_target());
}

void pace_pages_taken(struct m *m, size_t count)
{
    if (load_relaxed(&pace.limit) == PACER_OFF)
        return;
    pace_measure_stacks();
    /* As many pages go back as were taken; the caretaker sees to any more. */
    size_t surplus = min_u64(pace_bytes_over_limit() / HEAP_PAGE, count);
    for (size_t released = 1; surplus && released; surplus -= released)
        released = pages_release(surplus);

    if (load_relaxed(&page_counts.used) % REVIEW_PAGES < count && lock_try(&pace.lock)) {
        /* Unswept garbage is not waste, and nor is a large object that is yet to be counted. */
        if (sweep_is_drained() && count * HEAP_PAGE <= MAX_SLOT)
            measure_waste();
        revise_goal(m);
        lock_release(&pace.lock);
    }
}
