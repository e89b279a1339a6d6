/* A bucket fills with the collector's CPU time and drains with the program's. The limiter is on
 * while it is full, so a burst of collection passes freely and a lasting one is held to half. Ps
 * that are idle, or marking for want of other work, count for neither side. */
#include "runtime/gc/limiter.h"

#include "formats/pacer.h"
#include "runtime/gc/cycle.h"
#include "runtime/gc/stats.h"
#include "runtime/os/os.h"
#include "runtime/trace/hooks.h"

enum { BUCKET_PER_P = SECOND, INTERVAL = MILLISECOND };

static const double OVERFLOW = 1.125;

static struct {
    struct lock lock;
    _Atomic int64_t updated;
    _Atomic bool on;
    _Atomic uint64_t last_cycle;
    uint64_t busy_cpu, idle_cpu; /* the collector's, at the last update */
    double fill;
} limiter;

static void account(struct m *m, int64_t elapsed)
{
    uint64_t busy_cpu = stats_cpu(CPU_PAUSE) + stats_cpu(CPU_ASSIST) + stats_cpu(CPU_BACKGROUND);
    uint64_t idle_cpu = stats_cpu(CPU_IDLE);
    int procs = load_relaxed(&sched.procs);
    /* The Ps that are at work now stand for the whole interval. */
    double all = (double)elapsed * (procs - load_relaxed(&sched.idle_p_count)) -
                 (double)(idle_cpu - limiter.idle_cpu);
    double collector = (double)(busy_cpu - limiter.busy_cpu);
    /* This may be negative: a slice of marking is counted when it ends, and until then passed for
     * the program's time. For the same reason the bucket may overflow a little, and owe that. */
    double program = all - collector;
    limiter.busy_cpu = busy_cpu;
    limiter.idle_cpu = idle_cpu;

    double capacity = (double)BUCKET_PER_P * procs;
    double fill =
        limiter.fill + collector - program * PACER_LIMITER_SHARE / (1 - PACER_LIMITER_SHARE);
    bool on = fill >= capacity;
    limiter.fill = fill < 0 ? 0 : fill < capacity * OVERFLOW ? fill : capacity * OVERFLOW;
    if (on != load_relaxed(&limiter.on))
        TRACE(gc_limiter, m, on);
    store_relaxed(&limiter.on, on);
    if (on)
        store_relaxed(&limiter.last_cycle, cycle_count());
}

bool limiter_update(struct m *m, int64_t now)
{
    if (now - load_relaxed(&limiter.updated) >= INTERVAL && lock_try(&limiter.lock)) {
        int64_t elapsed = now - load_relaxed(&limiter.updated);
        if (elapsed > 0) {
            store_relaxed(&limiter.updated, now);
            account(m, elapsed);
        }
        lock_release(&limiter.lock);
    }
    return load_relaxed(&limiter.on);
}

uint64_t limiter_last_cycle(void)
{
    return load_relaxed(&limiter.last_cycle);
}
