#include "analyzer/base/units.h"

#include <inttypes.h>
#include <math.h>
#include <stdio.h>
#include <string.h>

#include "analyzer/base/error.h"

struct unit {
    const char *spellings; /* each between spaces, in lower case */
    double scale;
};

static const struct unit time_units[] = {
    {" ns nsec ", 1},
    {" us µs μs usec ", 1e3},
    {" ms msec ", 1e6},
    {" s sec secs second seconds ", 1e9},
    {" m min mins minute minutes ", 60e9},
    {" h hr hour hours ", 3600e9},
    {0},
};

static const struct unit size_units[] = {
    {" b byte bytes ", 1},  {" k ki kib ", 0x1p10},
    {" m mi mib ", 0x1p20}, {" g gi gib ", 0x1p30},
    {" t ti tib ", 0x1p40}, {" kb ", 1e3},
    {" mb ", 1e6},          {" gb ", 1e9},
    {" tb ", 1e12},         {0},
};

/* Reads a number and its unit, and moves `*text` past them. Without a unit the scale is `bare`.
 * Gives NaN if either is malformed. */
static double read_term(const char **text, const struct unit *units, double bare)
{
    const char *at = *text + strspn(*text, " ");
    char *end;
    double number = g_ascii_strtod(at, &end);
    if (end == at || strspn(at, G_CSET_DIGITS ".eE+") < (size_t)(end - at))
        return NAN;
    at = end + strspn(end, " ");
    size_t length = strcspn(at, G_CSET_DIGITS ". ");
    *text = at + length + strspn(at + length, " ");
    if (length == 0)
        return **text ? NAN : number * bare;
    g_autofree char *name = g_ascii_strdown(at, (gssize)length);
    g_autofree char *word = g_strconcat(" ", name, " ", NULL);
    for (; units->spellings; units++)
        if (strstr(units->spellings, word))
            return number * units->scale;
    return NAN;
}

bool parse_duration(const char *text, int64_t bare_unit_ns, int64_t *ns, GError **error)
{
    const char *at = text;
    double total = read_term(&at, time_units, (double)bare_unit_ns);
    while (*at && !isnan(total))
        total += read_term(&at, time_units, NAN);
    if (!(total < 0x1p62))
        return fail(error, "'%s' is not a duration; write one like 250us, 2ms, 1.5s or 1m30s",
                    text);
    *ns = llround(total);
    return true;
}

bool parse_size(const char *text, uint64_t *bytes, GError **error)
{
    const char *at = text;
    double total = read_term(&at, size_units, 1);
    if (*at || !(total < 0x1p62))
        return fail(error, "'%s' is not a size; write one like 512KiB, 64MiB or 1.5GiB", text);
    *bytes = llround(total);
    return true;
}

/* Three significant digits, in the largest of `names` that leaves a whole part. */
static const char *format_scaled(char *text, double value, double step, const char *const *names)
{
    size_t unit = 0;
    for (; names[unit + 1] && fabs(value) >= step - 0.5; unit++)
        value /= step;
    int decimals = unit == 0 || fabs(value) >= 99.95 ? 0 : fabs(value) >= 9.995 ? 1 : 2;
    snprintf(text, UNIT_TEXT_BYTES, "%.*f %s", decimals, value, names[unit]);
    return text;
}

const char *format_duration(char text[UNIT_TEXT_BYTES], double ns)
{
    return format_scaled(text, ns, 1000, (const char *[]){"ns", "us", "ms", "s", NULL});
}

const char *format_bytes(char text[UNIT_TEXT_BYTES], double bytes)
{
    return format_scaled(text, bytes, 1024,
                         (const char *[]){"B", "KiB", "MiB", "GiB", "TiB", NULL});
}

const char *format_count(char text[UNIT_TEXT_BYTES], uint64_t count)
{
    char digits[24], *out = text;
    int length = snprintf(digits, sizeof digits, "%" PRIu64, count);
    for (int i = 0; i < length; i++) {
        if (i > 0 && (length - i) % 3 == 0)
            *out++ = ',';
        *out++ = digits[i];
    }
    *out = '\0';
    return text;
}

const char *format_percent(char text[UNIT_TEXT_BYTES], double share)
{
    snprintf(text, UNIT_TEXT_BYTES, "%.*f%%", fabs(share) >= 0.9995 ? 0 : 1, share * 100);
    return text;
}

const char *format_moment(char text[UNIT_TEXT_BYTES], int64_t ns)
{
    snprintf(text, UNIT_TEXT_BYTES, "%.6fs", (double)ns / 1e9);
    return text;
}
