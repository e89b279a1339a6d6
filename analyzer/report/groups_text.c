#include "analyzer/report/groups_text.h"

#include "analyzer/base/text.h"
#include "analyzer/base/units.h"

/* Reasons that are less of the waiting than this are left to the JSON. */
#define LEAST_SHARE 0.005

static void print_reasons(const struct goroutine_group *group, FILE *out)
{
    bool shown[WHY_COUNT] = {0};
    for (int count = 0;; count++) {
        int most = -1;
        for (int why = 0; why < WHY_COUNT; why++)
            if (!shown[why] && (most < 0 || group->waiting_ns[why] > group->waiting_ns[most]))
                most = why;
        double share = most < 0 ? 0 : share_of(group->waiting_ns[most], group->state_ns[G_WAITING]);
        if (share < LEAST_SHARE)
            break;
        shown[most] = true;
        fprintf(out, "%s %s %s", count ? "," : "  waiting:", why_name(most), PERCENT(share));
    }
}

static void print_goroutines(const struct symbols *symbols, const struct goroutine_group *group,
                             FILE *out)
{
    g_autofree char *name = text_safe(group_name(symbols, group->name));
    fprintf(out, "%9s %7s %9s %9s %9s %9s %9s  %s%s%s\n", COUNT(group->count),
            COUNT(group->alive_at_end), DURATION(group->state_ns[G_RUNNING]),
            DURATION(group->state_ns[G_RUNNABLE]), DURATION(group->state_ns[G_SYSCALL]),
            DURATION(group->state_ns[G_WAITING]), DURATION(group->lifetime_ns),
            text_style(out, STYLE_BOLD), name, text_style(out, STYLE_PLAIN));
    if (!group->state_ns[G_WAITING] && !group->lifetimes.count)
        return;
    fprintf(out, "%17s%s", "", text_style(out, STYLE_DIM));
    if (group->lifetimes.count)
        fprintf(out, "  lives: p50 %s, p99 %s",
                DURATION(histogram_quantile(&group->lifetimes, 0.5)),
                DURATION(histogram_quantile(&group->lifetimes, 0.99)));
    print_reasons(group, out);
    fprintf(out, "%s\n", text_style(out, STYLE_PLAIN));
}

static void print_omitted(size_t count, FILE *out)
{
    if (count)
        fprintf(out, "... and %s more; --top 0 shows all\n", COUNT(count));
}

static void print_spans(const struct symbols *symbols, const GPtrArray *groups, const char *title,
                        unsigned top, FILE *out)
{
    if (groups->len == 0)
        return;
    fprintf(out, "\n%9s %7s %9s %9s %9s %9s %9s  %s\n", "Count", "Partial", "p50", "p90", "p99",
            "Max", "Total", title);
    for (guint i = 0; i < MIN(groups->len, top); i++) {
        const struct span_group *group = groups->pdata[i];
        const struct histogram *durations = &group->durations;
        g_autofree char *name = text_safe(group_name(symbols, group->name));
        fprintf(out, "%9s %7s", COUNT(durations->count), COUNT(group->partial));
        static const double quantiles[] = {0.5, 0.9, 0.99, 1};
        for (size_t q = 0; q < G_N_ELEMENTS(quantiles); q++)
            fprintf(out, " %9s",
                    durations->count ? DURATION(histogram_quantile(durations, quantiles[q])) : "-");
        fprintf(out, " %9s  %s\n", DURATION(durations->total), name);
    }
    print_omitted(groups->len - MIN(groups->len, top), out);
}

/* A pile of parked goroutines never runs, and is the very thing that people look for. */
static bool is_among_most_alive(const GPtrArray *groups, const struct goroutine_group *group,
                                unsigned places)
{
    if (group->alive_at_end < 2)
        return false;
    for (guint i = 0; i < groups->len && places > 0; i++) {
        const struct goroutine_group *other = groups->pdata[i];
        places -= other->alive_at_end > group->alive_at_end;
    }
    return places > 0;
}

void groups_print(const struct groups *groups, unsigned top, FILE *out)
{
    const struct symbols *symbols = groups->trace->symbols;
    size_t omitted = 0;
    fprintf(out, "%9s %7s %9s %9s %9s %9s %9s  %s\n", "Count", "Alive", "Running", "Runnable",
            "Syscall", "Waiting", "Lifetime", "Start function");
    for (guint i = 0; i < groups->goroutines->len; i++) {
        const struct goroutine_group *group = groups->goroutines->pdata[i];
        if (i < top || is_among_most_alive(groups->goroutines, group, top / 4))
            print_goroutines(symbols, group, out);
        else
            omitted++;
    }
    print_omitted(omitted, out);
    print_spans(symbols, groups->tasks, "Task", top, out);
    print_spans(symbols, groups->regions, "Region", top, out);
}
