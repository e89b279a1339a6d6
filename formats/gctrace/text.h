/* What log drivers and viewers do to a line, undone. */
#pragma once

#include <stdbool.h>
#include <stddef.h>

/* Who wrote a line: the words of its prefix that are not a time, each followed by a space. */
struct source {
    unsigned length;
    char words[252];
};

/* Copies `line` to `out`, which has room for as much, without JSON and HTML escapes and colours.
 * Every kind of line break becomes '\n'. Returns the end of the copy. */
char *text_clean(const char *line, const char *end, char *out);

/* Names the writer of the message that begins at `message` in the line [line, end). */
void text_source(const char *line, const char *message, const char *end, struct source *source);

/* True if `longer` is `source` or continues it, as when a program left a line unfinished. */
bool source_leads(const struct source *source, const struct source *longer);

/* True if only spaces lie between `text` and the end of the line or of a quoted message. */
bool text_ends_message(const char *text, const char *end);

/* The first date or time of day that begins in [text, before), or `before`. Where other output
 * tears a line, that is how it most often begins, and its digits would pass for ours. */
const char *text_find_timestamp(const char *text, const char *before, const char *end);
