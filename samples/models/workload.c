/* Pairs of tasks do the three things that tell the models apart: they pass messages, they compute,
 * and they make a call that blocks its thread. */
#include "workload.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>
#include <weft.h>

enum { PAIRS = 16, ROUNDS = 6, MESSAGES = 100, STEPS = 600000, BLOCKED_MICROSECONDS = 1000 };

const struct model models[MODELS] = {
    {"1:1",
     "A thread for each task: every message is a switch in the kernel. Waits for a core are\n"
     "     the kernel's, so the trace counts them as holding a P.",
     .thread_each = true},
    {"N:1", "All tasks on one thread: cheap switches, but one core, and a blocking call stops all.",
     .one_thread = true},
    {"M:N",
     "A P for each core: cheap switches, every core, and more threads only for calls that\n"
     "     block.",
     .thread_each = false},
};

struct pair {
    bool thread_each;
    WEFT_CHAN_OF(uint64_t) requests, replies;
    uint64_t value;
};

static uint64_t step(uint64_t x)
{
    return (x ^ x >> 29) * 0x9e3779b97f4a7c15 + 1;
}

static weft_error *answer(weft_context *context, void *arg)
{
    (void)context;
    struct pair *pair = arg;
    if (pair->thread_each)
        weft_lock_thread();
    uint64_t value;
    WEFT_RANGE (pair->requests, &value)
        WEFT_SEND(pair->replies, step(value));
    return NULL;
}

static weft_error *ask(weft_context *context, void *arg)
{
    (void)context;
    struct pair *pair = arg;
    if (pair->thread_each)
        weft_lock_thread();
    uint64_t value = pair->value;
    for (int round = 0; round < ROUNDS; round++) {
        for (int i = 0; i < MESSAGES; i++) {
            WEFT_SEND(pair->requests, value);
            WEFT_RECV(pair->replies, &value);
        }
        for (int i = 0; i < STEPS; i++)
            value = step(value);
        usleep(BLOCKED_MICROSECONDS);
    }
    pair->value = value;
    weft_chan_close(pair->requests.ch);
    return NULL;
}

static void must(weft_status status)
{
    if (status != WEFT_OK) {
        fprintf(stderr, "models: %s\n", weft_status_text(status));
        exit(EXIT_FAILURE);
    }
}

static void run_pairs(void *arg)
{
    const struct model *model = arg;
    struct pair pairs[PAIRS];
    weft_errgroup *group = weft_errgroup_make(NULL, 0);
    for (int i = 0; i < PAIRS; i++) {
        pairs[i] = (struct pair){.thread_each = model->thread_each, .value = i};
        bool made = group && WEFT_MAKE(pairs[i].requests, 0) && WEFT_MAKE(pairs[i].replies, 0);
        must(made ? weft_errgroup_go(group, answer, &pairs[i]) : WEFT_NO_MEMORY);
        must(weft_errgroup_go(group, ask, &pairs[i]));
    }
    weft_errgroup_free(group);

    uint64_t checksum = 0;
    for (int i = 0; i < PAIRS; i++) {
        checksum += pairs[i].value;
        weft_chan_free(pairs[i].requests.ch);
        weft_chan_free(pairs[i].replies.ch);
    }
    printf("%s: checksum %016" PRIx64 "\n", model->name, checksum);
}

int run_workload(const struct model *model)
{
    if (model->one_thread) {
        setenv("GODEBUG", "asyncpreemptoff=1", true);
        weft_max_threads(1);
        weft_maxprocs(1);
    } else if (model->thread_each) {
        weft_maxprocs(2 * PAIRS);
    }
    must(weft_run(run_pairs, (void *)model));
    return EXIT_SUCCESS;
}
