/* While marking, the workers are owed a quarter of the Ps' time. They take it from idle Ps if they
 * can, and then give way within microseconds to any goroutine that wakes. Only when they are behind
 * do they run ahead of goroutines, and when far behind preempt them; then for a millisecond at
 * most.
 *
 * Go gives whole Ps to its workers for the whole phase, which is simpler, but makes requests queue
 * behind a worker while another P marks for want of anything to do. */
#include "runtime/gc/worker.h"

#include "formats/pacer.h"
#include "runtime/gc/cycle.h"
#include "runtime/gc/hooks.h"
#include "runtime/gc/mark.h"
#include "runtime/gc/stats.h"
#include "runtime/os/os.h"
#include "runtime/trace/hooks.h"

enum {
    SLICE = 8192, /* bytes scanned between looks at the P's queue */
    STINT = MILLISECOND,
    OWED_TO_GO_FIRST = 250 * MICROSECOND,
    OWED_TO_PREEMPT = MILLISECOND,
};

enum mode {
    MODE_PARKED,
    MODE_IDLE,   /* on a P with nothing else to do, beyond what is owed */
    MODE_SPARE,  /* likewise, but towards what is owed */
    MODE_URGENT, /* ahead of the P's goroutines */
};

static struct {
    _Atomic int64_t began;
    _Atomic uint64_t cpu_before;
    _Atomic int owed_running; /* workers that are MODE_SPARE or MODE_URGENT */
    int next_victim;          /* sysmon's */
} workers;

/* With more Ps than CPUs, a goroutine that wakes takes an idle P and then needs a CPU, which no
 * worker would know to give up. So marking beyond what is owed leaves one free. */
static bool cpus_are_short(void)
{
    int idle = load_relaxed(&sched.idle_p_count);
    return idle && load_relaxed(&sched.procs) - idle >= sched.cpus;
}

static int64_t time_owed(int64_t now)
{
    double all = (double)(now - load_relaxed(&workers.began)) * sched_usable_procs();
    return (int64_t)(all * PACER_BACKGROUND_SHARE) -
           (int64_t)(stats_cpu(CPU_BACKGROUND) - load_relaxed(&workers.cpu_before));
}

/* To catch up, the workers may have up to half of the Ps. */
static int places_left(void)
{
    return (sched_usable_procs() + 1) / 2 - load_relaxed(&workers.owed_running);
}

/* With no work in sight and nobody marking, a worker is needed to end the phase. */
static bool worker_is_wanted(void)
{
    return gc_is_marking() && (mark_has_work() || (!mark_is_busy() && !cycle_is_changing()));
}

static const char *label(enum mode mode)
{
    if (mode == MODE_IDLE)
        return "GC (idle)";
    bool whole_ps = load_relaxed(&sched.procs) * PACER_BACKGROUND_SHARE >= 1;
    return whole_ps ? "GC (dedicated)" : "GC (fractional)";
}

static bool should_give_way(const struct m *m, enum mode mode, int64_t now)
{
    if (mode == MODE_URGENT)
        return time_owed(now) <= 0;
    return sched_has_work(m->p, now) || (mode == MODE_IDLE && cpus_are_short());
}

static void mark_for_a_stint(struct m *m, enum mode mode)
{
    TRACE(go_label, m, label(mode));
    int64_t began = os_now();
    for (int64_t now = began; gc_is_marking() && !sched_interrupted(m) && now - began < STINT;) {
        int64_t before = now;
        bool worked = mark_some(m, SLICE);
        now = os_now();
        stats_add_cpu(mode == MODE_IDLE ? CPU_IDLE : CPU_BACKGROUND, now - before);
        if (!worked || should_give_way(m, mode, now))
            break;
    }
}

static void work(void *home)
{
    struct p_gc *gc = home;
    struct m *m = runtime_enter();
    store_relaxed(&m->g->gc.holds_nothing, true);
    for (;;) {
        sched_block(m, WAIT_GC_WORKER);
        store_release(&gc->parked_worker, m->g);
        m = sched_switch(m);

        enum mode mode = load_relaxed(&gc->worker_mode);
        mark_for_a_stint(m, mode);
        if (mode != MODE_IDLE)
            atomic_fetch_sub(&workers.owed_running, 1);
        store_relaxed(&gc->worker_mode, MODE_PARKED);
        cycle_try_finish(m);
    }
}

void workers_start(struct m *m)
{
    for (int i = 0, procs = load_relaxed(&sched.procs); i < procs; i++) {
        struct p_gc *gc = &sched.ps[i].gc;
        gc->has_worker = gc->has_worker || sched_spawn(m, work, gc, G_SYSTEM) == WEFT_OK;
    }
}

void workers_begin_marking(int64_t now)
{
    store_relaxed(&workers.began, now);
    store_relaxed(&workers.cpu_before, stats_cpu(CPU_BACKGROUND));
}

/* The P's own worker, or else another's: Ps may have been added since the cycle began. */
static struct p_gc *find_parked_worker(struct p *p)
{
    if (load_relaxed(&p->gc.parked_worker))
        return &p->gc;
    for (int i = 0, count = load_relaxed(&sched.p_count); i < count; i++) {
        if (load_relaxed(&sched.ps[i].gc.parked_worker))
            return &sched.ps[i].gc;
    }
    return NULL;
}

struct g *gc_pick_worker(struct m *m, bool idle)
{
    struct p_gc *own = &m->p->gc;
    /* After a stint, a goroutine has its turn. */
    bool may_go_first = !own->just_worked;
    own->just_worked = false;
    if (!(idle || may_go_first) || !worker_is_wanted())
        return NULL;
    int64_t owed = places_left() > 0 ? time_owed(os_now()) : 0;
    if (idle ? owed <= 0 && cpus_are_short() : owed < OWED_TO_GO_FIRST)
        return NULL;

    struct p_gc *home = find_parked_worker(m->p);
    struct g *worker = home ? atomic_exchange(&home->parked_worker, NULL) : NULL;
    if (!worker)
        return NULL;
    enum mode mode = !idle ? MODE_URGENT : owed > 0 ? MODE_SPARE : MODE_IDLE;
    if (mode != MODE_IDLE)
        atomic_fetch_add(&workers.owed_running, 1);
    store_relaxed(&home->worker_mode, mode);
    own->just_worked = true;
    return worker;
}

void gc_monitor(int64_t now)
{
    if (!worker_is_wanted())
        return;
    if (load_relaxed(&sched.idle_p_count)) {
        sched_wake_p();
        return;
    }
    int64_t wanted = time_owed(now) / OWED_TO_PREEMPT;
    int procs = load_relaxed(&sched.procs), places = places_left();
    for (int tried = 0; tried < procs && wanted > 0 && places > 0; tried++) {
        struct p *p = &sched.ps[workers.next_victim++ % procs];
        workers.next_victim %= procs;
        if (load_relaxed(&p->gc.worker_mode) == MODE_PARKED) {
            sched_preempt(p, PREEMPT_COLLECTOR);
            wanted--, places--;
        }
    }
}
