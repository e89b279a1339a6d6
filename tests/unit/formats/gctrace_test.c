#include "formats/gctrace/gctrace.h"
#include "formats/pacer.h"
#include "tests/support/test.h"

#include <glib.h>

#define MIB(n) ((uint64_t)(n) << 20)

/* The pieces in which Go writes a record, with '|' between them. */
static const char pieces_format[] =
    "gc |%d| @|%d.250|s |3|%%|: |0.12|+|34|+|0.056| ms clock, |0.48|+|1.5|/|33|/|0|+|0.22| ms cpu, "
    "|%d|->|%d|->|%d| MB, |%d| MB goal, |1| MB stacks, |2| MB globals, |4| P";

struct log {
    struct gctrace_totals totals;
    struct gctrace_cycle cycles[64];
    char sources[64][64];
    size_t count;
};

static void collect(void *context, const struct gctrace_cycle *cycle, const char *source)
{
    struct log *log = context;
    ck_assert_uint_lt(log->count, G_N_ELEMENTS(log->cycles));
    g_strlcpy(log->sources[log->count], source, sizeof log->sources[0]);
    log->cycles[log->count++] = *cycle;
}

/* Frees `text`. Feeds it in pieces of an awkward size. */
static struct log read_log(GString *text)
{
    struct log log = {0};
    struct gctrace_reader *reader = gctrace_begin(collect, &log);
    for (size_t at = 0; at < text->len; at += 211)
        gctrace_feed(reader, text->str + at, MIN(211, text->len - at));
    log.totals = gctrace_end(reader);
    g_string_free(text, TRUE);
    return log;
}

static GString *pieces_of(int number, int live)
{
    GString *text = g_string_new(NULL);
    g_string_printf(text, pieces_format, number, number, 2 * live - 9, 2 * live - 1, live,
                    2 * live);
    return text;
}

static void add_cycle(GString *log, const char *before, int number, int live, const char *after)
{
    GString *text = pieces_of(number, live);
    g_string_replace(text, "|", "", 0);
    g_string_append_printf(log, "%s%s%s", before, text->str, after);
    g_string_free(text, TRUE);
}

static void expect_cycle(const struct gctrace_cycle *cycle, int number, int live)
{
    ck_assert_uint_eq(cycle->number, number);
    ck_assert_int_eq(cycle->start_ns, number * INT64_C(1000000000) + 250000000);
    ck_assert_int_eq(cycle->first_pause_ns, 120000);
    ck_assert_int_eq(cycle->mark_ns, 34000000);
    ck_assert_int_eq(cycle->last_pause_ns, 56000);
    ck_assert_int_eq(cycle->pause_cpu_ns, 700000);
    ck_assert_int_eq(cycle->assist_cpu_ns, 1500000);
    ck_assert_int_eq(cycle->background_cpu_ns, 33000000);
    ck_assert_int_eq(cycle->idle_cpu_ns, 0);
    ck_assert_uint_eq(cycle->start_bytes, MIB(2 * live - 9));
    ck_assert_uint_eq(cycle->end_bytes, MIB(2 * live - 1));
    ck_assert_uint_eq(cycle->live_bytes, MIB(live));
    ck_assert_uint_eq(cycle->goal_bytes, MIB(2 * live));
    ck_assert_uint_eq(cycle->root_bytes, MIB(3));
    ck_assert_uint_eq(cycle->procs, 4);
}

static void expect_totals(const struct log *log, int runs, int cycles, int damaged)
{
    ck_assert_uint_eq(log->totals.runs, runs);
    ck_assert_uint_eq(log->totals.cycles, cycles);
    ck_assert_uint_eq(log->totals.damaged_lines, damaged);
}

/* Each is a printf format whose argument changes from line to line. */
static const char *const wrappers[][2] = {
    {"", "\n"},
    {"", "\r\n"},
    {"", "\r"},
    {"%d:", "\n"},
    {"> ", "  \n"},
    {"\x1b[2m", "\x1b[0m\n"},
    {"2026-03-14T09:41:%02d.5Z stderr F ", "\n"},
    {"[pod/api-6c8d/app] 2026-03-14T09:41:%02d.123Z ", "\n"},
    {"Mar 14 09:41:%02d box api[412]: ", "\n"},
    {"[  %d.100200] api[412]: ", "\n"},
    {"api-1  | ", "\n"},
    {"time=2026-03-14T09:41:%02dZ level=info msg=\"", "\"\n"},
    {"{\"id\":\"x%d\",\"log\":\"", "\\n\",\"kubernetes\":{\"pod_name\":\"api\"}}\n"},
    {"  {\n    \"insertId\": \"q%d\",\n    \"textPayload\": \"", "\"\n  },\n"},
};

static void add_wrapped(GString *log, size_t wrapper, int tick, const char *message)
{
    g_string_append_printf(log, wrappers[wrapper][0], tick % 60);
    g_string_append_printf(log, "%s%s", message, wrappers[wrapper][1]);
}

START_TEST(prefixes_and_wrappers_change_nothing)
{
    for (size_t wrapper = 0; wrapper < G_N_ELEMENTS(wrappers); wrapper++) {
        GString *text = g_string_new(NULL), *line = g_string_new(NULL);
        for (int number = 1; number <= 5; number++) {
            add_cycle(g_string_truncate(line, 0), "", number, 120, number == 2 ? " (forced)" : "");
            g_string_replace(line, ">", number % 2 ? "\\u003e" : "&gt;", 0);
            add_wrapped(text, wrapper, number, line->str);
            add_wrapped(text, wrapper, number, "gc 3 stale sessions removed");
            add_wrapped(text, wrapper, number, "scav 4 KiB work, 77% util (forced)");
        }
        g_string_free(line, TRUE);
        struct log log = read_log(text);
        expect_totals(&log, 1, 5, 0);
        for (int i = 0; i < 5; i++) {
            expect_cycle(&log.cycles[i], i + 1, 120);
            ck_assert_int_eq(log.cycles[i].forced, i == 1);
        }
    }
}
END_TEST

START_TEST(a_line_split_at_any_column_is_joined)
{
    GString *line = g_string_new(NULL);
    add_cycle(line, "", 17, 120, " (forced)");
    for (size_t wrapper = 0; wrapper < G_N_ELEMENTS(wrappers); wrapper++) {
        for (size_t cut = 2; cut < line->len; cut++) {
            GString *text = g_string_new(NULL);
            g_autofree char *head = g_strndup(line->str, cut);
            add_wrapped(text, wrapper, 1, g_strchomp(head));
            add_wrapped(text, wrapper, 2, line->str + cut);
            struct log log = read_log(text);
            ck_assert_msg(log.cycles[0].number == 17 && log.cycles[0].forced,
                          "wrapper %zu, cut after '%s'", wrapper, head);
            expect_totals(&log, 1, 1, 0);
            expect_cycle(&log.cycles[0], 17, 120);
        }
    }
    g_string_free(line, TRUE);
}
END_TEST

START_TEST(other_output_between_any_pieces_is_left_out)
{
    static const char *const intruders[] = {
        "2026/03/14 09:41:08 served /v1/items/72 in 13 ms", "2026-03-14T09:41:08Z gc 3 sessions",
        "09:41:08 retry 2/3", "I0314 09:41:08.1 sync.go:12] done", "level=info rows=412"};
    uint64_t random = test_seed();
    for (int round = 0; round < 400; round++) {
        size_t wrapper = test_random(&random) % G_N_ELEMENTS(wrappers);
        GString *record = pieces_of(17, 120), *text = g_string_new(NULL),
                *line = g_string_new(NULL);
        g_string_append(record, "| (forced)");
        for (const char *at = record->str; *at; at++) {
            if (*at != '|') {
                g_string_append_c(line, *at);
            } else if (test_random(&random) % 16 == 0) {
                g_string_append(line, intruders[test_random(&random) % G_N_ELEMENTS(intruders)]);
                add_wrapped(text, wrapper, round, line->str);
                g_string_truncate(line, 0);
            }
        }
        add_wrapped(text, wrapper, round, line->str);
        g_autofree char *shown = g_strdup(text->str);
        struct log log = read_log(text);
        ck_assert_msg(log.count == 1 && log.cycles[0].forced && !log.totals.damaged_lines, "%s",
                      shown);
        expect_cycle(&log.cycles[0], 17, 120);
        g_string_free(record, TRUE);
        g_string_free(line, TRUE);
    }
}
END_TEST

START_TEST(old_and_odd_forms_are_read)
{
    struct log log = read_log(g_string_new(
        "gc 4 @1.000s 0%: 0.1+2+0.3 ms clock, 1+2/3/4+5 ms cpu, 9->9->5 MB, 10 MB goal, 8 P\n"
        "gc 5 @2.000s 0% (checking for goroutine leaks): 0.1+2+0.3 ms clock, working...1+2/3/4+5 "
        "ms "
        "cpu, 9->9->5 MB, 8532210231537 MB goal, 0 MB stacks, 0 MB globals, 8 P (forced)"));
    expect_totals(&log, 1, 2, 0);
    ck_assert(!log.cycles[0].has_roots && log.cycles[0].procs == 8 && !log.cycles[0].root_bytes);
    ck_assert(log.cycles[1].has_roots && log.cycles[1].forced);
    ck_assert_uint_eq(log.cycles[1].goal_bytes, PACER_OFF);
}
END_TEST

START_TEST(lines_that_lack_a_part_are_counted_and_not_used)
{
    GString *text = g_string_new("40->41->20 MB, 42 MB goal, 0 MB stacks, 0 MB globals, 4 P\n");
    add_cycle(text, "", 7, 20, "\ngc 8 @8.250s 3%: 0.12+34+0.0\n");
    add_cycle(text, "", 9, 20, "\ngc 10 @10.250s 3%: 0.1");
    struct log log = read_log(text);
    expect_totals(&log, 1, 2, 3);
    expect_cycle(&log.cycles[1], 9, 20);
}
END_TEST

START_TEST(a_figure_that_other_output_lengthened_is_not_believed)
{
    GString *text = g_string_new("gc 8 @0.231s 3%: 0.7+7.1+0.1 ms clock, 1.5+0/1.3/0+0.3 ms cpu, "
                                 "46->46->2311037 requests served\n MB, 51 MB goal, 2 P\n");
    add_cycle(text, "", 9, 20, "\n");
    struct log log = read_log(text);
    expect_totals(&log, 1, 1, 1);
}
END_TEST

START_TEST(a_restart_is_a_new_run_and_a_gap_is_not)
{
    GString *text = g_string_new(NULL);
    const int numbers[] = {3, 4, 5, 1, 2, 6, 40, 1};
    const unsigned runs[] = {0, 0, 0, 1, 1, 1, 1, 2};
    for (size_t i = 0; i < G_N_ELEMENTS(numbers); i++)
        add_cycle(text, "", numbers[i], 20 + 30 * (int)runs[i], "\n");
    struct log log = read_log(text);
    expect_totals(&log, 3, 8, 0);
    for (size_t i = 0; i < G_N_ELEMENTS(numbers); i++)
        ck_assert_uint_eq(log.cycles[i].run, runs[i]);
}
END_TEST

START_TEST(pods_are_kept_apart_with_or_without_names)
{
    static const char *const shapes[][4] = {
        {"[pod/a/app] ", "\n", "[pod/b/app] ", "\n"},
        {"Mar 14 09:41:07 box api[41]: ", "\n", "Mar 14 09:41:07 box api[412]: ", "\n"},
        {"{\"log\":\"", "\\n\",\"pod\":\"a\"}\n", "{\"log\":\"", "\\n\",\"pod\":\"b\"}\n"},
        {"", "\n", "", "\n"},
    };
    for (size_t shape = 0; shape < G_N_ELEMENTS(shapes); shape++) {
        GString *text = g_string_new(NULL);
        /* A name keeps apart even pods whose lines could pass for one run's. */
        int lead = *shapes[shape][0] ? 1 : 0;
        for (int number = 10; number < 16; number++) {
            add_cycle(text, shapes[shape][0], number, 100, shapes[shape][1]);
            add_cycle(text, shapes[shape][2], number + lead, 300, shapes[shape][3]);
        }
        struct log log = read_log(text);
        expect_totals(&log, 2, 12, 0);
        for (size_t i = 0; i < log.count; i++)
            ck_assert_uint_eq(log.cycles[i].run, i % 2);
        if (!shape)
            ck_assert_str_eq(log.sources[1], "[pod/b/app] ");
    }
}
END_TEST

START_TEST(a_prefix_that_never_recurs_names_no_process)
{
    GString *text = g_string_new(NULL);
    for (int number = 1; number <= 6; number++) {
        g_autofree char *prefix = g_strdup_printf("entry-%dab,", number);
        add_cycle(text, prefix, number, 20, "\n");
    }
    struct log log = read_log(text);
    expect_totals(&log, 1, 6, 0);
}
END_TEST

START_TEST(newest_first_is_one_run)
{
    GString *text = g_string_new(NULL);
    for (int number = 9; number > 0; number -= 1 + (number == 5))
        add_cycle(text, "", number, 20, "\n");
    struct log log = read_log(text);
    expect_totals(&log, 1, 8, 0);
}
END_TEST

START_TEST(overlapping_copies_count_once)
{
    GString *text = g_string_new(NULL);
    const int numbers[] = {1, 2, 3, 4, 3, 4, 5};
    for (size_t i = 0; i < G_N_ELEMENTS(numbers); i++)
        add_cycle(text, "", numbers[i], 20, "\n");
    struct log log = read_log(text);
    expect_totals(&log, 1, 5, 0);
    ck_assert_uint_eq(log.totals.repeated_lines, 2);
}
END_TEST

START_TEST(a_log_saved_as_utf16_is_read)
{
    GString *plain = g_string_new("\xef\xbb\xbf");
    add_cycle(plain, "", 1, 20, "\r\n");
    add_cycle(plain, "", 2, 20, "\r\n");
    gsize size;
    g_autofree char *wide = g_convert(plain->str, -1, "UTF-16LE", "UTF-8", NULL, &size, NULL);
    g_string_free(plain, TRUE);
    struct log log = read_log(g_string_new_len(wide, (gssize)size));
    expect_totals(&log, 1, 2, 0);
}
END_TEST

TEST_MAIN(prefixes_and_wrappers_change_nothing, a_line_split_at_any_column_is_joined,
          other_output_between_any_pieces_is_left_out, old_and_odd_forms_are_read,
          lines_that_lack_a_part_are_counted_and_not_used,
          a_figure_that_other_output_lengthened_is_not_believed,
          a_restart_is_a_new_run_and_a_gap_is_not, pods_are_kept_apart_with_or_without_names,
          a_prefix_that_never_recurs_names_no_process, newest_first_is_one_run,
          overlapping_copies_count_once, a_log_saved_as_utf16_is_read)
