#include "analyzer/report/diff.h"

#include <math.h>

#include "analyzer/base/text.h"
#include "analyzer/report/wording.h"

/* A count for each request is mostly far below 1, so it is shown for each thousand. */
static char *amount_text(const struct diff *diff, const struct change *change, double value)
{
    if (change->quantity != QUANTITY_COUNT || !change->scaled)
        return g_strdup(QUANTITY(change->quantity, value));
    return g_strdup_printf(diff->per_unit ? "%.2f/1000" : "%.2f",
                           diff->per_unit ? value * 1000 : value);
}

static char *shift_text(const double *values)
{
    double ratio = share_of(values[AFTER], values[BEFORE]);
    if (values[BEFORE] == 0)
        return g_strdup(values[AFTER] == 0 ? "0%" : "new");
    return ratio >= 3 ? g_strdup_printf("x%.*f", ratio < 10, ratio)
                      : g_strdup_printf("%+.0f%%", (ratio - 1) * 100);
}

static char *verdict_of(const struct diff *diff)
{
    enum { MOST_NAMED = 3 };
    if (!diff->enough)
        return g_strdup("Not enough to tell: a recording is too short to compare.");
    GString *out = g_string_new(NULL);
    for (guint i = 0, named = 0; i < diff->changes->len && named < MOST_NAMED; i++) {
        const struct change *change = &g_array_index(diff->changes, struct change, i);
        if (!change_is_real(change) || change->part_of)
            continue;
        g_autofree char *before = amount_text(diff, change, change->mean[BEFORE]);
        g_autofree char *after = amount_text(diff, change, change->mean[AFTER]);
        g_autofree char *shift = shift_text(change->mean);
        g_string_append_printf(out, "%s%s %s from %s to %s%s (%s).", named++ ? " " : "",
                               change->title, change_rose(change) ? "rose" : "fell", before, after,
                               !change->scaled  ? ""
                               : diff->per_unit ? " for each unit of work"
                                                : " each second",
                               shift);
    }
    if (!out->len)
        g_string_assign(
            out, diff->sides[BEFORE]->len + diff->sides[AFTER]->len == 2
                     ? "No change is large enough to tell from noise with one recording a side."
                     : "No change stands out from noise.");
    return g_string_free(out, false);
}

static const char *caveat_of(const struct diff *diff)
{
    guint before = diff->sides[BEFORE]->len, after = diff->sides[AFTER]->len;
    if (before + after == 2)
        return "With one recording a side, noise cannot be measured. \"Likely\" marks a change "
               "larger than identical runs usually show; \"cannot tell\" marks one that they "
               "could show, as a busy host can stretch times tenfold. Give three or more a side: "
               "weft diff A1 A2 A3 -- B1 B2 B3.";
    return MIN(before, after) < 3 ? "With fewer than three recordings a side, only a large change "
                                    "can be told from noise."
                                  : NULL;
}

static const char *judgement_of(const struct change *change)
{
    static const char *const words[][2] = {{"better", "worse"},
                                           {"likely better", "likely worse"},
                                           {"cannot tell", "cannot tell"},
                                           {"noise", "noise"},
                                           {"negligible", "negligible"}};
    return words[change->certainty][change_rose(change)];
}

static json_t *side_json(const struct change *change, int side)
{
    return json_pack("{sf sf sf}", "mean", change->mean[side], "min", change->least[side], "max",
                     change->most[side]);
}

static json_t *change_json(const struct change *change, const struct symbols *symbols)
{
    static const char *const units[] = {
        [QUANTITY_COUNT] = "count", [QUANTITY_TIME] = "ns", [QUANTITY_BYTES] = "bytes"};
    json_t *sites = json_array();
    for (guint i = 0; i < change->sites->len; i++) {
        const struct site_change *site = &g_array_index(change->sites, struct site_change, i);
        json_array_append_new(sites, json_pack("{ss sf sf so}", "function",
                                               symbols_string(symbols, site->function), "before_ns",
                                               site->ns[BEFORE], "after_ns", site->ns[AFTER],
                                               "stack", stack_json(symbols, site->stack)));
    }
    return json_pack("{ss ss ss? ss ss sb so so so}", "name", change->name, "title", change->title,
                     "part_of", change->part_of, "judgement", judgement_of(change), "in",
                     units[change->quantity], "scaled", change->scaled, "before",
                     side_json(change, BEFORE), "after", side_json(change, AFTER), "sites", sites);
}

static bool all_complete(const struct diff *diff)
{
    bool complete = true;
    for (int side = 0; side < SIDES; side++)
        for (guint i = 0; i < diff->sides[side]->len; i++)
            complete &= json_is_true(json_object_get(
                ((struct recording *)diff->sides[side]->pdata[i])->figures, "complete"));
    return complete;
}

json_t *diff_json(const struct diff *diff, const struct symbols *symbols)
{
    json_t *changes = json_array();
    for (guint i = 0; i < diff->changes->len; i++)
        json_array_append_new(
            changes, change_json(&g_array_index(diff->changes, struct change, i), symbols));
    return json_pack("{so ss? sb s[ii] ss? ss so}", "verdict", json_taking(verdict_of(diff)),
                     "caveat", caveat_of(diff), "complete", all_complete(diff), "recordings",
                     diff->sides[BEFORE]->len, diff->sides[AFTER]->len, "unit", diff->unit,
                     "scaled_by", diff->per_unit ? "unit" : "second", "changes", changes);
}

static char *side_text(const struct diff *diff, const struct change *change, int side)
{
    char *mean = amount_text(diff, change, change->mean[side]);
    if (diff->sides[side]->len == 1)
        return mean;
    double reach = (change->most[side] - change->least[side]) / 2;
    char *text = g_strdup_printf("%s +-%3.0f%%", mean, 100 * share_of(reach, change->mean[side]));
    g_free(mean);
    return text;
}

static void print_figures(struct page *page, const struct diff *diff)
{
    g_autofree char *heading = diff->per_unit
                                   ? g_strdup_printf("Totals (*) are for each %s", diff->unit)
                                   : g_strdup("Totals (*) are for each second");
    page_heading(page, heading);
    page_row(page, "figure\tbefore\tafter\tchange\tjudgement");
    for (guint i = 0; i < diff->changes->len; i++) {
        const struct change *change = &g_array_index(diff->changes, struct change, i);
        g_autofree char *before = side_text(diff, change, BEFORE);
        g_autofree char *after = side_text(diff, change, AFTER);
        g_autofree char *shift = shift_text(change->mean);
        if (change->mean[BEFORE] || change->mean[AFTER])
            page_row(page, "%s%s%s\t%s\t%s\t%s\t%s", change->part_of ? "  " : "", change->title,
                     change->scaled ? " *" : "", before, after, shift, judgement_of(change));
    }
    page_table(page, "lrrrl");
}

static void print_sites(struct page *page, const struct change *change,
                        const struct symbols *symbols)
{
    g_autofree char *heading =
        g_strdup_printf("%c%s, by site", g_ascii_toupper(*change->title), change->title + 1);
    page_heading(page, heading);
    for (guint i = 0; i < change->sites->len; i++) {
        const struct site_change *site = &g_array_index(change->sites, struct site_change, i);
        g_autofree char *where = symbols_describe_site(symbols, site->stack);
        g_autofree char *safe = text_safe(word_function(where));
        page_row(page, "%s\t->\t%s\t%s", DURATION(site->ns[BEFORE]), DURATION(site->ns[AFTER]),
                 safe);
    }
    page_table(page, "rlrl");
}

void diff_print(struct page *page, const struct diff *diff, const struct symbols *symbols)
{
    g_autofree char *verdict = verdict_of(diff);
    g_autofree char *headline = g_strdup_printf("Recordings: %u before, %u after",
                                                diff->sides[BEFORE]->len, diff->sides[AFTER]->len);
    page_headline(page, headline);
    page_paragraph(page, verdict);
    print_figures(page, diff);
    for (guint i = 0; i < diff->changes->len; i++) {
        const struct change *change = &g_array_index(diff->changes, struct change, i);
        if (change_is_real(change) && change->sites->len)
            print_sites(page, change, symbols);
    }
    if (caveat_of(diff))
        page_paragraph(page, caveat_of(diff));
}
