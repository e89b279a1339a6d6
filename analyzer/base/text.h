/* Text for a terminal. Anything that came from a trace or a path passes through text_safe. */
#pragma once

#include <glib.h>
#include <stdio.h>

/* A copy, for g_free, in which control characters, direction overrides and bytes that are not
 * UTF-8 are spelled out as escapes such as \x1b. */
char *text_safe(const char *text);

/* Appends that copy to `out`. */
void text_append_safe(GString *out, const char *text);

/* `word` as one word of a shell command, quoted only if it has to be. For g_free. */
char *text_shell_word(const char *word);

/* The entry of the null-terminated `choices` that `typed` was probably meant to be, or null. */
const char *text_nearest(const char *typed, const char *const *choices);

enum style { STYLE_PLAIN, STYLE_BOLD, STYLE_DIM, STYLE_RED, STYLE_GREEN, STYLE_YELLOW };

/* The escape that switches `out` to `style`: "" unless it is a terminal and NO_COLOR is unset. */
const char *text_style(FILE *out, enum style style);
