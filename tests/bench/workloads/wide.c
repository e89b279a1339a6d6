/* The rest of the public calls: the twins of peers/wide.go. */
#include "tests/bench/workloads/workloads.h"

#include <fcntl.h>
#include <stdlib.h>
#include <unistd.h>

static struct result count(size_t n)
{
    return (struct result){.ops = n, .check = n};
}

/* What a workload's goroutines share. */
static struct {
    size_t each, least, spread;
    uint64_t total;
    weft_chan *ch;
    weft_waitgroup group;
    weft_mutex mutex;
    weft_rwmutex rwmutex;
    weft_cond changed;
    weft_semaphore *permits;
} shared;

typedef uint64_t body(size_t i, void *unused);

static struct result in_parallel(size_t goroutines, size_t each, body *fn)
{
    shared.each = each;
    return (struct result){.ops = goroutines * each, .check = fork_join(goroutines, fn, NULL)};
}

#define BODY(name) \
    static uint64_t name(__attribute__((unused)) size_t i, __attribute__((unused)) void *unused)

struct result run_empty(double scale)
{
    (void)scale;
    return count(1);
}

struct result run_idle(double scale)
{
    weft_sleep((int64_t)scaled(1000, scale) * WEFT_MILLISECOND);
    return count(1);
}

struct result run_poll(double scale)
{
    size_t n = scaled(20000000, scale), misses = 0;
    weft_case receive = weft_case_recv(must_have(weft_chan_make(sizeof(uint64_t), 0)), NULL);
    for (size_t k = 0; k < n; k++)
        misses += weft_select_try(&receive, 1) == WEFT_SELECT_NONE;
    weft_chan_free(receive.ch);
    return (struct result){.ops = n, .check = misses};
}

BODY(pass_blocks)
{
    uint64_t block[512] = {0}, sum = 0;
    for (uint64_t k = 0; k < shared.each; k++) {
        if (i == 0) {
            block[511] = k;
            weft_chan_send(shared.ch, block);
        } else {
            weft_chan_recv(shared.ch, block);
            sum += block[511];
        }
    }
    return sum;
}

struct result run_elements(double scale)
{
    shared.ch = must_have(weft_chan_make(512 * sizeof(uint64_t), 16));
    struct result result = in_parallel(2, scaled(500000, scale), pass_blocks);
    result.ops /= 2;
    return result;
}

BODY(make_channels)
{
    uint64_t sum = 0;
    for (size_t k = 0; k < shared.each; k++) {
        weft_chan *ch = must_have(weft_chan_make(sizeof(uint64_t), 4));
        uint64_t value = 1;
        weft_chan_send(ch, &value);
        weft_chan_recv(ch, &value);
        weft_chan_free(ch);
        sum += value;
    }
    return sum;
}

struct result run_makechan(double scale)
{
    return in_parallel(4, scaled(1000000, scale), make_channels);
}

static void finish(void *group)
{
    weft_waitgroup_done(group);
}

BODY(put_off_timers)
{
    const int64_t hour = 3600 * WEFT_SECOND;
    weft_timer *timers[1000];
    uint64_t pending = 0;
    for (int k = 0; k < 1000; k++)
        timers[k] = must_have(weft_after(hour, finish, NULL));
    for (size_t k = 0; k < shared.each; k++)
        pending += weft_timer_reset(timers[k % 1000], hour);
    for (int k = 0; k < 1000; k++)
        weft_timer_free(timers[k]);
    return pending;
}

struct result run_reset(double scale)
{
    return in_parallel(4, scaled(1000000, scale), put_off_timers);
}

struct result run_afterfunc(double scale)
{
    size_t n = scaled(500000, scale);
    weft_timer **timers = must_have(malloc(n * sizeof *timers));
    weft_waitgroup_add(&shared.group, (int)n);
    for (size_t k = 0; k < n; k++)
        timers[k] =
            must_have(weft_after((int64_t)(k % 1000) * WEFT_MICROSECOND, finish, &shared.group));
    weft_waitgroup_wait(&shared.group);
    for (size_t k = 0; k < n; k++)
        weft_timer_free(timers[k]);
    free(timers);
    return count(n);
}

BODY(read_mostly)
{
    uint64_t seen = 0;
    for (size_t k = 0, each = shared.each; k < each; k++) {
        if (k % 100 == 0) {
            weft_rwmutex_lock(&shared.rwmutex);
            shared.total++;
            weft_rwmutex_unlock(&shared.rwmutex);
        } else {
            weft_rwmutex_read_lock(&shared.rwmutex);
            seen += shared.total;
            weft_rwmutex_read_unlock(&shared.rwmutex);
        }
    }
    return seen;
}

struct result run_rwlock(double scale)
{
    struct result result = in_parallel(16, scaled(500000, scale), read_mostly);
    result.check = shared.total;
    return result;
}

BODY(hold_permit)
{
    for (size_t k = 0; k < shared.each; k++) {
        must(weft_semaphore_acquire(NULL, shared.permits, 1));
        weft_yield();
        weft_semaphore_release(shared.permits, 1);
    }
    return shared.each;
}

struct result run_semaphore(double scale)
{
    shared.permits = must_have(weft_semaphore_make(4));
    return in_parallel(16, scaled(100000, scale), hold_permit);
}

BODY(take_turns)
{
    for (size_t k = 0; k < shared.each; k++) {
        weft_mutex_lock(&shared.mutex);
        while (shared.total % 8 != i)
            weft_cond_wait(&shared.changed, &shared.mutex);
        shared.total++;
        weft_mutex_unlock(&shared.mutex);
        weft_cond_broadcast(&shared.changed);
    }
    return shared.each;
}

struct result run_cond(double scale)
{
    return in_parallel(8, scaled(50000, scale), take_turns);
}

static void add_one(void *counter)
{
    ++*(uint64_t *)counter;
}

struct result run_once(double scale)
{
    static weft_once once;
    size_t n = scaled(200000000, scale);
    for (size_t k = 0; k < n; k++)
        weft_once_do(&once, add_one, &shared.total);
    return (struct result){.ops = n, .check = shared.total};
}

struct result run_contexts(double scale)
{
    size_t rounds = scaled(1000, scale);
    for (size_t round = 0; round < rounds; round++) {
        weft_context *root = must_have(weft_context_with_value(NULL, &rounds, &shared.total));
        weft_context *top = must_have(weft_context_make(root)), *leaf = weft_context_retain(top);
        for (int depth = 0; depth < 1000; depth++) {
            weft_context *parent = leaf;
            leaf = must_have(weft_context_make(parent));
            weft_context_free(parent);
        }
        add_one(weft_context_value(leaf, &rounds));
        weft_context_cancel(top, NULL);
        weft_chan_recv(weft_context_done(leaf), NULL);
        weft_context_free(leaf);
        weft_context_free(top);
        weft_context_free(root);
    }
    return (struct result){.ops = 1000 * rounds, .check = shared.total};
}

struct result run_errors(double scale)
{
    size_t n = scaled(1000000, scale), found = 0;
    for (size_t k = 0; k < n; k++) {
        weft_error *error = weft_error_wrap(weft_error_wrap(weft_error_from(WEFT_CANCELED), "read"),
                                            "request %zu", k);
        found += weft_error_is(error, WEFT_CANCELED);
        weft_error_free(error);
    }
    return (struct result){.ops = n, .check = found};
}

struct result run_syscall(double scale)
{
    size_t n = scaled(1000000, scale), written = 0;
    int null = open("/dev/null", O_WRONLY);
    for (size_t k = 0; k < n; k++)
        written += write(null, "", 1);
    return (struct result){.ops = n, .check = written};
}

static void note_wait(void *wait)
{
    *(int64_t *)wait = weft_now() - *(int64_t *)wait;
    weft_waitgroup_done(&shared.group);
}

struct result run_handoff(double scale)
{
    weft_maxprocs(1);
    size_t n = scaled(200, scale);
    int64_t *waits = must_have(malloc(n * sizeof *waits));
    for (size_t i = 0; i < n; i++) {
        weft_waitgroup_add(&shared.group, 1);
        waits[i] = weft_now();
        must(weft_go(note_wait, &waits[i]));
        usleep(2000);
        weft_waitgroup_wait(&shared.group);
    }
    struct result result = {n, n, {{"p50_us", quantile_micros(waits, n, 0.5)}}};
    free(waits);
    return result;
}

BODY(rally)
{
    if (i == 0)
        weft_lock_thread();
    for (size_t k = 0; k < 2 * shared.each; k++)
        k % 2 == i ? weft_chan_send(shared.ch, NULL) : (void)weft_chan_recv(shared.ch, NULL);
    weft_unlock_thread();
    return shared.each;
}

struct result run_locked(double scale)
{
    shared.ch = must_have(weft_chan_make(0, 0));
    struct result result = in_parallel(2, scaled(20000, scale), rally);
    result.ops /= 2;
    return result;
}

BODY(churn)
{
    weft_ref *kept = WEFT_NEW_ARRAY(weft_ref_type, 16);
    uint64_t x = i + 1, sum = 0;
    for (size_t k = 0; k < shared.each; k++) {
        x = next_random(x);
        size_t size = shared.least + x % shared.spread;
        char *bytes = weft_new_bytes(size);
        WEFT_STORE(kept[k % 16], bytes);
        bytes[size - 1] = 1;
        sum += size;
    }
    return sum;
}

struct result run_bytes(double scale)
{
    shared.least = 16;
    shared.spread = 1000;
    return in_parallel(4, scaled(2000000, scale), churn);
}

struct result run_large(double scale)
{
    shared.least = 40000;
    shared.spread = 1000000;
    return in_parallel(4, scaled(2000, scale), churn);
}

static WEFT_TYPE(number_type, uint64_t);

static void collect(void *unused)
{
    (void)unused;
    weft_gc();
}

BODY(shuffle)
{
    enum { SLOTS = 100000 };
    weft_ref *table = WEFT_NEW_ARRAY(weft_ref_type, SLOTS);
    for (uint64_t k = 0; k < SLOTS; k++) {
        uint64_t *number = WEFT_NEW(number_type);
        *number = k;
        WEFT_STORE(table[k], number);
    }
    uint64_t x = i + 1;
    for (size_t k = 0; k < shared.each; k++) {
        if (i == 0 && k % 1000000 == 0)
            must(weft_go(collect, NULL));
        x = next_random(x);
        void *first = table[k % SLOTS].ptr;
        WEFT_STORE(table[k % SLOTS], table[x % SLOTS].ptr);
        WEFT_STORE(table[x % SLOTS], first);
    }
    return *(uint64_t *)table[0].ptr;
}

struct result run_barrier(double scale)
{
    return in_parallel(2, scaled(10000000, scale), shuffle);
}
