#include "formats/quantity.h"

#include <locale.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define DIGITS "0123456789"
#define BLANKS " \t\r\n"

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
    const char *at = *text + strspn(*text, BLANKS);
    char *end, word[16];
    locale_t plain = newlocale(LC_ALL_MASK, "C", NULL);
    double number = strtod_l(at, &end, plain);
    freelocale(plain);
    if (end == at || strspn(at, DIGITS ".eE+") < (size_t)(end - at))
        return NAN;
    at = end + strspn(end, BLANKS);
    size_t length = strcspn(at, DIGITS "." BLANKS);
    *text = at + length + strspn(at + length, BLANKS);
    if (length == 0)
        return **text ? NAN : number * bare;
    if (length + 3 > sizeof word)
        return NAN;
    snprintf(word, sizeof word, " %.*s ", (int)length, at);
    for (char *letter = word; *letter; letter++)
        *letter |= *letter >= 'A' && *letter <= 'Z' ? 'a' - 'A' : 0;
    for (; units->spellings; units++)
        if (strstr(units->spellings, word))
            return number * units->scale;
    return NAN;
}

bool quantity_duration(const char *text, double bare_unit_ns, int64_t *ns)
{
    double total = read_term(&text, time_units, bare_unit_ns);
    while (*text && !isnan(total))
        total += read_term(&text, time_units, NAN);
    if (!(total < 0x1p62))
        return false;
    *ns = llround(total);
    return true;
}

bool quantity_size(const char *text, uint64_t *bytes)
{
    double total = read_term(&text, size_units, 1);
    if (*text || !(total < 0x1p62))
        return false;
    *bytes = llround(total);
    return true;
}
