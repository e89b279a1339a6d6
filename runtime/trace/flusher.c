#include "runtime/trace/flusher.h"

#include "runtime/gc/hooks.h"
#include "runtime/trace/claim.h"
#include "runtime/trace/hooks.h"
#include "tracer/store.h"

#include <limits.h>
#include <signal.h>
#include <time.h>

enum {
    /* A generation lasts a second, or this many times what stating every goroutine took. */
    STATING_SHARE = 100,
    MAX_PERIOD_SECONDS = 30,
    /* A reader holds a whole generation in memory. */
    MAX_GENERATION_BYTES = 16 << 20,
    /* The ring gives up history a generation at a time. */
    GENERATIONS_IN_RING = 8,
    PAUSE_POLL = 20 * MICROSECOND,
};

static struct {
    struct store store;
    struct generation *generation;
    uint64_t next_number;
    struct note bell;
    _Atomic uint64_t cut_wanted; /* the generation to end */
    _Atomic bool stop_wanted, stopped;
    _Atomic uint64_t keep_bytes;

    _Atomic uint32_t news; /* moves on after each change below, and after `stopped` */
    struct lock lock;
    struct boundary closed;
    struct ring_reader *readers;
} flusher = {.next_number = 1, .stopped = true};

struct wait {
    _Atomic uint32_t *word;
    uint32_t value;
    int64_t deadline;
};

static void wait_now(void *arg)
{
    const struct wait *wait = arg;
    os_wait(wait->word, wait->value, wait->deadline);
}

void blocking_wait(_Atomic uint32_t *word, uint32_t value, int64_t deadline)
{
    sched_shielded_call(wait_now, &(struct wait){word, value, deadline});
}

static void ring_bell(void)
{
    note_post(&flusher.bell);
}

static void announce(void)
{
    flusher.news++;
    os_wake(&flusher.news, INT_MAX);
}

static struct generation *prepare(uint64_t number, struct trace_clock clock)
{
#define AS_TEXT(name, in_dump, in_trace) in_trace,
    static const char *const texts[] = {WAIT_REASONS(AS_TEXT) "runtime.Gosched", "preempted"};
#undef AS_TEXT
    struct timespec wall;
    clock_gettime(CLOCK_REALTIME, &wall);
    struct opening opening = {clock.time, os_now(), wall.tv_sec * SECOND + wall.tv_nsec, 0};
    struct generation *generation = recording_prepare(&tracer.recording, number, opening);
    tracer.clocks[number % 2] = clock;
    for (int i = 0; i < TEXT_COUNT; i++) {
        uint32_t id = table_string(&tracer.recording, generation, texts[i]);
        if (!tracer.texts[i])
            tracer.texts[i] = id;
    }
    flusher.next_number = number + 2;
    return generation;
}

static void make_room(void)
{
    store_drain(&flusher.store, flusher.generation, UINT64_MAX);
}

/* Returns when the generation should end. */
static int64_t state_all(void)
{
    int self = os_thread_id();
    int64_t before = os_thread_cpu_time(self);
    struct writer writer;
    writer_join(&writer, &tracer.recording, flusher.generation, NO_THREAD);
    WRITE(&writer, GC_SETTINGS, tracer.gogc, tracer.limit_bytes);
    claim_the_parked(&writer, make_room);
    writer_seal(&writer);
    int64_t period = (os_thread_cpu_time(self) - before) * STATING_SHARE;
    int64_t longest = MAX_PERIOD_SECONDS * (int64_t)SECOND;
    return os_now() + (period < SECOND ? SECOND : period > longest ? longest : period);
}

/* Stores buffers until the generation should end. */
static void tend(int64_t deadline)
{
    const struct recording *recording = &tracer.recording;
    struct generation *generation = flusher.generation;
    struct store *store = &flusher.store;
    /* What it opened with does not count, or many goroutines would end each generation at once. */
    uint64_t raw_limit = MAX_GENERATION_BYTES + 2 * store->raw_bytes;
    uint64_t opening_bytes = recording->header->head - store->position;
    unsigned opening_fullness = table_fullness(recording, generation);
    unsigned crowded = opening_fullness < 100 ? (opening_fullness + 100) / 2 : UINT_MAX;
    for (;; note_wait(&flusher.bell, deadline)) {
        uint64_t keep = flusher.keep_bytes ? flusher.keep_bytes : recording->geometry.ring_bytes;
        uint64_t limit = keep / GENERATIONS_IN_RING + opening_bytes;
        size_t held = store_drain(store, generation, limit);
        if (flusher.stop_wanted || flusher.cut_wanted >= generation->number || generation->broken ||
            table_fullness(recording, generation) > crowded ||
            held > recording->geometry.buffer_count / 2 || store->raw_bytes > raw_limit ||
            recording->header->head - store->position > limit)
            return;
        if (os_now() >= deadline) {
            if (held)
                return;
            deadline = os_now() + SECOND; /* an idle program does not push its history out */
        }
    }
}

/* Waits out any pause, unless this is the end: the last pause of all never ends. */
static void change_epoch(uint64_t number)
{
    uint64_t running = flusher.generation->number << 1;
    for (uint64_t seen = running; number != GENERATION_OFF; seen = running) {
        if (atomic_compare_exchange_strong(&tracer.epoch, &seen, number << 1))
            return;
        if (flusher.stop_wanted)
            break;
        os_nap(PAUSE_POLL);
    }
    tracer.epoch = GENERATION_OFF << 1;
    tracing = false;
}

/* EPERM is from a process that exists, once this one has given up its privileges. */
static bool is_alive(int pid)
{
    return kill(pid, 0) == 0 || errno == EPERM;
}

static void release_unwanted(void)
{
    const struct recording_header *header = tracer.recording.header;
    if (tracer.recording.geometry.cap)
        return;
    uint64_t wanted = ring_newest(&tracer.recording, flusher.keep_bytes);
    if (header->follower_pid && header->follower < wanted && is_alive(header->follower_pid))
        wanted = header->follower;
    lock_acquire(&flusher.lock);
    for (const struct ring_reader *reader = flusher.readers; reader; reader = reader->next)
        wanted = reader->cursor < wanted ? reader->cursor : wanted;
    lock_release(&flusher.lock);
    ring_release(&tracer.recording, wanted);
}

/* Returns false if the generation that it ended was the last. */
static bool advance(void)
{
    struct generation *ending = flusher.generation, *next = NULL;
    claim_silent_threads(ending, make_room);
    if (!flusher.stop_wanted) /* a broken one leaves a number free for its bridge */
        next = prepare(ending->number + (ending->broken ? 3 : 1),
                       clock_continue(&tracer.clocks[ending->number % 2]));
    change_epoch(next ? next->number : GENERATION_OFF);
    uint64_t number = tracer.epoch >> 1;
    events_quiesce(number);
    store_end_generation(&flusher.store, ending, false);
    flusher.generation = next;

    const struct record *end = &flusher.store.last;
    lock_acquire(&flusher.lock);
    flusher.closed = (struct boundary){end->generation, end->events_before + end->events};
    lock_release(&flusher.lock);
    announce();
    return number != GENERATION_OFF;
}

static void flush(void *unused)
{
    (void)unused;
    while (!tracing) /* flusher_start is stopping the world */
        note_wait(&flusher.bell, NEVER);
    do {
        release_unwanted();
        tend(state_all());
    } while (advance());
    tracer.recording.header->stopped = true;
    store_close(&flusher.store);
    flusher.stopped = true;
    announce();
}

weft_status flusher_start(void)
{
    if (!sites_init() || !store_open(&flusher.store, &tracer.recording))
        return WEFT_NO_MEMORY;
    if (!os_thread_start("weft-flusher", flush, NULL)) {
        store_close(&flusher.store);
        return WEFT_NO_THREADS;
    }
    tracer.recording.alert = ring_bell;
    flusher.stop_wanted = flusher.stopped = false;
    flusher.closed = (struct boundary){flusher.next_number - 1, 0};
    struct trace_clock rough = clock_start();

    struct m *m = runtime_enter();
    world_stop(m, "start trace");
    lock_acquire(&sched.lock);
    flusher.generation = prepare(flusher.next_number, clock_continue(&rough));
    claim_reset_views(flusher.generation->opening.time);
    flusher.generation->opening.gc_state = 2 + gc_is_marking();
    tracer.figures = flusher.generation->opening.gc_state;
    tracer.epoch = flusher.generation->number << 1;
    tracing = true;
    lock_release(&sched.lock);
    world_start(m);
    runtime_leave(m);
    ring_bell();
    return WEFT_OK;
}

/* A goroutine must be inside the runtime to hold one of its locks; the tracer's threads need not.
 */
static struct m *lock_state(void)
{
    struct m *m = current_m() ? runtime_enter() : NULL;
    lock_acquire(&flusher.lock);
    return m;
}

static void unlock_state(struct m *m)
{
    lock_release(&flusher.lock);
    if (m)
        runtime_leave(m);
}

static struct boundary last_boundary(void)
{
    struct m *m = lock_state();
    struct boundary closed = flusher.closed;
    unlock_state(m);
    return closed;
}

uint64_t flusher_closed(void)
{
    return last_boundary().generation;
}

bool flusher_is_stopped(void)
{
    return flusher.stopped;
}

void flusher_await(uint64_t generation)
{
    for (uint32_t news = flusher.news; !flusher.stopped && flusher_closed() <= generation;
         news = flusher.news)
        blocking_wait(&flusher.news, news, NEVER);
}

struct boundary flusher_cut(void)
{
    uint64_t present = tracer.epoch >> 1, wanted = flusher.cut_wanted;
    while (present != GENERATION_OFF && wanted < present &&
           !atomic_compare_exchange_weak(&flusher.cut_wanted, &wanted, present)) {
    }
    ring_bell();
    flusher_await(present - 1);
    return last_boundary();
}

bool flusher_stop(int64_t deadline)
{
    flusher.stop_wanted = true;
    ring_bell();
    for (uint32_t news = flusher.news; !flusher.stopped && os_now() < deadline; news = flusher.news)
        os_wait(&flusher.news, news, deadline);
    return flusher.stopped;
}

void flusher_keep(uint64_t bytes)
{
    flusher.keep_bytes = bytes;
}

void flusher_add_reader(struct ring_reader *reader)
{
    struct m *m = lock_state();
    reader->cursor = tracer.recording.header->head;
    reader->next = flusher.readers;
    flusher.readers = reader;
    unlock_state(m);
}

void flusher_remove_reader(struct ring_reader *reader)
{
    struct m *m = lock_state();
    struct ring_reader **link = &flusher.readers;
    while (*link != reader)
        link = &(*link)->next;
    *link = reader->next;
    unlock_state(m);
}
