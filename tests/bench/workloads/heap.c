/* A large heap: the pauses beside it, and how soon its memory goes back. */
#include "tests/bench/workloads/workloads.h"

enum { HEAP_BYTES = 1 << 30, PARKED = 100000, ROW = 1024 };

struct cell {
    WEFT_REF(struct cell) next;
    uint64_t payload[7];
};
static WEFT_TYPE(cell_type, struct cell, next);

static struct cell *make_row(void)
{
    struct cell *row = NULL;
    for (int i = 0; i < ROW; i++) {
        struct cell *cell = WEFT_NEW(cell_type);
        WEFT_STORE(cell->next, row);
        row = cell;
    }
    return row;
}

static size_t row_count(double scale)
{
    return scaled(HEAP_BYTES / sizeof(struct cell) / ROW, scale);
}

static weft_ref *make_rows(size_t count)
{
    weft_ref *rows = WEFT_NEW_ARRAY(weft_ref_type, count);
    for (size_t i = 0; i < count; i++)
        WEFT_STORE(rows[i], make_row());
    return rows;
}

static void park(void *channel)
{
    struct cell *own = WEFT_NEW(cell_type);
    weft_chan_recv(channel, NULL);
    weft_keep_alive(own);
}

static uint64_t make_garbage(size_t i, void *rows)
{
    (void)i;
    uint64_t made = 0;
    for (size_t k = 0; k < 3 * *(size_t *)rows; k++)
        made += make_row() != NULL;
    return made;
}

/* With 1 GiB live and 100,000 goroutines parked, two more make 6 GiB of garbage at GOGC=10. */
struct result run_pauses(double scale)
{
    size_t count = row_count(scale);
    weft_ref *rows = make_rows(count);
    weft_chan *never = must_have(weft_chan_make(0, 0));
    for (size_t i = scaled(PARKED, scale); i > 0; i--)
        must(weft_go(park, never));
    weft_gc();
    weft_set_gc_percent(10);

    weft_mem_stats stats;
    weft_read_mem_stats(&stats);
    uint64_t first = stats.num_gc, made = fork_join(2, make_garbage, &count);
    weft_read_mem_stats(&stats);
    weft_keep_alive(rows);
    int64_t pauses[WEFT_PAUSE_HISTORY];
    size_t cycles = 0;
    for (; cycles < WEFT_PAUSE_HISTORY && first + cycles < stats.num_gc; cycles++)
        pauses[cycles] = (int64_t)stats.pause_ns[(first + cycles) % WEFT_PAUSE_HISTORY];
    return (struct result){made * ROW,
                           made,
                           {{"cycle_pause_p50_us", quantile_micros(pauses, cycles, 0.5)},
                            {"cycle_pause_p99_us", quantile_micros(pauses, cycles, 0.99)}}};
}

/* Drops 1 GiB, collects, and waits for up to 30 s until under 100 MiB is resident. */
struct result run_scavenge(double scale)
{
    size_t count = row_count(scale);
    weft_gc_clear(make_rows(count), count * sizeof(weft_ref));
    weft_gc();
    int64_t began = weft_now();
    while (resident_bytes() >= 100 << 20 && weft_now() - began < 30 * WEFT_SECOND)
        weft_sleep(100 * WEFT_MILLISECOND);
    return (struct result){count,
                           count,
                           {{"seconds", (double)(weft_now() - began) / WEFT_SECOND},
                            {"resident_mib", resident_bytes() / (1 << 20)}}};
}
