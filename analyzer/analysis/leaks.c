/* A leak shows in the ages of the goroutines alive at the end: they were born all through the
 * recording, and the old ones have outlived any of their kind that finished. A pool or a warm-up
 * leaves only early births, a burst only a few moments, and a steady flow only late ones. */
#include "analyzer/analysis/leaks.h"

#include <string.h>

#include "analyzer/base/compare.h"
#include "analyzer/base/histogram.h"
#include "analyzer/base/idmap.h"
#include "analyzer/base/units.h"

enum {
    SHORTEST_RECORDING_NS = 200 * MILLISECOND,
    FEWEST_LEAKED = 8,
    FEWEST_BACKLOGGED = 50,
    TENTHS = 10,
    SLICES = 64,
};

/* All that one go statement started. */
struct origin {
    int64_t alive, last_created;
    struct histogram lifetimes; /* of those that finished */

    /* The fewest alive in each slice of time, up to `slices`. */
    int64_t floors[SLICES], slice_ns;
    int slices;
};

struct survivor {
    struct origin *origin; /* null if it is older than the recording */
    uint64_t site;         /* where it waits */
    int64_t born;
    string_id group;
    stack_id creation_stack, wait_stack;
    enum why why;
};

struct search {
    struct leaks leaks; /* first, for leaks_free */
    struct subscriber subscriber;
    struct idmap by_stack, by_site; /* to struct origin */
    struct idmap elders_ended;      /* by 1 + group: those older than the recording that finished */
    GArray *survivors;
};

static struct origin *origin_of(struct search *search, const struct goroutine *g)
{
    uint64_t key = (uint64_t)g->group << 32 | g->creation_stack;
    uint64_t origin = idmap_get(&search->by_stack, key);
    if (!origin) {
        uint64_t site =
            symbols_site_key(search->leaks.trace->symbols, g->creation_stack) * 31 + g->group;
        if (!idmap_get(&search->by_site, site)) {
            struct origin *fresh = g_new0(struct origin, 1);
            fresh->slice_ns = MILLISECOND;
            idmap_put(&search->by_site, site, (uintptr_t)fresh);
        }
        origin = idmap_get(&search->by_site, site);
        idmap_put(&search->by_stack, key, origin);
    }
    return (struct origin *)(uintptr_t)origin;
}

static void change_count(struct origin *origin, int64_t time, int change)
{
    while (time >= origin->slices * origin->slice_ns) {
        if (origin->slices == SLICES) {
            for (int i = 0; i < SLICES / 2; i++)
                origin->floors[i] = MIN(origin->floors[2 * i], origin->floors[2 * i + 1]);
            origin->slices /= 2;
            origin->slice_ns *= 2;
        }
        origin->floors[origin->slices++] = origin->alive;
    }
    origin->alive += change;
    origin->floors[origin->slices - 1] = MIN(origin->floors[origin->slices - 1], origin->alive);
}

static void on_begin(void *self, const struct goroutine *g)
{
    struct search *search = self;
    search->leaks.alive_at_start += g->preexisting;
    if (g->preexisting)
        return;
    struct origin *origin = origin_of(search, g);
    *(struct origin **)goroutine_data(&search->subscriber, g) = origin;
    search->leaks.created++;
    origin->last_created = g->born;
    change_count(origin, g->born - search->leaks.trace->begin, 1);
}

static void on_end(void *self, const struct goroutine *g)
{
    struct search *search = self;
    const struct trace *trace = search->leaks.trace;
    struct origin *origin = *(struct origin **)goroutine_data(&search->subscriber, g);
    if (g->current.state != G_GONE) {
        stack_id stack =
            g->current.state == G_WAITING || g->current.state == G_SYSCALL ? g->current.stack : 0;
        struct survivor survivor = {origin,
                                    symbols_site_key(trace->symbols, stack),
                                    g->born,
                                    g->group,
                                    g->creation_stack,
                                    stack,
                                    g->current.why};
        search->leaks.alive_at_end++;
        if (!g->system)
            g_array_append_val(search->survivors, survivor);
    } else if (origin) {
        histogram_add(&origin->lifetimes, trace->now - g->born);
        change_count(origin, trace->now - trace->begin, -1);
    } else {
        idmap_put(&search->elders_ended, 1 + g->group,
                  1 + idmap_get(&search->elders_ended, 1 + g->group));
    }
}

static int by_place_then_age(const void *left, const void *right)
{
    const struct survivor *a = left, *b = right;
    if (a->group != b->group)
        return COMPARE(a->group, b->group);
    if (a->site != b->site)
        return COMPARE(a->site, b->site);
    return a->origin != b->origin ? COMPARE((uintptr_t)a->origin, (uintptr_t)b->origin)
                                  : COMPARE(a->born, b->born);
}

static uint64_t count_longer(const struct histogram *histogram, int64_t ns)
{
    uint64_t count = 0;
    for (size_t i = histogram_bucket(ns); i <= histogram_bucket(histogram->max); i++)
        count += histogram_count_in(histogram, i);
    return count;
}

/* Whether births go on: to the end of the recording, or for as long as their kind was at work. */
static bool keeps_coming(const struct trace *trace, const struct survivor *run, size_t count)
{
    int64_t duration = trace->end - trace->begin, last = run[count - 1].born;
    int64_t span = last - run->born;
    unsigned tenths = 0;
    size_t late = 0;
    for (size_t i = 0; i < count && span > 0; i++) {
        tenths |= BIT((int)((double)(run[i].born - run->born) * TENTHS / ((double)span + 1)));
        late += run[i].born > run->born + span / 2;
    }
    bool to_the_end = trace->end - last <= duration / 4;
    bool among_finishers =
        run->origin->lifetimes.count >= count / 4 && run->origin->last_created - last <= span / 4;
    return span >= duration / 4 && __builtin_popcount(tenths) >= 4 &&
           late >= MAX(count / 8, FEWEST_LEAKED / 2) && (to_the_end || among_finishers);
}

/* Whether the older half have outlived nearly all of their kind that did finish. */
static bool never_finishes(const struct trace *trace, const struct survivor *run, size_t count)
{
    return count_longer(&run->origin->lifetimes, trace->end - run[count / 2].born) <= count / 8;
}

/* The floor of their number rises in each quarter of the recording, and by much. */
static bool is_backlog(const struct trace *trace, struct origin *origin)
{
    enum { QUARTERS = 4 };
    change_count(origin, trace->end - trace->begin, 0);
    int64_t floors[QUARTERS] = {INT64_MAX, INT64_MAX, INT64_MAX, INT64_MAX};
    for (int i = 0; i < origin->slices; i++) {
        int64_t *floor = &floors[i * QUARTERS / origin->slices];
        *floor = MIN(*floor, origin->floors[i]);
    }
    int64_t step = origin->alive / 10;
    return floors[1] > floors[0] + step && floors[2] > floors[1] + step &&
           floors[3] > floors[2] + step && origin->alive > floors[3] + step;
}

/* In a queue the oldest leave first: those that finish have waited long, or are older than the
 * recording. And one that has not yet had a P is not stuck. */
static bool is_queue(const struct trace *trace, const struct survivor *run, uint64_t elders)
{
    const struct histogram *lifetimes = &run->origin->lifetimes;
    int64_t oldest = trace->end - run->born;
    if (run->why == WHY_CREATED)
        return true;
    if (!lifetimes->count)
        return elders >= FEWEST_LEAKED;
    return lifetimes->max > oldest / 2 && histogram_quantile(lifetimes, 0.5) > oldest / 8;
}

static void judge_run(struct search *search, const struct survivor *run, size_t count, size_t older)
{
    const struct trace *trace = search->leaks.trace;
    uint64_t finished = run->origin->lifetimes.count;
    uint64_t elders = idmap_get(&search->elders_ended, 1 + run->group);
    bool leak = count >= FEWEST_LEAKED && keeps_coming(trace, run, count) &&
                never_finishes(trace, run, count) && !is_queue(trace, run, elders);
    bool backlog = !leak && count >= FEWEST_BACKLOGGED + 2 * elders && finished + elders > 0 &&
                   (int64_t)count * 2 > run->origin->alive && is_backlog(trace, run->origin);
    if (!leak && !backlog)
        return;
    int64_t span = backlog ? trace->end - trace->begin : run[count - 1].born - run->born;
    struct pile pile = {.is_leak = !backlog,
                        .group = run->group,
                        .creation_stack = run->creation_stack,
                        .wait_stack = run->wait_stack,
                        .why = run->why,
                        .count = count,
                        .older = older,
                        .finished = finished,
                        .per_second = share_of((double)(count - 1) * SECOND, (double)span),
                        .first_born = run->born,
                        .last_born = run[count - 1].born};
    g_array_append_val(search->leaks.piles, pile);
}

static int largest_first(const void *left, const void *right)
{
    const struct pile *a = left, *b = right;
    return a->count != b->count ? COMPARE(b->count, a->count)
                                : COMPARE(a->first_born, b->first_born);
}

static void on_finish(void *self)
{
    struct search *search = self;
    struct leaks *leaks = &search->leaks;
    leaks->long_enough = leaks->trace->end - leaks->trace->begin >= SHORTEST_RECORDING_NS;
    leaks->conclusive = leaks->long_enough && leaks->created >= 2 * FEWEST_LEAKED;
    g_array_sort(search->survivors, by_place_then_age);
    const struct survivor *all = (const void *)search->survivors->data, *elders = NULL;
    size_t older = 0, total = leaks->long_enough ? search->survivors->len : 0;
    for (size_t from = 0, to = 0; from < total; from = to) {
        const struct survivor *run = &all[from];
        while (to < total && all[to].group == run->group && all[to].site == run->site &&
               all[to].origin == run->origin)
            to++;
        if (!run->origin) {
            elders = run;
            older = to - from;
        } else {
            bool same_place = elders && elders->group == run->group && elders->site == run->site;
            judge_run(search, run, to - from, same_place ? older : 0);
        }
    }
    g_array_sort(leaks->piles, largest_first);
}

struct leaks *leaks_new(struct trace *trace)
{
    struct search *search = g_new0(struct search, 1);
    search->leaks = (struct leaks){trace, .piles = g_array_new(false, false, sizeof(struct pile))};
    search->survivors = g_array_new(false, false, sizeof(struct survivor));
    search->subscriber = (struct subscriber){.self = search,
                                             .goroutine_bytes = sizeof(struct origin *),
                                             .goroutine_begin = on_begin,
                                             .goroutine_end = on_end,
                                             .finish = on_finish,
                                             .skips_ahead = true};
    trace_subscribe(trace, &search->subscriber);
    return &search->leaks;
}

void leaks_free(struct leaks *leaks)
{
    struct search *search = (struct search *)leaks;
    for (size_t i = 0; i < search->by_site.capacity; i++) {
        struct origin *origin = (struct origin *)(uintptr_t)search->by_site.entries[i].value;
        if (origin)
            histogram_clear(&origin->lifetimes);
        g_free(origin);
    }
    idmap_clear(&search->by_stack);
    idmap_clear(&search->by_site);
    idmap_clear(&search->elders_ended);
    g_array_unref(search->survivors);
    g_array_unref(leaks->piles);
    g_free(search);
}
