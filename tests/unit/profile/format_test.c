/* What the documents of pprof's and Prometheus's formats ask for. */
#include "tests/support/profile.h"

#include "runtime/base/compiler.h"

#include <fcntl.h>

static weft_waitgroup arrived;

ALWAYS_INLINE void inlined_wait(void)
{
    weft_waitgroup_done(&arrived);
    weft_chan_recv(NULL, NULL);
}

static void outer_wait(void *unused)
{
    (void)unused;
    inlined_wait();
    abort();
}

static void profile_a_waiter(void *file)
{
    go_and_wait(&arrived, 1, outer_wait, NULL);
    fclose(must_write(WEFT_PROFILE_THREADCREATE)); /* these leave their names to the next */
    fclose(must_write(WEFT_PROFILE_GOROUTINE));
    *(FILE **)file = must_write(WEFT_PROFILE_GOROUTINE);
}

static const char *name_of(const Pprof__Profile *profile, const Pprof__Line *line)
{
    const Pprof__Function *function = profile->function[line->function_id - 1];
    ck_assert_int_eq(function->system_name, function->name);
    return profile->string_table[function->name];
}

START_TEST(an_inlined_call_shares_its_callers_location)
{
    FILE *file;
    run_on(1, profile_a_waiter, &file);
    const Pprof__Profile *profile = profile_read(file);
    size_t found = 0;
    for (size_t i = 0; i < profile->n_sample; i++) {
        const Pprof__Sample *sample = profile->sample[i];
        const Pprof__Location *root =
            profile->location[sample->location_id[sample->n_location_id - 1] - 1];
        if (strcmp(name_of(profile, root->line[root->n_line - 1]), "outer_wait") != 0)
            continue;
        found++;
        ck_assert_uint_eq(root->n_line, 2);
        ck_assert_str_eq(name_of(profile, root->line[0]), "inlined_wait");
        ck_assert_uint_eq(root->address >> 48, 0);
    }
    ck_assert_uint_eq(found, 1);
}
END_TEST

/* Before the runtime has run, every ratio is 0 over 0. */
START_TEST(metrics_are_plain_numbers_of_declared_families)
{
    char *text, family[128] = "", open_line[64];
    size_t size;
    FILE *out = open_memstream(&text, &size);
    ck_assert_int_eq(weft_metrics_write(out), WEFT_OK);
    fclose(out);
    int open_files = 0;
    for (int fd = 0; fd < 1024; fd++)
        open_files += fcntl(fd, F_GETFD) >= 0;
    snprintf(open_line, sizeof open_line, "\nprocess_open_fds %d\n", open_files);
    ck_assert_ptr_nonnull(strstr(text, open_line));
    ck_assert_int_eq(text[size - 1], '\n');

    for (char *rest, *line = strtok_r(text, "\n", &rest); line;
         line = strtok_r(NULL, "\n", &rest)) {
        if (sscanf(line, "# TYPE %127s", family) == 1 || line[0] == '#')
            continue;
        ck_assert_msg(strncmp(line, family, strlen(family)) == 0, "%s", line);
        const char *value = strrchr(line, ' ') + 1;
        ck_assert_msg(*value && strspn(value, "0123456789.e+-") == strlen(value), "%s", line);
    }
    free(text);
}
END_TEST

TEST_MAIN(an_inlined_call_shares_its_callers_location,
          metrics_are_plain_numbers_of_declared_families)
