#include "analyzer/base/text.h"

#include <stdbool.h>
#include <string.h>
#include <unistd.h>

static bool is_harmless(gunichar c)
{
    GUnicodeType type = g_unichar_type(c);
    return type != G_UNICODE_CONTROL && type != G_UNICODE_FORMAT &&
           type != G_UNICODE_LINE_SEPARATOR && type != G_UNICODE_PARAGRAPH_SEPARATOR;
}

void text_append_safe(GString *out, const char *text)
{
    while (*text) {
        gunichar c = g_utf8_get_char_validated(text, -1);
        bool valid = g_unichar_validate(c);
        const char *next = valid ? g_utf8_next_char(text) : text + 1;
        if (valid && is_harmless(c))
            g_string_append_len(out, text, next - text);
        else if (valid && c >= 0x80)
            g_string_append_printf(out, "\\u%04x", c);
        else
            g_string_append_printf(out, "\\x%02x", (unsigned char)*text);
        text = next;
    }
}

char *text_safe(const char *text)
{
    GString *out = g_string_new("");
    text_append_safe(out, text);
    return g_string_free(out, false);
}

char *text_shell_word(const char *word)
{
    static const char plain[] = G_CSET_a_2_z G_CSET_A_2_Z G_CSET_DIGITS "_-+=./,:@%";
    return *word && !word[strspn(word, plain)] ? g_strdup(word) : g_shell_quote(word);
}

enum { LONGEST_WORD = 64 };

/* Insertions, deletions, changes and swaps of neighbours, ignoring case. */
static size_t edit_distance(const char *a, const char *b)
{
    size_t rows = strnlen(a, LONGEST_WORD), columns = strnlen(b, LONGEST_WORD);
    unsigned char cost[LONGEST_WORD + 1][LONGEST_WORD + 1];
    for (size_t i = 0; i <= rows; i++) {
        for (size_t j = 0; j <= columns; j++) {
            if (i == 0 || j == 0) {
                cost[i][j] = i + j;
                continue;
            }
            bool same = g_ascii_tolower(a[i - 1]) == g_ascii_tolower(b[j - 1]);
            int best = MIN(MIN(cost[i - 1][j], cost[i][j - 1]) + 1, cost[i - 1][j - 1] + !same);
            if (i > 1 && j > 1 && a[i - 1] == b[j - 2] && a[i - 2] == b[j - 1])
                best = MIN(best, cost[i - 2][j - 2] + 1);
            cost[i][j] = best;
        }
    }
    return cost[rows][columns];
}

const char *text_nearest(const char *typed, const char *const *choices)
{
    const char *nearest = NULL;
    size_t length = strlen(typed), least = 2 + length / 5;
    for (; *choices; choices++) {
        bool shares_start =
            length > 2 && g_ascii_strncasecmp(typed, *choices, MIN(length, strlen(*choices))) == 0;
        size_t distance = edit_distance(typed, *choices);
        if (shares_start)
            distance = MIN(distance, 1);
        if (distance < least) {
            least = distance;
            nearest = *choices;
        }
    }
    return nearest;
}

const char *text_style(FILE *out, enum style style)
{
    static const char *const escapes[] = {"\033[0m",  "\033[1m",  "\033[2m",
                                          "\033[31m", "\033[32m", "\033[33m"};
    const char *no_color = g_getenv("NO_COLOR");
    if ((no_color && *no_color) || g_strcmp0(g_getenv("TERM"), "dumb") == 0 || !isatty(fileno(out)))
        return "";
    return escapes[style];
}
