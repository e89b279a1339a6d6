#include <inttypes.h>

#include "analyzer/base/units.h"
#include "analyzer/model/model.h"
#include "tests/support/test.h"
#include "tests/support/trace_builder.h"

/* Everything that a pass told, a line each, with < and > where it is partial. */
struct story {
    struct subscriber subscriber;
    const struct trace *trace;
    GString *text;
};

static void tell_interval(void *self, const struct interval *interval)
{
    struct story *story = self;
    g_string_append_printf(story->text, "G%" PRIu64 " %s/%s %s%" PRId64 "-%" PRId64 "%s",
                           interval->g->id, g_state_name(interval->state), why_name(interval->why),
                           interval->partial_begin ? "<" : "", interval->begin, interval->end,
                           interval->partial_end ? ">" : "");
    if (interval->waker)
        g_string_append_printf(story->text, " by G%" PRIu64, interval->waker);
    if (interval->mark_ns)
        g_string_append_printf(story->text, " marking %" PRId64, interval->mark_ns);
    g_string_append_c(story->text, '\n');
}

static void tell_span(void *self, const struct span *span)
{
    static const char *const kinds[] = {"mark", "pause", "assist", "sweep", "task", "region", "P"};
    struct story *story = self;
    g_string_append_printf(story->text, "%s[%s] %s%" PRId64 "-%" PRId64 "%s\n", kinds[span->kind],
                           symbols_string(story->trace->symbols, span->name),
                           span->partial_begin ? "<" : "", span->begin, span->end,
                           span->partial_end ? ">" : "");
}

static void tell_end(void *self, const struct goroutine *g)
{
    struct story *story = self;
    g_string_append_printf(story->text, "G%" PRIu64 " of %s %s\n", g->id,
                           group_name(story->trace->symbols, g->group),
                           g_state_name(g->current.state));
}

enum manner { PLAINLY, SKIPPING_AHEAD, AS_TWIN };

static char *story_of(const char *script, struct window window, enum manner manner)
{
    g_autofree char *loaded = NULL;
    if (g_str_has_suffix(script, ".script"))
        ck_assert(g_file_get_contents(script, &loaded, NULL, NULL));
    g_autoptr(Input) input = input_open(trace_build_file(loaded ? loaded : script),
                                        (struct input_options){.window = window}, NULL);
    struct trace *trace = manner == AS_TWIN ? trace_twin(input_trace(input)) : input_trace(input);
    struct story story = {
        .subscriber = {.self = &story,
                       .states = ALL_BITS,
                       .interval = tell_interval,
                       .spans = ALL_BITS,
                       .span_end = tell_span,
                       .goroutine_end = tell_end,
                       .skips_ahead = manner == SKIPPING_AHEAD},
        .trace = trace,
        .text = g_string_new("\n"),
    };
    trace_subscribe(trace, &story.subscriber);
    ck_assert(trace_run(input_trace(input), NULL));
    g_string_append(story.text, trace->complete ? "complete\n" : "incomplete\n");
    return g_string_free(story.text, false);
}

static void expect_lines(char *story, const char *const *lines)
{
    for (; *lines; lines++) {
        g_autofree char *line = g_strconcat("\n", *lines, "\n", NULL);
        ck_assert_msg(strstr(story, line), "no line '%s' in:%.3000s", *lines, story);
    }
    g_free(story);
}

#define EXPECT(story, ...) expect_lines(story, (const char *const[]){__VA_ARGS__, NULL})
#define SMALL "tests/support/small.script"
#define RARE "tests/support/rare.script"

START_TEST(intervals_carry_their_reason_waker_and_overlap_with_marking)
{
    EXPECT(story_of(SMALL, WHOLE_TRACE, PLAINLY), "G2 runnable/created 2000-5000 by G1",
           "G2 waiting/sync 10000-40000 by G1 marking 10000", "G2 runnable/woken 40000-47000 by G1",
           "G2 of main.worker gone", "G1 syscall/unknown 51000-56000",
           "G1 runnable/preempted 80000-82000", "G1 of main.main running", "mark[] 22000-32000",
           "pause[GC mark termination] 30000-35000", "task[request] 1000-70000",
           "region[parse] 6000-9000", "complete");
}
END_TEST

START_TEST(a_sleeper_that_is_mentioned_late_has_waited_from_the_start)
{
    EXPECT(story_of(SMALL, WHOLE_TRACE, PLAINLY),
           "G3 waiting/chan receive <0-100000> marking 10000", "G3 of main.idle waiting");
    EXPECT(story_of(SMALL, (struct window){100, 500}, PLAINLY),
           "G3 waiting/chan receive <100-500>");
}
END_TEST

START_TEST(a_window_clips_what_crosses_its_edges)
{
    EXPECT(story_of(SMALL, (struct window){25000, 31000}, PLAINLY),
           "G2 waiting/sync <25000-31000> marking 6000", "G2 of main.worker waiting",
           "assist[] <25000-28000", "mark[] <25000-31000>", "task[request] <25000-31000>",
           "pause[GC mark termination] 30000-31000>", "complete");
}
END_TEST

START_TEST(sequence_numbers_win_over_clocks)
{
    EXPECT(story_of("procs 2\n"
                    "10 0 GO_STATUS 1 0 running\n"
                    "20 0 GO_STATUS 2 0 waiting\n"
                    "900 0 GO_UNBLOCK 2 1\n"
                    "500 1 GO_START 2 2\n"
                    "600 1 GO_BLOCK sleep main.f\n"
                    "2000 0 GO_UNBLOCK 2 3\n",
                    WHOLE_TRACE, PLAINLY),
           "G2 runnable/woken 900-901 by G1", "G2 running/unknown 901-902",
           "G2 waiting/sleep 902-2000 by G1", "complete");
}
END_TEST

START_TEST(coroutines_foreign_threads_and_older_spans_are_followed)
{
    EXPECT(story_of(RARE, WHOLE_TRACE, PLAINLY), "mark[] <0-500", "sweep[] <0-100",
           "region[old] <0-300", "task[] <0-400", "G2 waiting/coroutine 1000-2000 by G1",
           "G2 running/unknown 2002-3001", "G2 of main.generator gone", "P[] <0-7000",
           "G3 syscall/unknown 8000-9000", "G3 of main.callback gone",
           "G1 syscall/unknown 6000-3000000200", "G1 running/GC (idle) 3000001200-3000003000",
           "complete");
}
END_TEST

START_TEST(skipping_ahead_changes_no_time)
{
    struct window late = {2600 * MILLISECOND, INT64_MAX};
    for (int skips = 0; skips < 2; skips++)
        EXPECT(story_of(RARE, late, skips), "G1 syscall/unknown <2600000000-3000000200",
               "G1 runnable/back from a syscall 3000000200-3000001200", "complete");
}
END_TEST

/* G2's start is missing. Its wait must not be stretched to the next that is heard of it. */
START_TEST(reading_resumes_after_a_broken_generation_and_invents_no_delay)
{
    EXPECT(story_of("procs 1\n"
                    "10 0 GO_STATUS 1 0 running\n"
                    "100 0 GO_CREATE 2 main.f main.main\n"
                    "200 0 GO_CREATE 3 main.g main.main\n"
                    "5000 0 HEAP_ALLOC 1\n"
                    "6000 0 GO_UNBLOCK 2 2\n"
                    "generation\n"
                    "9000 0 PROC_STATUS 0 running\n"
                    "9100 0 GO_STATUS 2 0 running\n"
                    "9500 0 GO_DESTROY\n"
                    "9900 0 GO_STATUS 1 0 waiting\n",
                    WHOLE_TRACE, PLAINLY),
           "G2 runnable/created 100-100> by G1", "G2 running/unknown <9100-9500",
           "G3 of main.g gone", "G1 of main.main waiting", "incomplete");
}
END_TEST

START_TEST(a_bridge_is_a_gap_and_no_damage)
{
    char *story = story_of("weft\nprocs 1\n"
                           "10 0 GO_STATUS 1 0 running\n"
                           "100 0 GO_BLOCK select main.main\n"
                           "generation\nbridge\n"
                           "200 0 GO_CREATE 99\n"
                           "generation\n"
                           "9000 0 PROC_STATUS 0 running\n"
                           "9100 0 GO_STATUS 1 0 running\n"
                           "9500 0 GO_DESTROY\n",
                           WHOLE_TRACE, PLAINLY);
    ck_assert_ptr_null(strstr(story, "G99"));
    EXPECT(story, "G1 waiting/select 100-100>", "G1 running/unknown <9100-9500", "complete");
}
END_TEST

START_TEST(the_twin_tells_the_same_story)
{
    const struct {
        const char *script;
        struct window window;
    } cases[] = {{"tests/support/small.script", WHOLE_TRACE},
                 {"tests/support/small.script", {22500, 55000}},
                 {"tests/support/rare.script", WHOLE_TRACE}};
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        g_autofree char *plain = story_of(cases[i].script, cases[i].window, PLAINLY);
        g_autofree char *twin = story_of(cases[i].script, cases[i].window, AS_TWIN);
        ck_assert_str_eq(twin, plain);
    }
}
END_TEST

TEST_MAIN(the_twin_tells_the_same_story, a_bridge_is_a_gap_and_no_damage,
          intervals_carry_their_reason_waker_and_overlap_with_marking,
          a_sleeper_that_is_mentioned_late_has_waited_from_the_start,
          a_window_clips_what_crosses_its_edges, sequence_numbers_win_over_clocks,
          coroutines_foreign_threads_and_older_spans_are_followed, skipping_ahead_changes_no_time,
          reading_resumes_after_a_broken_generation_and_invents_no_delay)
