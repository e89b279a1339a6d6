/* cancel: a request context with a timeout and 4 waiting children, cancelled early. */
#include "tests/bench/workloads/workloads.h"

enum { REQUESTERS = 16, CHILDREN = 4 };

struct request {
    weft_context *context;
    weft_chan *done;
};

static void await_cancel(void *arg)
{
    const struct request *request = arg;
    weft_chan_recv(weft_context_done(request->context), NULL);
    weft_chan_send(request->done, &(uint64_t){1});
}

static uint64_t make_requests(size_t i, void *each)
{
    (void)i;
    uint64_t sum = 0;
    for (size_t round = 0; round < *(size_t *)each; round++) {
        struct request request = {must_have(weft_context_with_timeout(NULL, 60 * WEFT_SECOND)),
                                  must_have(weft_chan_make(sizeof(uint64_t), CHILDREN))};
        for (int child = 0; child < CHILDREN; child++)
            must(weft_go(await_cancel, &request));
        weft_yield();
        weft_context_cancel(request.context, NULL);
        for (int child = 0; child < CHILDREN; child++) {
            uint64_t one;
            weft_chan_recv(request.done, &one);
            sum += one;
        }
        weft_chan_free(request.done);
        weft_context_free(request.context);
    }
    return sum;
}

struct result run_cancel(double scale)
{
    size_t each = scaled(10000, scale);
    return (struct result){.ops = REQUESTERS * each,
                           .check = fork_join(REQUESTERS, make_requests, &each)};
}
