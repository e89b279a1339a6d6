/* The threads that run goroutines.
 *
 * weft_run's caller makes them all, and keeps some spare. It has nothing else to do, it is never
 * preempted, and unlike a signal handler or a thread inside the runtime it may wait for malloc. */
#include "runtime/os/signals.h"
#include "runtime/sched/internal.h"

enum { DEFAULT_MAX_THREADS = 10000, RETRY_AFTER_REFUSAL = 100 * MILLISECOND, MS_PER_MAP = 64 };
static const int64_t RELEASE_PERIOD = 5 * (int64_t)SECOND;

static struct {
    struct note note;
    _Atomic bool wanted, housekeeping_wanted;
    _Atomic int count, starting, waiting, limit;

    struct lock lock;
    struct m *unused; /* linked by idle_next */
} threads = {.limit = DEFAULT_MAX_THREADS};

static struct m *take_unused_m(void)
{
    lock_acquire(&threads.lock);
    struct m *fresh = threads.unused ? NULL : os_map(MS_PER_MAP * sizeof *fresh);
    for (int i = MS_PER_MAP - 1; fresh && i >= 0; i--) {
        fresh[i].idle_next = threads.unused;
        threads.unused = &fresh[i];
    }
    struct m *m = threads.unused;
    if (m) {
        threads.unused = m->idle_next;
        if (!m->id) {
            store_relaxed(&m->in_runtime, 1);
            m->slice_timer = -1;
            m->all_link = load_relaxed(&sched.all_ms);
            store_release(&sched.all_ms, m);
        }
    }
    lock_release(&threads.lock);
    return m;
}

/* Gives the calling thread an M, inside the runtime and with no P. */
struct m *m_adopt_thread(uint32_t requests)
{
    struct m *m = take_unused_m();
    if (!m)
        return NULL;
    m->id = os_thread_id();
    m->random = arch_ticks() ^ (uint64_t)m->id << 40;
    m->errno_location = &errno;
    m->cpu = os_cpu_location();
    m->thread_locks = 0;
    m_settled(m, ~(uint32_t)M_SEIZED);
    m_ask(m, requests | (sanitizer_finds_races() ? M_SANITIZED : 0));
    sanitizer_thread_begin(m);
    store_release(&m->alive, true);
    return this_m = m;
}

void m_abandon_thread(struct m *m)
{
    trace_thread_end(m);
    world_forget_thread(m);
    this_m = NULL;
    store_release(&m->alive, false);
    lock_acquire(&threads.lock);
    m->idle_next = threads.unused;
    threads.unused = m;
    lock_release(&threads.lock);
}

static void run_goroutines(struct m *m)
{
    void *fault_stack = signals_thread_begin();
    m->slice_timer = signals_timer_make();
    while (!m->thread_locks && m_rest(m))
        schedule(m);
    if (m->p)
        p_hand_off(p_release(m));
    signals_timer_free(m->slice_timer);
    m->slice_timer = -1;
    signals_thread_end(fault_stack);
    m_abandon_thread(m);
}

static void thread_main(void *unused)
{
    (void)unused;
    struct m *m = m_adopt_thread(0);
    threads.starting--;
    if (m)
        run_goroutines(m);
    threads.count--;
    threads_want_spare();
}

static bool start_thread(void)
{
    threads.count++;
    threads.starting++;
    if (os_thread_start(NULL, thread_main, NULL)) {
        profile_thread_made();
        return true;
    }
    threads.starting--;
    threads.count--;
    return false;
}

void threads_want_spare(void)
{
    if (!load_relaxed(&threads.wanted) && !atomic_exchange(&threads.wanted, true)) {
        profile_thread_wanted();
        note_post(&threads.note);
    }
}

void threads_add_waiting(int delta)
{
    threads.waiting += delta;
}

weft_status threads_start(void)
{
    if (!start_thread())
        return WEFT_NO_THREADS;
    threads_want_spare();
    return WEFT_OK;
}

static bool spares_are_short(void)
{
    return load_relaxed(&sched.idle_m_count) + threads.starting <= threads_least_spare() &&
           threads.count < threads.limit;
}

/* Returns when to look again. */
static int64_t keep_spare(int64_t now)
{
    if (!atomic_exchange(&threads.wanted, false) || !spares_are_short())
        return NEVER;
    if (start_thread()) {
        if (!load_relaxed(&sched.pinned.count))
            return NEVER;
        store_relaxed(&threads.wanted, true);
        return now;
    }
    /* Only an allocation that found no memory waits so, and for a collector that needs a thread. */
    if (threads.count && threads.waiting == threads.count && sched.idle_p_count == sched.procs)
        fatal("out of memory, and the system refuses a thread to collect garbage with");
    store_relaxed(&threads.wanted, true);
    return now + RETRY_AFTER_REFUSAL;
}

/* Makes threads and gives back cold stacks until the first goroutine has returned. */
void threads_serve(void)
{
    int64_t release_at = os_now() + RELEASE_PERIOD;
    while (!load_acquire(&sched.finished)) {
        int64_t now = os_now(), retry_at = keep_spare(now);
        if (now >= release_at)
            release_at = stack_release_cold() || !sysmon_is_asleep() ? now + RELEASE_PERIOD : NEVER;
        if (atomic_exchange(&threads.housekeeping_wanted, false) && release_at == NEVER)
            release_at = now + RELEASE_PERIOD;
        /* Most signals come to this thread, and ThreadSanitizer holds them until it calls libc. */
        if (sanitizer_finds_races())
            retry_at = now + RETRY_AFTER_REFUSAL;
        note_wait(&threads.note, retry_at < release_at ? retry_at : release_at);
    }
}

void threads_want_housekeeping(void)
{
    store_release(&threads.housekeeping_wanted, true);
    note_post(&threads.note);
}

void threads_stop_serving(void)
{
    note_post(&threads.note);
}

int threads_count(void)
{
    return threads.count;
}

int weft_max_threads(int limit)
{
    if (limit <= 0)
        return threads.limit;
    int before = atomic_exchange(&threads.limit, limit);
    threads_want_spare();
    return before;
}
