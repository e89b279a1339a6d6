/* Reading back a profile that the runtime wrote. Call these once weft_run has returned. */
#pragma once

#include "formats/pprof.pb-c.h"
#include "tests/support/run.h"

#include <string.h>
#include <unistd.h>
#include <zlib.h>

static inline Pprof__Profile *profile_read(FILE *file)
{
    static uint8_t bytes[8 << 20];
    lseek(fileno(file), 0, SEEK_SET);
    gzFile gzipped = gzdopen(dup(fileno(file)), "r");
    int size = gzread(gzipped, bytes, sizeof bytes);
    ck_assert(!gzdirect(gzipped));
    gzclose(gzipped);
    fclose(file);
    ck_assert_int_gt(size, 0);

    static Pprof__Profile *kept[8]; /* until the test's process ends */
    static size_t count;
    Pprof__Profile *profile = kept[count++] = pprof__profile__unpack(NULL, size, bytes);
    ck_assert_ptr_nonnull(profile);
    return kept[count - 1];
}

/* `mark` is a function anywhere on the stack, "<" and the leaf's, or a label as "key=text". */
static inline bool sample_has(const Pprof__Profile *profile, const Pprof__Sample *sample,
                              const char *mark)
{
    char text[256];
    for (size_t i = 0; i < sample->n_label; i++) {
        snprintf(text, sizeof text, "%s=%s", profile->string_table[sample->label[i]->key],
                 profile->string_table[sample->label[i]->str]);
        if (strcmp(text, mark) == 0)
            return true;
    }
    for (size_t i = 0; i < (*mark == '<' ? 1 : sample->n_location_id); i++) {
        const Pprof__Location *location = profile->location[sample->location_id[i] - 1];
        for (size_t j = 0; j < (*mark == '<' ? 1 : location->n_line); j++) {
            int64_t name = profile->function[location->line[j]->function_id - 1]->name;
            if (strcmp(profile->string_table[name], mark + (*mark == '<')) == 0)
                return true;
        }
    }
    return false;
}

/* Sums the values of `type` over the samples that have `mark`, or over all if that is null. */
static inline double profile_sum(const Pprof__Profile *profile, const char *type, const char *mark)
{
    size_t index = 0;
    while (strcmp(profile->string_table[profile->sample_type[index]->type], type) != 0)
        ck_assert_uint_lt(++index, profile->n_sample_type);
    double sum = 0;
    for (size_t i = 0; i < profile->n_sample; i++)
        if (!mark || sample_has(profile, profile->sample[i], mark))
            sum += (double)profile->sample[i]->value[index];
    return sum;
}

#define assert_within_5_percent(got, truth) ck_assert_double_eq_tol(got, truth, 0.05 * (truth))

/* These may be called on a goroutine. */
static inline FILE *must_write(weft_profile_kind kind)
{
    FILE *file = tmpfile();
    if (weft_profile_write(kind, WEFT_PROFILE_PPROF, file) != WEFT_OK)
        abort();
    return file;
}

static inline weft_profile *must_start(weft_profile_kind kind)
{
    weft_profile *profile;
    if (weft_profile_start(kind, &profile) != WEFT_OK)
        abort();
    return profile;
}

static inline FILE *must_stop(weft_profile *profile)
{
    FILE *file = tmpfile();
    if (weft_profile_stop(profile, file) != WEFT_OK)
        abort();
    return file;
}
