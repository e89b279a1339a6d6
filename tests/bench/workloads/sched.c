/* The workloads of goroutines, locks and time. */
#include "tests/bench/workloads/workloads.h"

#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

static uint64_t yield_often(size_t i, void *shared)
{
    (void)i;
    size_t each = *(size_t *)shared;
    for (size_t k = 0; k < each; k++)
        weft_yield();
    return each;
}

struct result run_yield(double scale)
{
    size_t each = scaled(250000, scale);
    return (struct result){.ops = 16 * each, .check = fork_join(16, yield_often, &each)};
}

static uint64_t own_number(size_t i, void *shared)
{
    (void)shared;
    return i;
}

struct result run_spawn(double scale)
{
    size_t rounds = scaled(2000, scale);
    uint64_t sum = 0;
    for (size_t round = 0; round < rounds; round++)
        sum += fork_join(1000, own_number, NULL);
    return (struct result){.ops = rounds * 1000, .check = sum};
}

struct generator {
    size_t each;
    uint64_t state;
    weft_mutex mutex;
};

static uint64_t step_generator(size_t i, void *shared)
{
    (void)i;
    struct generator *generator = shared;
    for (size_t k = generator->each; k > 0; k--) {
        weft_mutex_lock(&generator->mutex);
        generator->state = next_random(generator->state);
        weft_mutex_unlock(&generator->mutex);
    }
    return 0;
}

struct result run_mutex(double scale)
{
    struct generator generator = {.each = scaled(200000, scale), .state = 1};
    fork_join(64, step_generator, &generator);
    return (struct result){.ops = 64 * generator.each, .check = generator.state >> 12};
}

static uint64_t sleep_often(size_t i, void *shared)
{
    size_t each = *(size_t *)shared;
    for (size_t k = 0; k < each; k++)
        weft_sleep((int64_t)(1 + (i + k) % 8) * WEFT_MILLISECOND);
    return each;
}

struct result run_timers(double scale)
{
    size_t each = scaled(20, scale);
    return (struct result){.ops = 50000 * each, .check = fork_join(50000, sleep_often, &each)};
}

double resident_bytes(void)
{
    char text[128], *resident;
    FILE *file = must_have(fopen("/proc/self/statm", "r"));
    strtol(must_have(fgets(text, sizeof text, file)), &resident, 10);
    fclose(file);
    return strtod(resident, NULL) * getpagesize();
}

struct crowd {
    weft_chan *gate;
    weft_waitgroup started, finished;
};

static void wait_at_gate(void *arg)
{
    struct crowd *crowd = arg;
    weft_waitgroup_done(&crowd->started);
    weft_chan_recv(crowd->gate, NULL);
    weft_waitgroup_done(&crowd->finished);
}

struct result run_parked(double scale)
{
    size_t n = scaled(200000, scale);
    struct crowd crowd = {.gate = must_have(weft_chan_make(0, 0))};
    weft_waitgroup_add(&crowd.started, (int)n);
    weft_waitgroup_add(&crowd.finished, (int)n);
    double before = resident_bytes();
    for (size_t i = 0; i < n; i++)
        must(weft_go(wait_at_gate, &crowd));
    weft_waitgroup_wait(&crowd.started);
    double grown = resident_bytes() - before;
    weft_chan_close(crowd.gate);
    weft_waitgroup_wait(&crowd.finished);
    weft_chan_free(crowd.gate);
    return (struct result){n, n, {{"bytes_each", grown / (double)n}}};
}

static void hog(void *stop)
{
    while (!atomic_load((atomic_bool *)stop))
        ;
}

struct result run_hogs(double scale)
{
    static atomic_bool stop; /* the hogs outlive this call */
    for (int i = 0; i < 8; i++)
        must(weft_go(hog, &stop));
    size_t count = scaled(100, scale);
    int64_t *late = must_have(malloc(count * sizeof *late));
    for (size_t i = 0; i < count; i++) {
        int64_t start = weft_now();
        weft_sleep(WEFT_MILLISECOND);
        late[i] = weft_now() - start - WEFT_MILLISECOND;
    }
    stop = true;
    struct result result = {count, count, {{"late_p99_us", quantile_micros(late, count, 0.99)}}};
    free(late);
    return result;
}
