#include <math.h>
#include <string.h>

#include "analyzer/base/text.h"
#include "analyzer/base/units.h"
#include "analyzer/report/explain.h"
#include "analyzer/report/wording.h"

enum { SHOWN_CASES = 5, SHOWN_PAUSES = 3 };

static void print_split(struct page *page, const char *title, const json_t *row, double extra_ns)
{
    page_row(page, "%s\t%s\t%s\t%s\t%s", title, DURATION(number_in(row, "slow_ns")),
             DURATION(number_in(row, "typical_ns")), DURATION(number_in(row, "extra_ns")),
             PERCENT(share_of(number_in(row, "extra_ns"), extra_ns)));
}

static void print_parts(struct page *page, const json_t *answer)
{
    const json_t *unit = json_object_get(answer, "unit"), *parts = json_object_get(answer, "parts");
    g_autofree char *heading = g_strdup_printf(
        "Where the time goes in %s %s",
        COUNT(number_in(json_object_get(unit, "latency_ns"), "count")), text_in(unit, "text"));
    page_heading(page, heading);
    page_row(page, "mean of\t%s slow\t%s typical\textra\tshare",
             COUNT(number_in(answer, "slow_cases")), COUNT(number_in(answer, "typical_cases")));
    for (size_t i = 0; i < json_array_size(parts); i++) {
        const json_t *part = json_array_get(parts, i);
        if (number_in(part, "slow_ns") || number_in(part, "typical_ns"))
            print_split(page, text_in(part, "title"), part, number_in(answer, "extra_ns"));
    }
    print_split(page, "total", answer, number_in(answer, "extra_ns"));
    page_row(page, "inside a mark phase\t%s\t%s", PERCENT(number_in(answer, "slow_mark_share")),
             PERCENT(number_in(answer, "typical_mark_share")));
    page_table(page, "lrrrr");
}

static void print_causes(struct page *page, const json_t *answer)
{
    const json_t *causes = json_object_get(answer, "causes");
    double total_ns = number_in(answer, "extra_ns"), rest_ns = total_ns;
    page_heading(page, "What the extra time was waiting on, following wakeups");
    for (size_t i = 0; i < json_array_size(causes); i++) {
        const json_t *cause = json_array_get(causes, i),
                     *pieces = json_object_get(cause, "evidence");
        double ns = number_in(cause, "extra_ns");
        if (ns < total_ns / 25)
            continue;
        rest_ns -= ns;
        fprintf(page->out, "  %s: %s, %s\n", text_in(cause, "title"), DURATION(ns),
                PERCENT(share_of(ns, total_ns)));
        for (size_t j = 0; j < json_array_size(pieces); j++) {
            const json_t *piece = json_array_get(pieces, j);
            if (j == 0 || number_in(piece, "extra_ns") >= total_ns / 25)
                page_item(page, DURATION(number_in(piece, "extra_ns")), text_in(piece, "text"));
        }
    }
    if (fabs(rest_ns) >= total_ns / 1000)
        fprintf(page->out, "  all else: %s, %s\n", DURATION(rest_ns),
                PERCENT(share_of(rest_ns, total_ns)));
}

static void print_stretches(struct page *page, const char *heading, const json_t *list, size_t most)
{
    if (json_array_size(list))
        page_heading(page, heading);
    for (size_t i = 0; i < MIN(json_array_size(list), most); i++) {
        const json_t *one = json_array_get(list, i);
        g_autofree char *reason = text_safe(text_in(one, "reason"));
        fprintf(page->out, "  %-8s %s  %s", DURATION(number_in(one, "duration_ns")),
                text_in(one, "window"), reason);
        if (json_object_get(one, "goroutine"))
            fprintf(page->out, "goroutine %.0f", number_in(one, "goroutine"));
        if (number_in(one, "mark_share") >= 0.01)
            fprintf(page->out, ", %s in a mark phase", PERCENT(number_in(one, "mark_share")));
        if (*text_in(one, "trace_id"))
            fprintf(page->out, "\n           trace id %s, span id %s", text_in(one, "trace_id"),
                    text_in(one, "span_id"));
        fputc('\n', page->out);
        page_item(page, number_in(one, "cause_ns") ? DURATION(number_in(one, "cause_ns")) : NULL,
                  text_in(one, "text"));
    }
}

static void print_other_units(struct page *page, const json_t *units)
{
    if (!json_array_size(units))
        return;
    page_heading(page, "Other units of work");
    page_row(page, "count\tp50\tp99\t--unit");
    for (size_t i = 0; i < json_array_size(units); i++) {
        const json_t *unit = json_array_get(units, i), *times = json_object_get(unit, "latency_ns");
        g_autofree char *word = text_shell_word(text_in(unit, "option")), *safe = text_safe(word);
        page_row(page, "%s\t%s\t%s\t%s", COUNT(number_in(times, "count")),
                 DURATION(number_in(times, "p50")), DURATION(number_in(times, "p99")), safe);
    }
    page_table(page, "rrrl");
}

static void print_other_findings(struct page *page, const json_t *answer)
{
    json_auto_t *others = json_array();
    const json_t *findings = json_object_get(answer, "findings");
    for (size_t i = 0; i < json_array_size(findings); i++)
        if (strcmp(text_in(json_array_get(findings, i), "text"), text_in(answer, "verdict")) != 0)
            json_array_append(others, json_array_get(findings, i));
    if (json_array_size(others))
        page_heading(page, "Also found");
    findings_print(page, others, SIZE_MAX);
}

void explain_print(struct page *page, const char *input_name, const json_t *answer)
{
    g_autofree char *headline = g_strconcat("Latency in ", input_name, NULL);
    page_headline(page, headline);
    page_paragraph(page, text_in(answer, "verdict"));
    print_other_findings(page, answer);
    if (number_in(answer, "slow_cases"))
        print_parts(page, answer);
    if (number_in(answer, "extra_ns") > 0)
        print_causes(page, answer);
    print_stretches(page, "The longest pauses", json_object_get(answer, "long_pauses"),
                    SHOWN_PAUSES);
    print_stretches(page, "The worst cases", json_object_get(answer, "worst"), SHOWN_CASES);
    print_other_units(page, json_object_get(answer, "other_units"));

    const json_t *advice = json_object_get(answer, "advice");
    if (json_array_size(advice))
        page_heading(page, "What to try");
    for (size_t i = 0; i < json_array_size(advice); i++)
        page_item(page, NULL, json_string_value(json_array_get(advice, i)));
}
