/* The workloads that exercise the collector. */
#include "tests/bench/workloads/workloads.h"

struct tree {
    WEFT_REF(struct tree) left, right;
};
static WEFT_TYPE(tree_type, struct tree, left, right);

static struct tree *grow(int depth)
{
    if (depth == 0)
        return WEFT_NEW(tree_type);
    struct tree *left = grow(depth - 1), *right = grow(depth - 1), *tree = WEFT_NEW(tree_type);
    WEFT_STORE(tree->left, left);
    WEFT_STORE(tree->right, right);
    return tree;
}

static uint64_t count(const struct tree *tree)
{
    return tree->left.ptr ? 1 + count(tree->left.ptr) + count(tree->right.ptr) : 1;
}

/* The most pause time in one of the last 256 cycles. */
static struct figure worst_cycle(void)
{
    weft_mem_stats stats;
    weft_read_mem_stats(&stats);
    uint64_t worst = 0;
    for (size_t i = 0; i < WEFT_PAUSE_HISTORY; i++)
        worst = stats.pause_ns[i] > worst ? stats.pause_ns[i] : worst;
    return (struct figure){"cycle_pause_max_us", (double)worst / 1e3};
}

static uint64_t build_and_drop(size_t i, void *scale)
{
    int depth = 4 + 4 * (int)i;
    uint64_t sum = 0;
    for (size_t left = scaled((size_t)1 << (23 - depth), *(double *)scale); left > 0; left--)
        sum += count(grow(depth));
    return sum;
}

/* 4 goroutines build and drop trees of depth 4, 8, 12 and 16 beside a live one of depth 20. */
struct result run_trees(double scale)
{
    struct tree *live = grow(20);
    uint64_t nodes = fork_join(4, build_and_drop, &scale);
    nodes += count(live);
    return (struct result){nodes, nodes, {worst_cycle()}};
}

enum { SLOTS = 500000, WORKERS = 32, LOCKS = 256, REPLACED = 20 };
static const int64_t PERIOD = 2 * WEFT_MILLISECOND;

struct entry {
    uint64_t key;
    WEFT_REF(char) value;
    size_t length, capacity;
    WEFT_REF(struct tree) tags;
};
static WEFT_TYPE(entry_type, struct entry, value, tags);

struct service {
    WEFT_REF(struct entry) * table;
    weft_mutex *locks;
    int64_t *latencies, begin;
    size_t each;
};

static struct entry *new_entry(uint64_t key)
{
    struct entry *entry = WEFT_NEW(entry_type);
    entry->key = key;
    entry->length = entry->capacity = 32 + key % 480;
    WEFT_STORE(entry->value, weft_new_bytes(entry->length));
    WEFT_STORE(entry->tags, grow(2));
    return entry;
}

static uint64_t serve(size_t worker, void *shared)
{
    struct service *service = shared;
    uint64_t x = worker + 1, sum = 0;
    for (size_t k = 0; k < service->each; k++) {
        int64_t due = service->begin + (int64_t)k * PERIOD + (int64_t)worker * PERIOD / WORKERS;
        weft_sleep(due - weft_now());
        for (int i = 0; i < REPLACED; i++) {
            x = next_random(x);
            size_t slot = x % SLOTS;
            struct entry *fresh = new_entry(x);
            weft_mutex_lock(&service->locks[slot % LOCKS]);
            struct entry *old = service->table[slot].ptr;
            WEFT_STORE(service->table[slot], fresh);
            weft_mutex_unlock(&service->locks[slot % LOCKS]);
            sum += fresh->length + count(old->tags.ptr);
        }
        service->latencies[worker * service->each + k] = weft_now() - due;
    }
    return sum;
}

/* An open-loop service over 500,000 live entries. 32 workers each start a request every 2 ms; a
 * request replaces 20 entries, and its latency counts from when it was due. */
struct result run_cache(double scale)
{
    struct service service = {
        .table = weft_new_array(&weft_ref_type, SLOTS),
        .locks = weft_new_bytes(LOCKS * sizeof(weft_mutex)),
        .each = scaled(2500, scale),
    };
    for (size_t i = 0; i < SLOTS; i++)
        WEFT_STORE(service.table[i], new_entry(i));
    size_t requests = WORKERS * service.each;
    service.latencies = weft_new_bytes(requests * sizeof(int64_t));
    service.begin = weft_now();
    uint64_t check = fork_join(WORKERS, serve, &service);
    return (struct result){requests,
                           check,
                           {worst_cycle(),
                            {"p99_us", quantile_micros(service.latencies, requests, 0.99)},
                            {"p999_us", quantile_micros(service.latencies, requests, 0.999)}}};
}
