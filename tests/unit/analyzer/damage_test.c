/* Whatever is done to a trace's bytes, the reader keeps its promises and says what it lost. */
#include <stdio.h>
#include <unistd.h>

#include "analyzer/base/units.h"
#include "tests/support/exercise.h"
#include "tests/support/test.h"
#include "tests/support/trace_builder.h"

static GByteArray *build(const char *first_line, const char *path)
{
    g_autofree char *body = NULL;
    ck_assert(g_file_get_contents(path, &body, NULL, NULL));
    g_autofree char *script = g_strconcat(first_line, "\n", body, NULL);
    /* Thousands of warnings are expected. */
    stderr = fopen("/dev/null", "we");
    return g_bytes_unref_to_array(trace_build(script));
}

static const char *file_of(const GByteArray *trace)
{
    g_autoptr(GBytes) bytes = g_bytes_new(trace->data, trace->len);
    return trace_file_of(bytes);
}

/* Only a cut between two generations leaves a whole trace, and the script has one such place. */
static void cut_everywhere(const char *first_line, int whole_prefixes)
{
    g_autoptr(GByteArray) trace = build(first_line, "tests/support/small.script");
    const char *path = file_of(trace);
    struct exercised whole = exercise_trace(path, WHOLE_TRACE);
    ck_assert(whole.readable && whole.complete);
    int complete = 0, partial = 0;
    for (off_t size = trace->len - 1; size >= 0; size--) {
        ck_assert_int_eq(truncate(path, size), 0);
        struct exercised cut = exercise_trace(path, WHOLE_TRACE);
        ck_assert_uint_le(cut.events, whole.events);
        complete += cut.readable && cut.complete;
        partial += cut.readable && !cut.complete;
    }
    ck_assert_int_le(complete, whole_prefixes);
    ck_assert_int_gt(partial, trace->len / 2);
}

START_TEST(a_go_trace_may_be_cut_at_any_offset)
{
    cut_everywhere("", 1);
}
END_TEST

START_TEST(a_weft_trace_may_be_cut_at_any_offset)
{
    cut_everywhere("weft", 1);
}
END_TEST

START_TEST(random_damage_breaks_no_promise)
{
    static const char *const scripts[] = {"tests/support/small.script",
                                          "tests/support/rare.script"};
    uint64_t random = test_seed();
    for (size_t i = 0; i < G_N_ELEMENTS(scripts); i++) {
        g_autoptr(GByteArray) trace = build(i ? "version 23" : "", scripts[i]);
        const char *path = file_of(trace);
        ck_assert(exercise_trace(path, WHOLE_TRACE).complete);
        for (int round = 0; round < 150; round++) {
            FILE *file = fopen(path, "we");
            fwrite(trace->data, 1, trace->len, file);
            fseek(file, (long)(test_random(&random) % trace->len), SEEK_SET);
            fputc((int)(test_random(&random) % (round % 2 ? 64 : 256)), file);
            fclose(file);
            exercise_trace(path, round % 3 ? WHOLE_TRACE : (struct window){6500, 2 * SECOND});
        }
    }
}
END_TEST

TEST_MAIN(a_go_trace_may_be_cut_at_any_offset, a_weft_trace_may_be_cut_at_any_offset,
          random_damage_breaks_no_promise)
