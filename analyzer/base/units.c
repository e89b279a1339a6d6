#include "analyzer/base/units.h"

#include <inttypes.h>
#include <math.h>
#include <stdio.h>
#include <string.h>

#include "analyzer/base/error.h"
#include "formats/quantity.h"

bool parse_duration(const char *text, int64_t bare_unit_ns, int64_t *ns, GError **error)
{
    return quantity_duration(text, (double)bare_unit_ns, ns) ||
           fail(error, "'%s' is not a duration; write one like 250us, 2ms, 1.5s or 1m30s", text);
}

bool parse_size(const char *text, uint64_t *bytes, GError **error)
{
    return quantity_size(text, bytes) ||
           fail(error, "'%s' is not a size; write one like 512KiB, 64MiB or 1.5GiB", text);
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
    double percent = fabs(share) < 0.0005 ? 0 : share * 100; /* never "-0.0%" */
    snprintf(text, UNIT_TEXT_BYTES, "%.*f%%", fabs(share) >= 0.9995 ? 0 : 1, percent);
    return text;
}

const char *format_moment(char text[UNIT_TEXT_BYTES], int64_t ns)
{
    snprintf(text, UNIT_TEXT_BYTES, "%.6fs", (double)ns / 1e9);
    return text;
}
