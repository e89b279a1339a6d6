#include "analyzer/analysis/latency/cases.h"

#include "analyzer/base/compare.h"

enum { SLOW_CASES = 600, SAMPLED_CASES = 400 };

static void clear_case(void *data)
{
    struct work_case *one = data;
    if (one->blames)
        g_array_unref(g_steal_pointer(&one->blames));
}

static GArray *new_cases(void)
{
    GArray *cases = g_array_new(false, false, sizeof(struct work_case));
    g_array_set_clear_func(cases, clear_case);
    return cases;
}

struct work_unit *unit_new(enum unit_type type, const char *name)
{
    struct work_unit *unit = g_new(struct work_unit, 1);
    *unit = (struct work_unit){type,
                               name,
                               .worst = new_cases(),
                               .slow = new_cases(),
                               .sample = new_cases(),
                               .matched = new_cases(),
                               .draw_limit = UINT32_MAX};
    return unit;
}

void unit_free(void *data)
{
    struct work_unit *unit = data;
    histogram_clear(&unit->latency);
    g_array_unref(unit->worst);
    g_array_unref(unit->slow);
    g_array_unref(unit->sample);
    g_array_unref(unit->matched);
    g_free(unit);
}

void unit_forget(struct work_unit *unit)
{
    histogram_clear(&unit->latency);
    g_array_set_size(unit->worst, 0);
    g_array_set_size(unit->slow, 0);
    g_array_set_size(unit->sample, 0);
}

static struct work_case *case_at(GArray *cases, guint index)
{
    return &g_array_index(cases, struct work_case, index);
}

static int fastest_first(const void *a, const void *b)
{
    return COMPARE(case_ns(a), case_ns(b));
}

/* Once `cases` is full, it is a heap with the fastest at its root. */
static void keep_slowest(GArray *cases, guint room, const struct work_case *one)
{
    if (cases->len < room) {
        g_array_append_vals(cases, one, 1);
        if (cases->len == room)
            g_array_sort(cases, fastest_first);
        return;
    }
    if (case_ns(one) <= case_ns(case_at(cases, 0)))
        return;
    clear_case(case_at(cases, 0));
    guint hole = 0;
    for (guint child; (child = 2 * hole + 1) < room; hole = child) {
        if (child + 1 < room && case_ns(case_at(cases, child + 1)) < case_ns(case_at(cases, child)))
            child++;
        if (case_ns(case_at(cases, child)) >= case_ns(one))
            break;
        *case_at(cases, hole) = *case_at(cases, child);
    }
    *case_at(cases, hole) = *one;
}

/* Cases that began and ended together were held up by the same thing. One with a trace id is
 * listed all the same, for someone to look up. */
static bool is_twin(const struct work_case *a, const struct work_case *b)
{
    int64_t slack = MAX(case_ns(a), case_ns(b)) / 5;
    return !a->has_trace_id && llabs(a->begin - b->begin) < slack && llabs(a->end - b->end) < slack;
}

/* `worst` is in order, the fastest first. */
static void keep_worst(GArray *worst, const struct work_case *one)
{
    if (worst->len == WORST_CASES && case_ns(one) <= case_ns(case_at(worst, 0)))
        return;
    for (guint i = worst->len; i > 0; i--) {
        if (!is_twin(one, case_at(worst, i - 1)))
            continue;
        if (case_ns(one) <= case_ns(case_at(worst, i - 1)))
            return;
        g_array_remove_index(worst, i - 1);
    }
    if (worst->len == WORST_CASES)
        g_array_remove_index(worst, 0);
    guint index = worst->len;
    while (index > 0 && case_ns(case_at(worst, index - 1)) > case_ns(one))
        index--;
    g_array_insert_vals(worst, index, one, 1);
}

/* Halves the share of cases that may enter `slow`, so that it still has room for their 1%. */
static void thin_out(struct work_unit *unit)
{
    unit->draw_limit /= 2;
    for (guint i = unit->slow->len; i > 0; i--)
        if (case_at(unit->slow, i - 1)->draw > unit->draw_limit)
            g_array_remove_index(unit->slow, i - 1);
}

void unit_add(struct work_unit *unit, const struct work_case *one)
{
    histogram_add(&unit->latency, case_ns(one));
    uint64_t count = unit->latency.count;
    keep_worst(unit->worst, one);
    if ((count * unit->draw_limit >> 32) > SLOW_CASES * 50)
        thin_out(unit);
    if (one->draw <= unit->draw_limit)
        keep_slowest(unit->slow, SLOW_CASES, one);

    uint64_t slot = (uint32_t)(one->draw * 0x9e3779b1) * count >> 32;
    if (count <= SAMPLED_CASES) {
        g_array_append_vals(unit->sample, one, 1);
    } else if (slot < SAMPLED_CASES) {
        clear_case(case_at(unit->sample, slot));
        *case_at(unit->sample, slot) = *one;
    }
}

/* Blames those of `cases` whose length is within `range`. Once blaming has cost a fair share of the
 * whole pass, it takes only one in `few`, which leaves a smaller sample but a fair one. */
static void blame_some(struct work *work, GArray *cases, struct period range, unsigned few)
{
    enum { FREE_STEPS = 400000, SHARE = 64 };
    for (guint i = 0; i < cases->len; i++) {
        struct work_case *one = case_at(cases, i);
        bool thrifty = work->blame_steps > FREE_STEPS + work->trace->events / SHARE;
        if (one->blames || case_ns(one) < range.begin || case_ns(one) > range.end)
            continue;
        if ((!thrifty || one->draw / 256 % few == 0) && history_step(work->history, one->last))
            work->blame_steps += blame_case(work->history, one);
    }
}

void work_blame(struct work *work, struct work_unit *unit, bool chosen)
{
    const struct histogram *latency = &unit->latency;
    struct period any = {0, INT64_MAX}, slow = any, usual = any;
    if (latency->count > SAMPLED_CASES) {
        slow.begin = histogram_quantile(latency, 0.95) * 0.99;
        usual.end = histogram_quantile(latency, 0.85) * 1.01 + 1;
    }
    unsigned restraint = chosen ? 1 : 16;
    blame_some(work, unit->matched, any, 1);
    blame_some(work, unit->worst, any, restraint);
    blame_some(work, unit->slow, slow, restraint * CLAMP(latency->count / 2000, 1, 8));
    blame_some(work, unit->sample, usual, restraint * CLAMP(latency->count / 2000, 1, 3));
}
