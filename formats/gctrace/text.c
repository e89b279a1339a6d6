#include "formats/gctrace/text.h"

#include <glib.h>
#include <string.h>

enum { ESCAPE = 0x1b };

#define SPELLING(text, plain)         \
    {                                 \
        text, sizeof(text) - 1, plain \
    }

/* A `plain` of 0 stands for nothing. */
static const struct {
    char text[8];
    unsigned char length;
    char plain;
} spellings[] = {
    SPELLING("\\u003e", '>'), SPELLING("\\u003E", '>'),    SPELLING("\\n", '\n'),
    SPELLING("\\r", '\n'),    SPELLING("\\t", ' '),        SPELLING("\\u002b", '+'),
    SPELLING("\\u002B", '+'), SPELLING("\\u001b", ESCAPE), SPELLING("\\", 0),
    SPELLING("\r", '\n'),     SPELLING("\t", ' '),         SPELLING("&gt;", '>'),
    SPELLING("&#62;", '>'),   SPELLING("&#43;", '+'),      SPELLING("&#x2F;", '/'),
    SPELLING("&nbsp;", ' '),  SPELLING("\xc2\xa0", ' '),   SPELLING("\xa0", ' '),
    SPELLING("\x1b", ESCAPE),
};

static const bool begins_spelling[256] = {
    ['\\'] = true, ['\r'] = true, ['\t'] = true,   ['&'] = true,
    [0xc2] = true, [0xa0] = true, [ESCAPE] = true,
};

static const char *skip_ordinary(const char *text, const char *end)
{
    const guchar *at = (const guchar *)text;
    for (; end - (const char *)at >= 4; at += 4)
        if (begins_spelling[at[0]] | begins_spelling[at[1]] | begins_spelling[at[2]] |
            begins_spelling[at[3]])
            break;
    while ((const char *)at < end && !begins_spelling[*at])
        at++;
    return (const char *)at;
}

/* Steps over the "[1;31m" that follows an escape character. */
static const char *skip_colour(const char *at, const char *end)
{
    if (at == end || *at != '[')
        return at;
    for (at++; at < end && (g_ascii_isdigit(*at) || *at == ';');)
        at++;
    return at < end ? at + 1 : end;
}

char *text_clean(const char *line, const char *end, char *out)
{
    while (line < end) {
        const char *ordinary = line;
        line = skip_ordinary(line, end);
        out = mempcpy(out, ordinary, line - ordinary);
        if (line == end)
            break;
        char plain = *line;
        size_t length = 1;
        for (size_t i = 0; i < G_N_ELEMENTS(spellings); i++) {
            if (spellings[i].text[0] == *line && spellings[i].length <= end - line &&
                !memcmp(line, spellings[i].text, spellings[i].length)) {
                plain = spellings[i].plain;
                length = spellings[i].length;
                break;
            }
        }
        line += length;
        if (plain == ESCAPE)
            line = skip_colour(line, end);
        else if (plain)
            *out++ = plain;
    }
    return out;
}

/* Brackets are part of a word, so that "app[412]" and "app[977]" differ. */
static bool in_word(char c)
{
    return g_ascii_isalnum(c) || c == '-' || c == '_' || c == '.' || c == '/' || c == '[' ||
           c == ']';
}

/* False for the parts of a timestamp, line numbers and the "P" or "F" of a container runtime. */
static bool names_something(const char *word, size_t length)
{
    static const char calendar[] =
        "Jan Feb Mar Apr May Jun Jul Aug Sep Oct Nov Dec Mon Tue Wed Thu "
        "Fri Sat Sun AM PM UTC GMT P F ";
    size_t letters = 0, dots = 0, digits = 0;
    for (size_t i = 0; i < length; i++) {
        letters += g_ascii_isalpha(word[i]) && word[i] != 'T' && word[i] != 'Z';
        digits += g_ascii_isdigit(word[i]);
        dots += word[i] == '.';
    }
    if (!letters)
        return dots == 3 && digits >= 4; /* an IPv4 address */
    if (word[0] == '[')
        word++, length--;
    if (length > 3 || !g_ascii_isupper(word[0]))
        return true;
    const char *known = memmem(calendar, sizeof calendar, word, length);
    return !known;
}

static void add_word(struct source *source, const char *word, size_t length)
{
    if (source->length + length + 2 > sizeof source->words)
        return;
    for (size_t i = 0; i < length; i++)
        source->words[source->length++] = g_ascii_isgraph(word[i]) ? word[i] : '?';
    source->words[source->length++] = ' ';
}

static void add_words(struct source *source, const char *text, const char *end)
{
    for (const char *at = text; at < end; at++) {
        const char *word = at;
        while (at < end && in_word(*at))
            at++;
        if (at > word && names_something(word, at - word))
            add_word(source, word, at - word);
    }
}

static bool key_names_process(const char *key, const char *end)
{
    static const char *const stems[] = {"pod", "container", "host", "pid", "instance", "logstream"};
    for (const char *at = key; at < end; at++) {
        char initial = (char)(*at | 0x20);
        for (size_t i = 0; i < G_N_ELEMENTS(stems); i++) {
            if (initial == stems[i][0] && strlen(stems[i]) <= (size_t)(end - at) &&
                !g_ascii_strncasecmp(at, stems[i], strlen(stems[i])))
                return true;
        }
    }
    return false;
}

/* In JSON the fields that name the process may come after the message, among others that differ
 * on every line. This is no parser, since the line may be cut or be one of a larger document. */
static void add_json_fields(struct source *source, const char *json, const char *end)
{
    for (const char *colon = json; (colon = memchr(colon + 1, ':', end - colon - 1));) {
        const char *key = colon[-1] == '"' ? memrchr(json, '"', colon - 1 - json) : NULL;
        if (!key || !key_names_process(key + 1, colon - 1))
            continue;
        const char *value = colon + 1;
        while (value < end && (*value == ' ' || *value == '"'))
            value++;
        const char *after = value;
        while (after < end && in_word(*after))
            after++;
        if (after > value)
            add_word(source, value, after - value);
    }
}

void text_source(const char *line, const char *message, const char *end, struct source *source)
{
    /* Several messages on one line are an array of entries, whose fields cannot be told apart. */
    enum { LONGEST_ENTRY = 8 << 10 };
    const char *json = memchr(line, '{', message - line);
    source->length = 0;
    add_words(source, line, json ? json : message);
    if (json) {
        if (end - json < LONGEST_ENTRY)
            add_json_fields(source, json, end);
        const char *quote = memrchr(json, '"', message - json);
        add_words(source, quote ? quote : json, message);
    }
    source->words[source->length] = '\0';
}

bool source_leads(const struct source *source, const struct source *longer)
{
    return source->length <= longer->length &&
           !memcmp(source->words, longer->words, source->length);
}

bool text_ends_message(const char *text, const char *end)
{
    while (text < end && *text == ' ')
        text++;
    return text == end || *text == '"';
}

/* In `shape`, '9' stands for any digit. */
static bool has_shape(const char *text, const char *end, const char *shape)
{
    for (; *shape && text < end; shape++, text++) {
        if (*shape == '9' ? !g_ascii_isdigit(*text) : *shape != *text)
            return false;
    }
    return !*shape;
}

const char *text_find_timestamp(const char *text, const char *before, const char *end)
{
    for (; text < before; text++) {
        if (g_ascii_isdigit(*text) &&
            (has_shape(text, end, "2099/99/99 ") || has_shape(text, end, "2099-99-99") ||
             has_shape(text, end, "99:99:99")))
            break;
    }
    return text;
}
