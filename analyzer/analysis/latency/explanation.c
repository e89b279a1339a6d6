#include "analyzer/analysis/latency/explanation.h"

#include <math.h>
#include <string.h>

#include "analyzer/base/compare.h"
#include "analyzer/base/units.h"

enum { FEWEST_SLOW = 3 };

bool cause_is_collector(enum cause cause)
{
    return cause == CAUSE_ASSIST || cause == CAUSE_MARKING || cause == CAUSE_PAUSE ||
           cause == CAUSE_MARK_PHASE;
}

enum cause cause_family(enum cause cause)
{
    if (cause_is_collector(cause))
        return CAUSE_ASSIST;
    return cause == CAUSE_CPU_HOG ? CAUSE_TOO_FEW_PROCS : cause;
}

static enum part part_of(enum doing doing)
{
    static const uint8_t parts[DOINGS] = {
        [DOING_UNKNOWN] = PART_UNKNOWN, [DOING_READY] = PART_SCHED,
        [DOING_ASSIST] = PART_ASSIST,   [DOING_GC_WAIT] = PART_PAUSE,
        [DOING_PAUSE] = PART_PAUSE,     [DOING_LOCK] = PART_LOCK,
        [DOING_SEND] = PART_CHANNEL,    [DOING_RECEIVE] = PART_CHANNEL,
        [DOING_JOIN] = PART_CHANNEL,    [DOING_NETWORK] = PART_NETWORK,
        [DOING_SYSCALL] = PART_SYSCALL, [DOING_SLEEP] = PART_SLEEP,
    };
    return parts[doing];
}

const struct blame *case_main_blame(const struct work_case *one, int64_t *cause_ns)
{
    const struct blame *blames = (const void *)one->blames->data, *best = NULL;
    int64_t totals[CAUSE_COUNT] = {0};
    for (guint i = 0; i < one->blames->len; i++)
        totals[blames[i].cause] += blames[i].ns;
    for (guint i = 0; i < one->blames->len; i++)
        if (!best || totals[blames[i].cause] > totals[best->cause] ||
            (blames[i].cause == best->cause && blames[i].ns > best->ns))
            best = &blames[i];
    *cause_ns = best ? totals[best->cause] : 0;
    return best;
}

static int slowest_first(const void *left, const void *right)
{
    const struct work_case *a = *(void *const *)left, *b = *(void *const *)right;
    return COMPARE(case_ns(b), case_ns(a));
}

static int earliest_first(const void *left, const void *right)
{
    const struct work_case *a = *(void *const *)left, *b = *(void *const *)right;
    return COMPARE(a->begin, b->begin);
}

/* Of `cases` ranked from the slowest, the blamed ones from rank `from` up to `to`. */
static GPtrArray *ranked(GArray *cases, guint from, guint to)
{
    g_autoptr(GPtrArray) all = g_ptr_array_new();
    for (guint i = 0; i < cases->len; i++)
        g_ptr_array_add(all, &g_array_index(cases, struct work_case, i));
    g_ptr_array_sort(all, slowest_first);
    GPtrArray *chosen = g_ptr_array_new();
    for (guint i = from; i < MIN(to, all->len); i++)
        if (((struct work_case *)all->pdata[i])->blames)
            g_ptr_array_add(chosen, all->pdata[i]);
    return chosen;
}

static unsigned count_episodes(GPtrArray *cases)
{
    unsigned episodes = 0;
    int64_t end = -1;
    g_ptr_array_sort(cases, earliest_first);
    for (guint i = 0; i < cases->len; i++) {
        const struct work_case *one = cases->pdata[i];
        episodes += one->begin > end;
        end = MAX(end, one->end);
    }
    return episodes;
}

/* Who waits where is left out unless that wait is the cause, so that one culprit is one piece of
 * evidence however many kinds of victim it has. */
static GBytes *evidence_key(const struct symbols *symbols, const struct blame *blame)
{
    const struct actor *culprit = blame_culprit(blame);
    bool by_edge = blame->cause == CAUSE_LOCK || blame->cause == CAUSE_CHANNEL;
    uint64_t key[] = {blame->cause, culprit->group, culprit->doing,
                      symbols_site_key(symbols, culprit->stack),
                      by_edge ? symbols_site_key(symbols, blame->edge.stack) : blame->last.g != 0};
    return g_bytes_new(key, sizeof key);
}

static void add_to(struct split *split, bool slow, double ns)
{
    *(slow ? &split->slow_ns : &split->typical_ns) += ns;
}

static void add_blame(struct explanation *self, GHashTable *evidence, const struct blame *blame,
                      bool slow, guint cases)
{
    g_autoptr(GBytes) key = evidence_key(self->work->trace->symbols, blame);
    struct evidence *piece = g_hash_table_lookup(evidence, key);
    if (!piece)
        g_hash_table_insert(evidence, g_bytes_ref(key), piece = g_new0(struct evidence, 1));
    if (blame->ns > piece->example.ns)
        piece->example = *blame;
    double ns = (double)blame->ns / cases;
    add_to(&piece->time, slow, ns);
    add_to(&self->parts[part_of(blame->own.doing)], slow, ns);
    add_to(&self->causes[blame->cause].time, slow, ns);
}

/* Marking takes the cores from every thread, the kernel's too. So where the slow cases are tied to
 * it, whatever they wait for inside a mark phase is put down to that phase, but for a hog. */
static void add_cases(struct explanation *self, GHashTable *evidence, GPtrArray *cases, bool slow)
{
    for (guint i = 0; i < cases->len; i++) {
        const GArray *blames = ((const struct work_case *)cases->pdata[i])->blames;
        for (guint j = 0; j < blames->len; j++) {
            struct blame blame = g_array_index(blames, struct blame, j), marked = blame;
            add_to(&self->causes[blame.cause].whole, slow, (double)blame.ns / cases->len);
            marked.cause = CAUSE_MARK_PHASE;
            bool has_culprit = cause_is_collector(blame.cause) || blame.cause == CAUSE_CPU_HOG;
            marked.ns = self->tied_to_mark && !has_culprit ? blame.mark_ns : 0;
            blame.ns -= marked.ns;
            if (marked.ns)
                add_blame(self, evidence, &marked, slow, cases->len);
            if (blame.ns)
                add_blame(self, evidence, &blame, slow, cases->len);
        }
    }
}

/* Returns the mean time that the collector itself took from the cases. */
static double add_totals(struct explanation *self, GPtrArray *cases, bool slow)
{
    double collector_ns = 0;
    for (guint i = 0; i < cases->len; i++) {
        const struct work_case *one = cases->pdata[i];
        add_to(&self->total, slow, (double)case_ns(one) / cases->len);
        add_to(&self->in_mark, slow, (double)one->mark_ns / cases->len);
        for (guint j = 0; j < one->blames->len; j++) {
            const struct blame *blame = &g_array_index(one->blames, struct blame, j);
            collector_ns += cause_is_collector(blame->cause) ? (double)blame->ns : 0;
        }
    }
    return collector_ns / cases->len;
}

/* Far more of their time lies in mark phases than chance would give, and the collector is seen to
 * take a good part of that time itself. */
static bool is_tied_to_mark(const struct explanation *self, double collector_ns)
{
    const struct trace *trace = self->work->trace;
    double share = share_of(self->in_mark.slow_ns, self->total.slow_ns);
    double by_chance =
        share_of((double)self->work->history->mark_ns, (double)(trace->end - trace->begin));
    return self->episodes >= 3 && share >= 0.25 && share >= 2 * by_chance &&
           share >= 3 * share_of(self->in_mark.typical_ns, self->total.typical_ns) &&
           collector_ns >= 0.25 * self->in_mark.slow_ns;
}

static int most_extra_first(const void *left, const void *right)
{
    double a = extra_ns(*(const struct split *)left), b = extra_ns(*(const struct split *)right);
    return COMPARE(b, a);
}

static void attach_evidence(struct explanation *self, GHashTable *evidence)
{
    GList *all = g_list_sort(g_hash_table_get_values(evidence), most_extra_first);
    for (const GList *at = all; at; at = at->next) {
        const struct evidence *piece = at->data;
        struct weighed_cause *cause = &self->causes[piece->example.cause];
        if (cause->evidence_count < MOST_EVIDENCE &&
            extra_ns(piece->time) > MAX(extra_ns(cause->time) / 20, 0))
            cause->evidence[cause->evidence_count++] = *piece;
        if (piece->time.typical_ns > cause->usual.time.typical_ns)
            cause->usual = *piece;
    }
    g_list_free(all);
}

double explanation_share(const struct explanation *self, enum cause cause)
{
    double family_ns = 0;
    for (const struct weighed_cause *at = self->causes; at < self->causes + CAUSE_COUNT; at++)
        family_ns += cause_family(at->cause) == cause_family(cause) ? extra_ns(at->time) : 0;
    return MIN(share_of(family_ns, extra_ns(self->total)), 1);
}

/* The index of the weightiest cause of the weightiest family, passing over that of `except`. The
 * causes must be in order. */
static int find_lead(const struct explanation *self, enum cause except)
{
    const struct weighed_cause *causes = self->causes;
    int lead = -1;
    for (int i = 0; i < CAUSE_COUNT; i++)
        if (cause_family(causes[i].cause) != cause_family(except) &&
            (lead < 0 || explanation_share(self, causes[i].cause) >
                             explanation_share(self, causes[lead].cause)))
            lead = i;
    /* The queue that a hog leaves behind takes a while to drain. */
    for (int i = lead + 1; i < CAUSE_COUNT && causes[lead].cause == CAUSE_TOO_FEW_PROCS; i++)
        if (causes[i].cause == CAUSE_CPU_HOG &&
            extra_ns(causes[i].time) > extra_ns(causes[lead].time) / 2)
            lead = i;
    return lead;
}

static void rank_causes(struct explanation *self)
{
    for (int i = 0; i < CAUSE_COUNT; i++)
        self->causes[i].cause = i;
    qsort(self->causes, CAUSE_COUNT, sizeof *self->causes, most_extra_first);
    int lead = find_lead(self, CAUSE_COUNT);
    struct weighed_cause first = self->causes[lead];
    memmove(self->causes + 1, self->causes, lead * sizeof first);
    self->causes[0] = first;
}

/* Whether the Ps are short as a rule. After a hiccup of the host, any program queues for them. */
static bool is_short_of_procs(const struct explanation *self)
{
    const struct trace *trace = self->work->trace;
    double capacity_ns = (double)(trace->end - trace->begin) * trace->procs;
    return (double)self->work->history->running_ns >= 0.6 * capacity_ns ||
           self->parts[PART_SCHED].typical_ns >= self->total.typical_ns / 2;
}

/* The slowest 1% of any program with a collector meet it now and then. */
static bool marks_often(const struct explanation *self)
{
    const struct trace *trace = self->work->trace;
    return self->work->history->mark_ns >= (trace->end - trace->begin) / 5;
}

/* The least extra time that is worth a finding. A thread that the kernel has set aside looks the
 * same in a trace as one that computes or oversleeps, so those causes need the most. */
static double least_telling_ns(const struct explanation *self, enum cause cause)
{
    double easily_faked_ns = MAX(20 * MILLISECOND, 8 * self->noise_ns);
    switch (cause) {
    case CAUSE_ASSIST:
    case CAUSE_MARKING:
    case CAUSE_MARK_PHASE:
        return MAX((marks_often(self) ? 2 : 8) * MILLISECOND, 2 * self->noise_ns);
    case CAUSE_RUNNING:
    case CAUSE_SLEEP:
        return MAX(easily_faked_ns, 9 * self->total.typical_ns);
    case CAUSE_HOST:
    case CAUSE_UNKNOWN:
        return INFINITY;
    default:
        if (cause == CAUSE_TOO_FEW_PROCS && !is_short_of_procs(self))
            return easily_faked_ns;
        return MAX(3 * MILLISECOND, 3 * self->noise_ns);
    }
}

static bool is_telling(const struct explanation *self, enum cause cause)
{
    return explanation_share(self, cause) * extra_ns(self->total) >= least_telling_ns(self, cause);
}

/* One cause must stand out, or else two must, and leave little over. A queue for the Ps is no rival
 * to the collector, whose work causes one. */
static enum judgement judge(struct explanation *self)
{
    enum cause lead = self->causes[0].cause;
    const struct weighed_cause *rival = &self->causes[find_lead(self, lead)];
    double share = explanation_share(self, lead),
           rival_share = explanation_share(self, rival->cause);
    bool stands_out = share >= 1.5 * rival_share ||
                      (cause_is_collector(lead) && rival->cause == CAUSE_TOO_FEW_PROCS);
    if (self->total.slow_ns < 1.5 * self->total.typical_ns)
        return JUDGED_EVEN;
    if (share < 0.35 || lead == CAUSE_UNKNOWN || (!stands_out && share + rival_share < 0.8))
        return JUDGED_MIXED;
    if (!is_telling(self, lead))
        return stands_out ? JUDGED_NOISE : JUDGED_MIXED;
    if (!stands_out && is_telling(self, rival->cause))
        self->second = rival;
    return JUDGED_CLEAR;
}

/* The same for a typical case, which the host's jitter hardly touches. Running, sleeping and
 * waiting a little for an answer are what requests are made of. */
static double least_steady_ns(const struct weighed_cause *cause)
{
    switch (cause->cause) {
    case CAUSE_RUNNING:
    case CAUSE_SLEEP:
    case CAUSE_HOST:
    case CAUSE_UNKNOWN:
        return INFINITY;
    case CAUSE_NETWORK:
    case CAUSE_SYSCALL:
        return 8 * MILLISECOND;
    case CAUSE_CHANNEL:
        return cause->usual.example.edge.doing == DOING_SEND ? MILLISECOND : 8 * MILLISECOND;
    case CAUSE_LOCK:
        return 100 * MICROSECOND;
    case CAUSE_TOO_FEW_PROCS:
        return 3 * MILLISECOND;
    default:
        return MILLISECOND;
    }
}

const struct weighed_cause *explanation_usual(const struct explanation *self)
{
    const struct weighed_cause *most = self->causes;
    for (const struct weighed_cause *at = most; at < self->causes + CAUSE_COUNT; at++)
        if (at->time.typical_ns > most->time.typical_ns)
            most = at;
    return most;
}

static const struct weighed_cause *find_steady(const struct explanation *self)
{
    const struct weighed_cause *most = explanation_usual(self);
    double family_ns = 0;
    for (const struct weighed_cause *at = self->causes; at < self->causes + CAUSE_COUNT; at++)
        family_ns += cause_family(at->cause) == cause_family(most->cause) ? at->time.typical_ns : 0;
    return family_ns >= MAX(least_steady_ns(most), 0.6 * self->total.typical_ns) ? most : NULL;
}

/* How far the most punctual site's sleeps overrun, once in a hundred. */
static int64_t oversleep_ns(const struct history *history)
{
    enum { FEWEST_SLEEPS = 100, MOST_NS = 5 * MILLISECOND };
    int64_t least_ns = INT64_MAX;
    for (const struct histogram *site = history->sleeps;
         site < history->sleeps + history->sleep_sites; site++) {
        int64_t usual_ns = histogram_quantile(site, 0.5);
        if (site->count >= FEWEST_SLEEPS &&
            histogram_quantile(site, 0.75) - usual_ns < MILLISECOND / 4)
            least_ns = MIN(least_ns, histogram_quantile(site, 0.99) - usual_ns);
    }
    return least_ns == INT64_MAX ? 0 : MIN(least_ns, MOST_NS);
}

static double host_noise_ns(const struct history *history)
{
    int64_t stall_ns = history->stalls.count < 5 ? 0 : histogram_quantile(&history->stalls, 0.95);
    return (double)MAX(stall_ns, oversleep_ns(history));
}

static void compare(struct explanation *self, GPtrArray *slow, GPtrArray *typical)
{
    g_autoptr(GHashTable) evidence =
        g_hash_table_new_full(g_bytes_hash, g_bytes_equal, (GDestroyNotify)g_bytes_unref, g_free);
    self->slow_cases = slow->len;
    self->typical_cases = typical->len;
    self->episodes = count_episodes(slow);
    add_totals(self, typical, false);
    self->tied_to_mark = is_tied_to_mark(self, add_totals(self, slow, true));
    add_cases(self, evidence, slow, true);
    add_cases(self, evidence, typical, false);
    attach_evidence(self, evidence);
    rank_causes(self);
    self->judgement = judge(self);
    self->steady = find_steady(self);
}

struct explanation *explanation_new(struct work *work, struct work_unit *unit)
{
    struct explanation *self = g_new0(struct explanation, 1);
    self->work = work;
    self->unit = unit;
    self->noise_ns = host_noise_ns(work->history);
    if (!unit) {
        self->worst = g_ptr_array_new();
        return self;
    }
    work_blame(work, unit, true);
    bool matching = work->request.by_trace_id;
    self->worst = ranked(matching ? unit->matched : unit->worst, 0, WORST_CASES);

    double entered = (double)unit->latency.count * unit->draw_limit / UINT32_MAX;
    guint sampled = unit->sample->len, hundredth = MAX((guint)ceil(entered / 100), FEWEST_SLOW);
    g_autoptr(GPtrArray) slow =
        matching ? ranked(unit->matched, 0, G_MAXUINT) : ranked(unit->slow, 0, hundredth);
    g_autoptr(GPtrArray) typical = ranked(unit->sample, sampled / 3, sampled - sampled / 3);
    if (unit->latency.count >= FEWEST_CASES && slow->len && typical->len)
        compare(self, slow, typical);
    return self;
}

void explanation_free(struct explanation *explanation)
{
    if (explanation)
        g_ptr_array_unref(explanation->worst);
    g_free(explanation);
}
