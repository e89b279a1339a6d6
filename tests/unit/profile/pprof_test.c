#include "formats/pprof.h"
#include "tests/support/profile.h"

START_TEST(bytes_that_are_not_utf8_are_replaced)
{
    struct pprof *pprof = pprof_new(&(struct pprof_head){.types = {{"samples", "count"}}});
    uint64_t location = pprof_add_location(pprof, 1, "caf\xc3\xa9", "caf\xe9/a.c\xc3", 7);
    pprof_add_sample(pprof, &location, 1, (int64_t[]){1}, NULL, 0);
    FILE *file = tmpfile();
    ck_assert(pprof_write(pprof, file) && fflush(file) == 0);
    pprof_free(pprof);

    const Pprof__Profile *profile = profile_read(file);
    ck_assert_str_eq(profile->string_table[profile->function[0]->name], "caf\xc3\xa9");
    ck_assert_str_eq(profile->string_table[profile->function[0]->filename], "caf?/a.c?");
}
END_TEST

TEST_MAIN(bytes_that_are_not_utf8_are_replaced)
