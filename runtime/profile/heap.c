/* The heap profile: a sample of allocations, each watched until it dies.
 *
 * An object counts as in use only once a collection has found it alive. Counting it from its birth
 * would fill the profile with garbage that is yet to be swept. So a birth or a death is kept
 * pending, under the number of the cycle that settles it; at most two such cycles are ever open. */
#include "runtime/base/settings.h"
#include "runtime/debug/sanitizer.h"
#include "runtime/gc/alloc.h"
#include "runtime/gc/cycle.h"
#include "runtime/gc/sweep.h"
#include "runtime/profile/sources.h"

#include <limits.h>
#include <weft/profile.h>

enum { DEFAULT_RATE = 512 << 10, WATCHES_PER_MAP = 2048 };

/* The values of a bucket here, all in samples. A pending one is a cycle over a 32-bit change. */
enum { SAMPLED, SETTLED, PENDING /* two of them, by the cycle's lowest bit */ };

struct watch {
    struct gc_watch link;
    struct bucket *bucket;
};

static struct {
    _Atomic int rate;
    _Atomic bool rate_chosen;
    uint32_t gap_rates[MAX_PROCS]; /* the rate by which each P's gap was drawn */
    struct tally tally;

    struct lock lock; /* guards what follows, and the settled and pending values */
    struct gc_watch *unused;
} heap = {.rate = DEFAULT_RATE};

static uint32_t pending_cycle(int64_t pending)
{
    return (uint64_t)pending >> 32;
}

static void change_in_use(struct bucket *bucket, uint32_t cycle, int change)
{
    _Atomic int64_t *slot = &bucket->values[PENDING + cycle % 2];
    int64_t pending = load_relaxed(slot);
    if (pending_cycle(pending) == cycle)
        change += (int32_t)pending;
    else
        add_owned(&bucket->values[SETTLED], (int32_t)pending);
    store_relaxed(slot, (int64_t)((uint64_t)cycle << 32 | (uint32_t)change));
}

static void put_unused(struct gc_watch *link)
{
    link->next = heap.unused;
    heap.unused = link;
}

static struct watch *take_unused(void)
{
    struct watch *fresh = heap.unused ? NULL : os_map(WATCHES_PER_MAP * sizeof *fresh);
    if (fresh) /* a span's list of watches leads through these to cleanups, which are malloc'ed */
        sanitizer_keep(fresh, fresh + WATCHES_PER_MAP);
    for (size_t i = 0; fresh && i < WATCHES_PER_MAP; i++)
        put_unused(&fresh[i].link);
    struct gc_watch *link = heap.unused;
    if (!link)
        return NULL;
    heap.unused = link->next;
    return CONTAINER_OF(link, struct watch, link);
}

static void count_death(struct m *m, struct gc_watch *link)
{
    (void)m;
    lock_acquire(&heap.lock);
    change_in_use(CONTAINER_OF(link, struct watch, link)->bucket, sweep_generation(), -1);
    put_unused(link);
    lock_release(&heap.lock);
}

static void count_birth(struct m *m, void *object, size_t bytes, const weft_type *type, bool boxed)
{
    struct callers callers;
    callers_here(&callers, m->g);
    struct origin origin = {type->name, bytes, heap.gap_rates[m->p->id], boxed};
    struct bucket *bucket = tally_find(&heap.tally, &callers, origin);
    if (!bucket)
        return;
    lock_acquire(&heap.lock);
    add_owned(&bucket->values[SAMPLED], 1);
    struct watch *watch = take_unused();
    if (watch)
        change_in_use(bucket, cycle_count() + 1, 1);
    lock_release(&heap.lock);
    if (watch) {
        *watch = (struct watch){{.died = count_death}, bucket};
        gc_watch(&watch->link, object);
    }
}

static uint64_t next_gap(struct m *m)
{
    int rate = load_relaxed(&heap.rate);
    heap.gap_rates[m->p->id] = rate = rate ? rate : DEFAULT_RATE; /* just now turned off */
    return rate == 1 ? 1 : (uint64_t)random_gap(m, rate) + 1;
}

int weft_set_mem_profile_rate(int bytes)
{
    static const struct alloc_sampler sampler = {next_gap, count_birth};
    if (bytes < 0)
        return heap.rate;
    heap.rate_chosen = true;
    int before = atomic_exchange(&heap.rate, bytes);
    gc_set_sampler(bytes ? &sampler : NULL);
    return before;
}

void heap_init(void)
{
    long rate = settings_debug_or("memprofilerate", DEFAULT_RATE);
    if (!heap.rate_chosen)
        weft_set_mem_profile_rate(rate < 0 ? 0 : rate < INT_MAX ? (int)rate : INT_MAX);
}

/* Before the first cycle nothing is known to be garbage, and everything counts. */
static int64_t samples_in_use(const struct bucket *bucket, uint32_t last_swept)
{
    lock_acquire(&heap.lock);
    int64_t count = bucket->values[SETTLED];
    for (int i = PENDING; i < PENDING + 2; i++)
        if (!last_swept || pending_cycle(bucket->values[i]) <= last_swept)
            count += (int32_t)bucket->values[i];
    lock_release(&heap.lock);
    return count;
}

/* How many allocations one sample stands for: the inverse of its chance of being taken. */
static double weight_of(struct origin origin)
{
    return origin.rate > 1 ? -1 / expm1(-(double)origin.bytes / origin.rate) : 1;
}

void heap_add(struct tally *sum, int sign)
{
    uint32_t marked = sweep_generation(), last_swept = marked - (marked && !sweep_is_drained());
    for (struct bucket *from = NULL; (from = tally_next(&heap.tally, from));) {
        struct origin origin = from->origin;
        double weight = sign * weight_of(origin), bytes = (double)origin.bytes;
        double in_use = weight * (double)samples_in_use(from, last_swept);
        double allocated = weight * (double)from->values[SAMPLED];
        origin.rate = 0;
        struct bucket *to = tally_find_stack(sum, from->flags, from->pcs, from->depth, origin);
        to->values[ALLOC_OBJECTS] += llround(allocated);
        to->values[ALLOC_SPACE] += llround(allocated * bytes);
        to->values[INUSE_OBJECTS] += llround(in_use);
        to->values[INUSE_SPACE] += llround(in_use * bytes);
    }
}
