/* A cycle: pause, mark, pause, sweep. docs/collector.md gives the reasons for the design.
 *
 * Code inside the runtime never spans a pause unless it says so, and marking never does. So once
 * the world has stopped, no barrier, allocation or scan is half done, and "no work is left" is a
 * plain fact. A thread that only thinks so stops the world, looks, and starts it again if it was
 * wrong. */
#include "runtime/gc/cycle.h"

#include "runtime/gc/alloc.h"
#include "runtime/gc/barrier.h"
#include "runtime/gc/caretaker.h"
#include "runtime/gc/checkmark.h"
#include "runtime/gc/hooks.h"
#include "runtime/gc/mark.h"
#include "runtime/gc/pace.h"
#include "runtime/gc/poison.h"
#include "runtime/gc/roots.h"
#include "runtime/gc/stats.h"
#include "runtime/gc/sweep.h"
#include "runtime/gc/worker.h"
#include "runtime/os/os.h"
#include "runtime/trace/hooks.h"

/* What the last pause will mark, of what barriers shaded while the world was stopping. */
enum { PAUSE_WORK = 8192 };
enum { LONGEST_DELAY = MILLISECOND };

static struct {
    _Atomic bool changing; /* whoever sets it may stop the world, and owns what follows */
    uint64_t finished;
    bool stacks_are_settled; /* see stacks.c */
    int64_t put_off_at;
    struct cycle_report report;
    struct allocated at_start;

    struct lock lock;
    struct g_list waiters;
} cycle;

weft_status gc_init(void)
{
    poison_init();
    checkmark_init();
    barrier_lower();
    stats_init();
    pace_init();
    return WEFT_OK;
}

uint64_t cycle_count(void)
{
    return cycle.finished + gc_is_marking();
}

bool cycle_is_changing(void)
{
    return load_relaxed(&cycle.changing);
}

static void settle_allocators(void)
{
    for (int i = 0, count = load_relaxed(&sched.p_count); i < count; i++) {
        allocator_drop_runs(&sched.ps[i]);
        pace_publish(&sched.ps[i]);
    }
}

static void count_pause(int64_t *total, int64_t began, int64_t now)
{
    *total += now - began;
    stats_add_cpu(CPU_PAUSE, (now - began) * load_relaxed(&sched.procs));
}

void cycle_start(struct m *m, enum gc_trigger trigger)
{
    uint64_t finished = cycle.finished;
    while (cycle.finished == finished && sweep_some(m))
        gc_safepoint(m);
    if (cycle.finished != finished || gc_is_marking() || atomic_exchange(&cycle.changing, true))
        return;
    caretaker_start(m);
    workers_start(m);
    pace_measure_stacks();
    barrier_raise();
    bool few_stacks = stacks_prepare();

    struct cycle_report *report = &cycle.report;
    *report = (struct cycle_report){.number = finished + 1, .trigger = trigger};
    stats_read_cpu(report->cpu);
    report->began = os_now();
    world_stop(m, "GC sweep termination");
    TRACE(gc_begin, m);
    settle_allocators();
    cycle.at_start = stats_allocated();
    pace_begin_marking(m, report);
    workers_begin_marking(report->began);
    atomic_fetch_or(&sched.detours, DETOUR_MARKING);
    ranges_begin();
    cycle.stacks_are_settled = stacks_begin(m, few_stacks);
    count_pause(&report->first_pause, report->began, os_now());
    world_start(m);
    atomic_store(&cycle.changing, false);
    sched_wake_p();
}

static bool marking_is_over(struct m *m)
{
    mark_gather();
    if (mark_has_work() && !stacks_remain())
        mark_some(m, PAUSE_WORK);
    if (mark_has_work())
        return false;
    if (cycle.stacks_are_settled)
        return true;
    cycle.stacks_are_settled = true;
    stacks_begin(m, false);
    return false;
}

static void end_marking(struct m *m, struct cycle_report *report)
{
    report->doubts = checkmark_run(m);
    atomic_fetch_and(&sched.detours, ~(uint32_t)DETOUR_MARKING);
    barrier_lower();
    settle_allocators();
    sweep_begin();
    cycle.finished++;

    /* What was allocated while marking is black, and no marker has counted it. */
    struct mark_totals marked = mark_take_totals();
    report->allocated = stats_allocated();
    report->live_bytes = marked.bytes + report->allocated.bytes - cycle.at_start.bytes;
    report->live_objects = marked.objects + report->allocated.objects - cycle.at_start.objects;
    report->work = marked.work;
    report->stack_bytes = stacks_scanned_bytes();
    report->global_bytes = ranges_scanned_bytes();
    report->procs = load_relaxed(&sched.procs);
    uint64_t cpu[CPU_KINDS];
    stats_read_cpu(cpu);
    for (int kind = 0; kind < CPU_KINDS; kind++)
        report->cpu[kind] = cpu[kind] - report->cpu[kind];
    pace_end_marking(m, report);
    TRACE(gc_end, m);
}

static bool may_be_over(void)
{
    return gc_is_marking() && !mark_is_busy() && !mark_has_work();
}

/* A pause that began now would hold every P for as long as one thread stays busy in the runtime. */
static bool put_off_ending(const struct m *m)
{
    if (pace_bytes_to_goal() && !world_would_stop_promptly(m)) {
        int64_t now = os_now();
        if (!cycle.put_off_at)
            cycle.put_off_at = now;
        if (now - cycle.put_off_at < LONGEST_DELAY)
            return true;
    }
    cycle.put_off_at = 0;
    return false;
}

void cycle_try_finish(struct m *m)
{
    if (!may_be_over() || cycle_is_changing())
        return;
    mark_gather();
    if (!may_be_over() || atomic_exchange(&cycle.changing, true))
        return;
    if (put_off_ending(m)) {
        atomic_store(&cycle.changing, false);
        return;
    }

    struct cycle_report *report = &cycle.report;
    int64_t began = report->ended = os_now();
    world_stop(m, "GC mark termination");
    bool over = marking_is_over(m);
    if (over)
        end_marking(m, report);
    report->ended = os_now();
    count_pause(&report->last_pauses, began, report->ended);

    struct cycle_report copy = *report;
    struct g_list waiters = {0};
    if (over) {
        stats_record(report);
        g_list_append(&waiters, &cycle.waiters);
    }
    atomic_store(&cycle.changing, false);
    world_start(m);
    if (over) {
        stats_print(&copy);
        caretaker_wake(m);
        sched_ready_list(m, &waiters);
    }
}

static struct m *wait_for_marking(struct m *m, bool pinned)
{
    sched_block(m, WAIT_GC_CYCLE);
    lock_acquire(&cycle.lock);
    g_list_push(&cycle.waiters, m->g);
    lock_release(&cycle.lock);
    if (!pinned)
        return sched_switch(m);
    sched_switch_pinned(m);
    return m;
}

struct m *cycle_force(struct m *m, bool pinned)
{
    unsigned round = 0;
    for (uint64_t wanted = cycle_count() + 1; cycle.finished < wanted;) {
        if (gc_is_marking()) {
            m = wait_for_marking(m, pinned);
        } else if (cycle_is_changing()) {
            backoff(&round);
            gc_safepoint(m);
        } else {
            cycle_start(m, GC_TRIGGER_FORCED);
        }
    }
    sweep_finish(m, sweep_generation());
    return m;
}

void weft_gc(void)
{
    runtime_leave(cycle_force(runtime_enter(), false));
}
