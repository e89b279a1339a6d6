#include "workers.h"

#include "store.h"

enum { WORKERS = 4 };
static const int64_t sweep_period = 100 * WEFT_MILLISECOND;

struct order {
    void (*job)(void *);
    void *arg;
    weft_waitgroup *finished;
};

static WEFT_CHAN_OF(struct order) orders;
static weft_errgroup *group;

static weft_error *work(weft_context *context, void *unused)
{
    (void)context, (void)unused;
    struct order order;
    WEFT_RANGE (orders, &order) {
        order.job(order.arg);
        weft_waitgroup_done(order.finished);
    }
    return NULL;
}

static weft_error *sweep(weft_context *context, void *unused)
{
    (void)unused;
    while (weft_context_sleep(context, sweep_period) == WEFT_OK)
        store_sweep();
    return NULL;
}

weft_error *workers_start(void)
{
    weft_status status = WEFT_NO_MEMORY;
    if (WEFT_MAKE(orders, 0) && (group = weft_errgroup_make(NULL, 0)))
        status = weft_errgroup_go(group, sweep, NULL);
    for (int i = 0; i < WORKERS && status == WEFT_OK; i++)
        status = weft_errgroup_go(group, work, NULL);
    return weft_error_make(status, "start the workers");
}

void workers_run(void (*job)(void *), void *arg)
{
    weft_waitgroup finished = {0};
    weft_waitgroup_add(&finished, 1);
    WEFT_SEND(orders, {job, arg, &finished});
    weft_waitgroup_wait(&finished);
}

void workers_stop(void)
{
    if (orders.ch)
        weft_chan_close(orders.ch);
    weft_errgroup_free(group);
    weft_chan_free(orders.ch);
}
