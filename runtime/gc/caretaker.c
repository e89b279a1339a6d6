#include "runtime/gc/caretaker.h"

#include "formats/pacer.h"
#include "runtime/gc/cycle.h"
#include "runtime/gc/hooks.h"
#include "runtime/gc/pace.h"
#include "runtime/gc/pages.h"
#include "runtime/gc/sweep.h"
#include "runtime/os/os.h"

enum {
    PERIODS_KEPT = 4,          /* free pages are kept for so many periods of allocation */
    NOT_WORTH_RELEASING = 128, /* pages */
    TURN = 100 * MICROSECOND,
};

struct caretaker_periods caretaker_periods = {
    .release = (int64_t)5 * SECOND,
    .collect = (int64_t)PACER_FORCE_PERIOD_SECONDS * SECOND,
};

static struct {
    _Atomic bool started;
    struct lock lock;
    struct g *asleep;
    bool called;
} caretaker;

void caretaker_wake(struct m *m)
{
    lock_acquire(&caretaker.lock);
    struct g *g = caretaker.asleep;
    caretaker.asleep = NULL;
    caretaker.called = !g;
    lock_release(&caretaker.lock);
    if (g)
        sched_ready_last(m, g);
}

static void ring(struct m *m, struct timer *timer, int64_t now)
{
    (void)timer, (void)now;
    caretaker_wake(m);
}

static struct m *sleep_until(struct m *m, int64_t when)
{
    struct timer alarm = {.fire = ring, .background = true};
    timer_start(m, &alarm, when);
    lock_acquire(&caretaker.lock);
    bool called = caretaker.called;
    caretaker.called = false;
    if (!called) {
        sched_block(m, WAIT_GC_SWEEPER);
        caretaker.asleep = m->g;
    }
    lock_release(&caretaker.lock);
    m = called ? sched_yield_p(m) : sched_switch(m);
    timer_stop(m, &alarm);
    return m;
}

/* Lets other goroutines run, if any wait and this one has had its turn since `*since`. */
static struct m *give_way(struct m *m, int64_t *since, int64_t turn)
{
    int64_t now = os_now();
    if (sched_interrupted(m) || (now - *since >= turn && sched_has_work(m->p, now))) {
        m = sched_yield_p(m);
        *since = os_now();
    }
    return m;
}

static size_t free_pages(void)
{
    return excess(load_relaxed(&page_counts.resident), load_relaxed(&page_counts.used));
}

/* The longer the wait for a turn, the longer the turn, so that a busy program's memory goes too. */
static struct m *release_down_to(struct m *m, size_t kept)
{
    int64_t began = os_now(), since = began;
    while (free_pages() > kept && pages_release(free_pages() - kept))
        m = give_way(m, &since, TURN + (since - began) / 256);
    return m;
}

static void take_care(void *unused)
{
    (void)unused;
    struct m *m = runtime_enter();
    store_relaxed(&m->g->gc.holds_nothing, true);
    int64_t next_release = os_now() + caretaker_periods.release;
    uint64_t allocated = 0;
    for (;;) {
        int64_t now = os_now();
        while (sweep_some(m))
            m = give_way(m, &now, 0);
        pace_measure_stacks();
        m = release_down_to(m, excess(free_pages(), pace_bytes_over_limit() / HEAP_PAGE));

        if (now >= next_release) {
            uint64_t lately = stats_allocated().bytes - allocated;
            allocated += lately;
            uint64_t wanted = min_u64(lately * PERIODS_KEPT, pace_bytes_to_goal());
            m = release_down_to(m, (wanted + wanted / 8) / HEAP_PAGE + NOT_WORTH_RELEASING);
            next_release = now + caretaker_periods.release;
        }

        int64_t next_cycle = stats_last_cycle_time() + caretaker_periods.collect;
        if (now >= next_cycle) {
            if (!pace_gogc_is_off())
                cycle_start(m, GC_TRIGGER_PERIODIC);
            next_cycle = now + caretaker_periods.collect;
        }
        bool could_release = free_pages() > NOT_WORTH_RELEASING;
        m = sleep_until(m, could_release && next_release < next_cycle ? next_release : next_cycle);
    }
}

void caretaker_start(struct m *m)
{
    if (!load_relaxed(&caretaker.started) && !atomic_exchange(&caretaker.started, true))
        store_relaxed(&caretaker.started, sched_spawn(m, take_care, NULL, G_SYSTEM) == WEFT_OK);
}

void weft_gc_release_memory(void)
{
    runtime_leave(release_down_to(cycle_force(runtime_enter(), false), 0));
}
