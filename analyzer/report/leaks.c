#include "analyzer/report/leaks.h"

#include "analyzer/base/text.h"
#include "analyzer/base/units.h"
#include "analyzer/report/wording.h"

const char *pile_advice(const struct pile *pile)
{
    if (!pile->is_leak)
        return "Speed up what they wait for, or limit how many are started at once.";
    switch (pile->why) {
    case WHY_CHAN_SEND:
        return "Their receiver has gone. Give the channel room for the value, or select on "
               "cancellation too.";
    case WHY_NETWORK:
        return "Close the connection when its user is done, or set a deadline on it.";
    case WHY_SYNC:
        return "Look for a path that returns without unlocking, or without calling Done.";
    default:
        return "Find what should end them: a context to cancel, or a channel or stream to close.";
    }
}

char *pile_sentence(const struct symbols *symbols, const struct pile *pile)
{
    g_autofree char *created = word_at(symbols, pile->creation_stack);
    g_autofree char *waits = word_at(symbols, pile->wait_stack);
    g_autofree char *state = pile->wait_stack && pile->why
                                 ? g_strdup_printf("wait (%s)%s", why_name(pile->why), waits)
                                 : g_strdup_printf("are still running%s", waits);
    return g_strdup_printf("%s %s goroutines have piled up, %.1f more each second, and %s. They "
                           "are created%s and %s.",
                           COUNT(pile->count), word_group(symbols, pile->group), pile->per_second,
                           pile->is_leak ? "never finish" : "finish more slowly than they arrive",
                           *created ? created : " by the runtime", state);
}

static json_t *pile_json(const struct symbols *symbols, const struct pile *pile)
{
    return json_pack("{ss sI sI sI sf sI sI ss? so so so so so ss}", "group",
                     group_name(symbols, pile->group), "count", (json_int_t)pile->count, "older",
                     (json_int_t)pile->older, "finished", (json_int_t)pile->finished, "per_second",
                     pile->per_second, "first_born_ns", (json_int_t)pile->first_born,
                     "last_born_ns", (json_int_t)pile->last_born, "wait_reason",
                     pile->wait_stack ? why_name(pile->why) : NULL, "created_at",
                     json_taking(symbols_describe_site(symbols, pile->creation_stack)), "waits_at",
                     json_taking(symbols_describe_site(symbols, pile->wait_stack)),
                     "creation_stack", stack_json(symbols, pile->creation_stack), "wait_stack",
                     stack_json(symbols, pile->wait_stack), "text",
                     json_taking(pile_sentence(symbols, pile)), "advice", pile_advice(pile));
}

static char *leaks_verdict(const struct leaks *leaks, size_t sites, uint64_t leaked, double rate)
{
    g_autofree char *change = g_strdup_printf(
        "The count went from %s to %s in %s, and %s %s started.", COUNT(leaks->alive_at_start),
        COUNT(leaks->alive_at_end), DURATION(leaks->trace->end - leaks->trace->begin),
        COUNT(leaks->created), leaks->created == 1 ? "was" : "were");
    if (sites)
        return g_strdup_printf("%s goroutines leaked at %zu site%s, %.1f more each second. %s",
                               COUNT(leaked), sites, sites == 1 ? "" : "s", rate, change);
    if (leaks->piles->len)
        return g_strconcat("No leak, but goroutines arrive faster than they finish. ", change,
                           NULL);
    return g_strconcat(leaks->conclusive ? "No leak: no group of goroutines keeps growing. "
                                         : "Not enough to tell: record for longer, under load. ",
                       change, NULL);
}

json_t *leaks_json(const struct leaks *leaks)
{
    json_t *found = json_array(), *backlogs = json_array();
    uint64_t leaked = 0;
    double rate = 0;
    for (guint i = 0; i < leaks->piles->len; i++) {
        const struct pile *pile = &g_array_index(leaks->piles, struct pile, i);
        json_array_append_new(pile->is_leak ? found : backlogs,
                              pile_json(leaks->trace->symbols, pile));
        leaked += pile->is_leak ? pile->count : 0;
        rate += pile->is_leak ? pile->per_second : 0;
    }
    return json_pack("{so sb sb sI sI sI so so}", "verdict",
                     json_taking(leaks_verdict(leaks, json_array_size(found), leaked, rate)),
                     "enough", leaks->conclusive, "complete", leaks->trace->complete,
                     "alive_at_start", (json_int_t)leaks->alive_at_start, "alive_at_end",
                     (json_int_t)leaks->alive_at_end, "leaked", (json_int_t)leaked, "leaks", found,
                     "backlogs", backlogs);
}

static void print_stack(struct page *page, const char *label, const json_t *stack)
{
    enum { MOST_FRAMES = 6 };
    for (size_t i = 0; i < MIN(json_array_size(stack), MOST_FRAMES); i++) {
        const json_t *frame = json_array_get(stack, i);
        g_autofree char *file = g_path_get_basename(text_in(frame, "file"));
        g_autofree char *line =
            g_strdup_printf("%s (%s:%.0f)", word_function(text_in(frame, "function")), file,
                            number_in(frame, "line"));
        g_autofree char *safe = text_safe(line);
        page_row(page, "%s\t%s", i ? "" : label, safe);
    }
}

static void print_piles(struct page *page, const char *what, const json_t *piles)
{
    for (size_t i = 0; i < json_array_size(piles); i++) {
        const json_t *pile = json_array_get(piles, i);
        g_autofree char *heading = g_strdup_printf("%s: %s", what, text_in(pile, "group"));
        page_heading(page, heading);
        page_row(page, "How many\t%s since %s, %.1f more each second",
                 COUNT(number_in(pile, "count")), MOMENT(number_in(pile, "first_born_ns")),
                 number_in(pile, "per_second"));
        if (number_in(pile, "older"))
            page_row(page, "\t%s more wait there from before the recording",
                     COUNT(number_in(pile, "older")));
        page_row(page, "Finished\t%s from the same go statement",
                 COUNT(number_in(pile, "finished")));
        page_row(page, "State\t%s",
                 *text_in(pile, "wait_reason") ? text_in(pile, "wait_reason") : "running");
        print_stack(page, "Waits at", json_object_get(pile, "wait_stack"));
        print_stack(page, "Created at", json_object_get(pile, "creation_stack"));
        page_table(page, "ll");
        page_paragraph(page, text_in(pile, "advice"));
    }
}

void leaks_print(struct page *page, const char *input_name, const json_t *leaks)
{
    g_autofree char *headline = g_strconcat("Goroutines in ", input_name, NULL);
    page_headline(page, headline);
    page_paragraph(page, text_in(leaks, "verdict"));
    print_piles(page, "Leak", json_object_get(leaks, "leaks"));
    print_piles(page, "Backlog", json_object_get(leaks, "backlogs"));
}
