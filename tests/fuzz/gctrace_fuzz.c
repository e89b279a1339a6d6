/* Any bytes are a log. How they are cut into reads must not change what is found in them. */
#include "formats/gctrace/gctrace.h"

#include <stdlib.h>

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

static void add_up(void *context, const struct gctrace_cycle *cycle, const char *source)
{
    uint64_t *sum = context;
    if (cycle->start_ns < 0 || cycle->mark_ns < 0 || !cycle->procs)
        abort();
    *sum = *sum * 31 + cycle->run + cycle->number + cycle->live_bytes + cycle->forced + *source;
}

static uint64_t digest(const uint8_t *data, size_t size, size_t cut)
{
    uint64_t sum = 0;
    struct gctrace_reader *reader = gctrace_begin(add_up, &sum);
    gctrace_feed(reader, data, cut);
    gctrace_feed(reader, data + cut, size - cut);
    struct gctrace_totals totals = gctrace_end(reader);
    if (totals.runs > totals.cycles)
        abort();
    return sum + totals.damaged_lines;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    if (size && digest(data, size, size) != digest(data, size, size / 2))
        abort();
    return 0;
}
