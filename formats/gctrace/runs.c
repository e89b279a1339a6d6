/* Two things tell runs apart. One is the source that a line's prefix names. The other is
 * continuity, which is all there is across a restart, or where processes share a terminal: within
 * a run the cycle number and the clock both rise, and each goal follows from the live heap before.
 *
 * A prefix may also be noise: a request id, or a line that the program left unfinished. A real
 * source speaks more than once, so cycles are held back long enough to see whether theirs does. */
#include "formats/gctrace/runs.h"

#include <glib.h>
#include <math.h>
#include <wchar.h>

enum {
    HELD_BACK = 2048,
    OPEN_RUNS = 2048,     /* the least recently heard is forgotten first */
    RUNS_PER_SOURCE = 32, /* processes behind one prefix at one time */
    REMEMBERED = 1 << 16, /* lines, to know an overlap by */
    FORCED_REACH = 16,
    SOURCE_BUCKETS = 2 * OPEN_RUNS,
    OTHER_SOURCE_DOUBT = 2, /* added for a source that only begins like the run's */
};

struct held {
    uint64_t digest;
    unsigned source_hash;
    struct gctrace_cycle cycle;
    struct source source;
};

struct moment {
    uint32_t number;
    int64_t ns;
};

struct run {
    uint32_t id;
    GList in_all, in_bucket;
    unsigned source_hash;
    struct source source;
    bool source_is_real, newest_first;
    struct moment first, before_last, last;
    uint32_t procs;
    uint64_t live_bytes; /* after `last` */
    double growth;       /* the goal of `last` over the live heap before it, or 0 */
    uint64_t heard_at;   /* in cycles of the whole log */
};

struct runs {
    gctrace_sink *sink;
    void *context;
    struct gctrace_totals totals;
    uint64_t added, delivered;

    /* Of struct run, the most recently heard first: all open ones, and those of a source's hash. */
    GQueue open, buckets[SOURCE_BUCKETS];

    struct held held[HELD_BACK];
    wchar_t held_hashes[2 * HELD_BACK]; /* twice over, so that wmemchr can search any stretch */
    struct {
        uint64_t digest;
        uint32_t run;
    } seen[REMEMBERED];
};

enum fit { FIT_NONE, FIT_NEXT, FIT_AFTER_GAP, FIT_IN_GAP, FIT_PREVIOUS };

struct runs *runs_new(gctrace_sink *sink, void *context)
{
    struct runs *runs = g_new0(struct runs, 1);
    runs->sink = sink;
    runs->context = context;
    return runs;
}

static bool precedes(struct moment a, struct moment b)
{
    return a.number < b.number && a.ns <= b.ns;
}

static enum fit fit_of(const struct run *run, struct moment now)
{
    if (run->newest_first)
        return precedes(now, run->first) ? FIT_PREVIOUS : FIT_NONE;
    if (precedes(run->last, now))
        return now.number == run->last.number + 1 ? FIT_NEXT : FIT_AFTER_GAP;
    if (precedes(run->before_last, now) && precedes(now, run->last))
        return FIT_IN_GAP;
    bool alone = run->first.number == run->last.number;
    return alone && precedes(now, run->first) && now.number + 1 == run->first.number ? FIT_PREVIOUS
                                                                                     : FIT_NONE;
}

static double growth_to(const struct run *run, const struct gctrace_cycle *cycle)
{
    const double rounding = 1 << 20;
    return ((double)cycle->goal_bytes + rounding) / ((double)run->live_bytes + rounding);
}

/* How unlikely it is that `cycle` continues `run`: 0 for a perfect match, 1 for a gap. */
static double doubt(const struct runs *runs, const struct run *run, enum fit fit,
                    const struct gctrace_cycle *cycle)
{
    double silence = MIN((double)(runs->delivered - run->heard_at - 1) / 64, 0.5);
    double sum = silence + (cycle->procs != run->procs);
    if (fit != FIT_NEXT)
        return sum + 1;
    double usual = run->growth > 0 ? run->growth : 2;
    return sum + MIN(2 * fabs(growth_to(run, cycle) / usual - 1), 1.05);
}

static bool same_source(const struct source *a, const struct source *b)
{
    return a->length == b->length && source_leads(a, b);
}

static bool speaks_again(const struct runs *runs, const struct held *held)
{
    return wmemchr(&runs->held_hashes[(runs->delivered + 1) % HELD_BACK],
                   (wchar_t)held->source_hash, runs->added - runs->delivered - 1);
}

static GQueue *bucket_of(struct runs *runs, unsigned source_hash)
{
    return &runs->buckets[source_hash % SOURCE_BUCKETS];
}

static void list_run(struct runs *runs, struct run *run)
{
    g_queue_push_head_link(&runs->open, &run->in_all);
    g_queue_push_head_link(bucket_of(runs, run->source_hash), &run->in_bucket);
}

static struct run *unlist_run(struct runs *runs, struct run *run)
{
    g_queue_unlink(&runs->open, &run->in_all);
    g_queue_unlink(bucket_of(runs, run->source_hash), &run->in_bucket);
    return run;
}

struct candidates {
    struct run *best;
    double doubt;
    struct run *stranger; /* of another source, but the cycle would fit it exactly */
    unsigned namesakes;
};

static struct candidates search(struct runs *runs, const GQueue *among, const struct held *held)
{
    const double beyond_doubt = 0.1;
    struct moment now = {held->cycle.number, held->cycle.start_ns};
    struct candidates found = {.doubt = INFINITY};
    for (GList *link = among->head, *next; link && found.doubt > beyond_doubt; link = next) {
        next = link->next;
        struct run *run = link->data;
        bool same =
            run->source_hash == held->source_hash && same_source(&run->source, &held->source);
        if (same && ++found.namesakes > RUNS_PER_SOURCE) {
            g_free(unlist_run(runs, run));
            continue;
        }
        enum fit fit = fit_of(run, now);
        if (fit == FIT_NONE)
            continue;
        if (source_leads(&run->source, &held->source) ||
            source_leads(&held->source, &run->source)) {
            double cost = doubt(runs, run, fit, &held->cycle) + (same ? 0 : OTHER_SOURCE_DOUBT);
            if (cost < found.doubt)
                found.doubt = cost, found.best = run;
        } else if (!found.stranger && (fit == FIT_NEXT || now.number + 1 == run->first.number)) {
            found.stranger = run;
        }
    }
    return found;
}

/* The run that `held` most likely continues, or NULL. Sets `*real` unless its source is noise. */
static struct run *find_run(struct runs *runs, const struct held *held, bool *real)
{
    struct candidates found = search(runs, bucket_of(runs, held->source_hash), held);
    if (found.doubt >= OTHER_SOURCE_DOUBT)
        found = search(runs, &runs->open, held);
    *real = found.namesakes || speaks_again(runs, held);
    if (found.best || !found.stranger)
        return found.best;
    return *real && found.stranger->source_is_real ? NULL : found.stranger;
}

static void extend(struct run *run, const struct gctrace_cycle *cycle)
{
    struct moment now = {cycle->number, cycle->start_ns};
    enum fit fit = fit_of(run, now);
    if (fit == FIT_PREVIOUS) {
        run->newest_first = true;
        run->first = now;
    } else if (fit == FIT_IN_GAP) {
        run->before_last = now;
    } else {
        run->growth = fit == FIT_NEXT ? growth_to(run, cycle) : 0;
        run->before_last = run->last;
        run->last = now;
        run->live_bytes = cycle->live_bytes;
        run->procs = cycle->procs;
    }
}

static struct run *open_run(struct runs *runs, const struct held *held)
{
    struct moment now = {held->cycle.number, held->cycle.start_ns};
    struct run *run = g_new(struct run, 1);
    *run = (struct run){.id = (uint32_t)runs->totals.runs++,
                        .in_all = {.data = run},
                        .in_bucket = {.data = run},
                        .source_hash = held->source_hash,
                        .source = held->source,
                        .first = now,
                        .before_last = now,
                        .last = now};
    if (runs->open.length == OPEN_RUNS)
        g_free(unlist_run(runs, runs->open.tail->data));
    return run;
}

static uint64_t digest_of(const struct held *held)
{
    const struct gctrace_cycle *cycle = &held->cycle;
    const uint64_t parts[] = {held->source_hash,    cycle->number,       cycle->start_ns,
                              cycle->mark_ns,       cycle->pause_cpu_ns, cycle->background_cpu_ns,
                              cycle->assist_cpu_ns, cycle->live_bytes};
    uint64_t digest = 0;
    for (size_t i = 0; i < G_N_ELEMENTS(parts); i++)
        digest = ((digest ^ digest >> 29) + parts[i]) * 0x9e3779b97f4a7c15;
    return digest;
}

static size_t slot_of(const struct held *held)
{
    return held->digest / (UINT64_MAX / REMEMBERED + 1);
}

/* True if the source's current run already has this very line. A copy of the whole run, from its
 * first line on, counts as another run. */
static bool is_repeat(struct runs *runs, const struct held *held, uint32_t run_id)
{
    for (const GList *link = bucket_of(runs, held->source_hash)->head; link; link = link->next) {
        const struct run *run = link->data;
        if (same_source(&run->source, &held->source)) {
            return run->id == run_id && (held->cycle.number != run->first.number ||
                                         run->first.number == run->last.number);
        }
    }
    return false;
}

static void deliver(struct runs *runs, struct held *held)
{
    size_t slot = slot_of(held);
    if (runs->seen[slot].digest == held->digest && is_repeat(runs, held, runs->seen[slot].run)) {
        runs->totals.repeated_lines++;
        return;
    }
    bool real;
    struct run *run = find_run(runs, held, &real);
    run = run ? unlist_run(runs, run) : open_run(runs, held);
    extend(run, &held->cycle);
    if (real && (!run->source_is_real || held->source.length < run->source.length)) {
        run->source = held->source;
        run->source_hash = held->source_hash;
        run->source_is_real = true;
    }
    list_run(runs, run);
    run->heard_at = runs->delivered;
    runs->seen[slot].digest = held->digest;
    runs->seen[slot].run = held->cycle.run = run->id;
    runs->totals.cycles++;
    runs->sink(runs->context, &held->cycle, run->source_is_real ? run->source.words : "");
}

static void deliver_oldest(struct runs *runs)
{
    deliver(runs, &runs->held[runs->delivered % HELD_BACK]);
    runs->delivered++;
    __builtin_prefetch(&runs->seen[slot_of(&runs->held[runs->delivered % HELD_BACK])]);
    __builtin_prefetch(&runs->held[(runs->delivered + 1) % HELD_BACK]);
}

void runs_add(struct runs *runs, const struct gctrace_cycle *cycle, const struct source *source)
{
    if (runs->added - runs->delivered == HELD_BACK)
        deliver_oldest(runs);
    size_t index = runs->added++ % HELD_BACK;
    struct held *held = &runs->held[index];
    held->cycle = *cycle;
    held->source.length = source->length;
    memcpy(held->source.words, source->words, source->length + 1);
    held->source_hash = g_str_hash(source->words);
    held->digest = digest_of(held);
    runs->held_hashes[index] = runs->held_hashes[index + HELD_BACK] = (wchar_t)held->source_hash;
}

void runs_mark_forced(struct runs *runs, const struct source *source)
{
    for (uint64_t back = 1; back <= MIN(runs->added, FORCED_REACH); back++) {
        struct held *held = &runs->held[(runs->added - back) % HELD_BACK];
        if (source_leads(source, &held->source)) {
            held->cycle.forced = true;
            return;
        }
    }
}

struct gctrace_totals runs_end(struct runs *runs)
{
    while (runs->delivered < runs->added)
        deliver_oldest(runs);
    struct gctrace_totals totals = runs->totals;
    while (runs->open.head)
        g_free(unlist_run(runs, runs->open.head->data));
    g_free(runs);
    return totals;
}
