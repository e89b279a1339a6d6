#include "analyzer/analysis/groups.h"

#include <string.h>

#include "analyzer/base/compare.h"
#include "analyzer/base/idmap.h"

struct grouping {
    struct groups groups; /* first, so that it leads back here */
    struct subscriber subscriber;
    struct idmap goroutines, tasks, regions; /* name -> group */
};

/* A goroutine's own sums, added to its group at its end, when that is known. */
struct account {
    int64_t state_ns[G_STATES];
    int64_t waiting_ns[WHY_COUNT];
};

static void charge(void *self, const struct interval *interval)
{
    struct account *account = goroutine_data(&((struct grouping *)self)->subscriber, interval->g);
    int64_t length = interval->end - interval->begin;
    account->state_ns[interval->state] += length;
    account->waiting_ns[interval->why] += interval->state == G_WAITING ? length : 0;
}

static void settle(void *self, const struct goroutine *g)
{
    struct grouping *grouping = self;
    const struct account *account = goroutine_data(&grouping->subscriber, g);
    struct goroutine_group *group = (void *)idmap_get(&grouping->goroutines, g->group);
    if (!group) {
        group = g_new0(struct goroutine_group, 1);
        group->name = g->group;
        group->system = g->system && g->group;
        g_ptr_array_add(grouping->groups.goroutines, group);
        idmap_put(&grouping->goroutines, g->group, (uintptr_t)group);
    }
    int64_t lifetime = grouping->groups.trace->now - g->born;
    bool is_alive = g->current.state != G_GONE;
    group->count++;
    group->created += !g->preexisting;
    group->alive_at_end += is_alive;
    group->lifetime_ns += lifetime;
    if (!g->preexisting && !is_alive)
        histogram_add(&group->lifetimes, lifetime);
    for (enum g_state state = 0; state < G_STATES; state++)
        group->state_ns[state] += account->state_ns[state];
    for (enum why why = 0; why < WHY_COUNT; why++)
        group->waiting_ns[why] += account->waiting_ns[why];
}

static void count_span(void *self, const struct span *span)
{
    static const char others[] = "(others)";
    struct grouping *grouping = self;
    struct idmap *by_name = span->kind == SPAN_TASK ? &grouping->tasks : &grouping->regions;
    string_id name = span->name;
    if (by_name->count >= MAX_SPAN_NAMES && !idmap_get(by_name, name))
        name = symbols_intern_string(grouping->groups.trace->symbols, others, strlen(others));
    struct span_group *group = (void *)idmap_get(by_name, name);
    if (!group) {
        group = g_new0(struct span_group, 1);
        group->name = name;
        g_ptr_array_add(span->kind == SPAN_TASK ? grouping->groups.tasks : grouping->groups.regions,
                        group);
        idmap_put(by_name, name, (uintptr_t)group);
    }
    if (span->partial_begin || span->partial_end)
        group->partial++;
    else
        histogram_add(&group->durations, span->end - span->begin);
}

static int compare_goroutines(const void *a, const void *b)
{
    const struct goroutine_group *x = *(void *const *)a, *y = *(void *const *)b;
    int order = COMPARE(y->state_ns[G_RUNNING], x->state_ns[G_RUNNING]);
    return order ? order : COMPARE(y->count, x->count);
}

static int compare_spans(const void *a, const void *b)
{
    const struct span_group *x = *(void *const *)a, *y = *(void *const *)b;
    return COMPARE(y->durations.total, x->durations.total);
}

static void finish(void *self)
{
    struct groups *groups = self;
    g_ptr_array_sort(groups->goroutines, compare_goroutines);
    g_ptr_array_sort(groups->tasks, compare_spans);
    g_ptr_array_sort(groups->regions, compare_spans);
}

static void free_goroutine_group(void *group)
{
    histogram_clear(&((struct goroutine_group *)group)->lifetimes);
    g_free(group);
}

static void free_span_group(void *group)
{
    histogram_clear(&((struct span_group *)group)->durations);
    g_free(group);
}

struct groups *groups_new(struct trace *trace)
{
    struct grouping *grouping = g_new0(struct grouping, 1);
    grouping->groups = (struct groups){
        .trace = trace,
        .goroutines = g_ptr_array_new_with_free_func(free_goroutine_group),
        .tasks = g_ptr_array_new_with_free_func(free_span_group),
        .regions = g_ptr_array_new_with_free_func(free_span_group),
    };
    grouping->subscriber = (struct subscriber){
        .self = grouping,
        .goroutine_bytes = sizeof(struct account),
        .goroutine_end = settle,
        .states = ALL_BITS,
        .interval = charge,
        .spans = BIT(SPAN_TASK) | BIT(SPAN_REGION),
        .span_end = count_span,
        .finish = finish,
    };
    trace_subscribe(trace, &grouping->subscriber);
    return &grouping->groups;
}

void groups_free(struct groups *groups)
{
    struct grouping *grouping = (struct grouping *)groups;
    if (!grouping)
        return;
    g_ptr_array_unref(groups->goroutines);
    g_ptr_array_unref(groups->tasks);
    g_ptr_array_unref(groups->regions);
    idmap_clear(&grouping->goroutines);
    idmap_clear(&grouping->tasks);
    idmap_clear(&grouping->regions);
    g_free(grouping);
}

static json_t *goroutine_json(const struct symbols *symbols, const struct goroutine_group *group)
{
    json_t *states = json_object(), *reasons = json_object();
    for (enum g_state state = 0; state < G_STATES; state++)
        json_object_set_new(states, g_state_name(state), json_integer(group->state_ns[state]));
    for (enum why why = 0; why < WHY_COUNT; why++)
        if (group->waiting_ns[why])
            json_object_set_new(reasons, why_name(why), json_integer(group->waiting_ns[why]));
    return json_pack("{ss sb sI sI sI sI so so so}", "function", group_name(symbols, group->name),
                     "system", group->system, "count", (json_int_t)group->count, "created",
                     (json_int_t)group->created, "alive_at_end", (json_int_t)group->alive_at_end,
                     "lifetime_ns", (json_int_t)group->lifetime_ns, "state_ns", states,
                     "waiting_ns", reasons, "whole_lives_ns", histogram_json(&group->lifetimes));
}

static json_t *spans_json(const struct symbols *symbols, const GPtrArray *groups)
{
    json_t *list = json_array();
    for (guint i = 0; i < groups->len; i++) {
        const struct span_group *group = groups->pdata[i];
        json_array_append_new(list,
                              json_pack("{ss sI so}", "name", group_name(symbols, group->name),
                                        "partial", (json_int_t)group->partial, "duration_ns",
                                        histogram_json(&group->durations)));
    }
    return list;
}

json_t *groups_json(const struct groups *groups)
{
    const struct trace *trace = groups->trace;
    json_t *list = json_array();
    for (guint i = 0; i < groups->goroutines->len; i++)
        json_array_append_new(list, goroutine_json(trace->symbols, groups->goroutines->pdata[i]));
    return json_pack("{sb sI so so so}", "complete", trace->complete, "duration_ns",
                     (json_int_t)(trace->end - trace->begin), "groups", list, "tasks",
                     spans_json(trace->symbols, groups->tasks), "regions",
                     spans_json(trace->symbols, groups->regions));
}
