#include "resp.h"

#include <stdlib.h>
#include <string.h>
#include <strings.h>

enum {
    SMALLEST_BUFFER = 4 << 10,
    LARGE_BUFFER = 256 << 10,
    MAX_LINE = 64 << 10,
    MAX_WORDS = 1 << 20,
    MAX_REQUEST = 512 << 20,
};

bool slice_is(struct slice slice, const char *word)
{
    return strlen(word) == slice.length && strncasecmp(slice.bytes, word, slice.length) == 0;
}

bool slice_to_integer(struct slice slice, int64_t *value)
{
    size_t first = slice.length && slice.bytes[0] == '-';
    *value = 0;
    for (size_t i = first; i < slice.length; i++) {
        int digit = slice.bytes[i] - '0';
        if (digit < 0 || digit > 9 || __builtin_mul_overflow(*value, 10, value) ||
            __builtin_add_overflow(*value, first ? -digit : digit, value))
            return false;
    }
    return slice.length > first;
}

bool buffer_reserve(struct buffer *buffer, size_t more)
{
    if (!buffer->broken && (!buffer->bytes || buffer->capacity - buffer->length < more)) {
        size_t capacity = buffer->capacity ? buffer->capacity : SMALLEST_BUFFER;
        while (capacity - buffer->length < more)
            capacity *= 2;
        char *bytes = realloc(buffer->bytes, capacity);
        if (bytes)
            *buffer = (struct buffer){bytes, buffer->length, capacity, false};
        buffer->broken = !bytes;
    }
    return !buffer->broken;
}

static void buffer_append(struct buffer *buffer, const void *bytes, size_t length)
{
    if (buffer_reserve(buffer, length)) {
        memcpy(buffer->bytes + buffer->length, bytes, length);
        buffer->length += length;
    }
}

void buffer_consume(struct buffer *buffer, size_t length)
{
    buffer->length -= length;
    if (length && buffer->length) {
        memmove(buffer->bytes, buffer->bytes + length, buffer->length);
    } else if (!buffer->length && buffer->capacity > LARGE_BUFFER) {
        free(buffer->bytes);
        *buffer = (struct buffer){.broken = buffer->broken};
    }
}

struct parser {
    struct slice input;
    size_t at;
    const char *fault;
};

static bool take_line(struct parser *parser, struct slice *line)
{
    const char *start = parser->input.bytes + parser->at;
    size_t left = parser->input.length - parser->at;
    const char *end = memchr(start, '\n', left < MAX_LINE ? left : MAX_LINE);
    if (!end) {
        if (left >= MAX_LINE)
            parser->fault = "ERR Protocol error: a line is longer than 64 KiB";
        return false;
    }
    *line = (struct slice){start, end - start - (end > start && end[-1] == '\r')};
    parser->at += end - start + 1;
    return true;
}

static bool take_count(struct parser *parser, char mark, int64_t most, int64_t *count)
{
    struct slice line;
    if (!take_line(parser, &line))
        return false;
    if (!line.length || line.bytes[0] != mark ||
        !slice_to_integer((struct slice){line.bytes + 1, line.length - 1}, count) || *count < 0)
        parser->fault = "ERR Protocol error: expected a length";
    else if (*count > most)
        parser->fault = "ERR Protocol error: a request is over 512 MiB or 1,048,576 words";
    return !parser->fault;
}

static bool take_array(struct parser *parser, struct buffer *words)
{
    int64_t count, length;
    if (!take_count(parser, '*', MAX_WORDS, &count))
        return false;
    for (; count; count--) {
        if (!take_count(parser, '$', MAX_REQUEST - (int64_t)parser->at, &length) ||
            parser->input.length - parser->at < (size_t)length + 2)
            return false;
        struct slice word = {parser->input.bytes + parser->at, length};
        if (memcmp(word.bytes + length, "\r\n", 2) != 0) {
            parser->fault = "ERR Protocol error: a string is longer than it said";
            return false;
        }
        buffer_append(words, &word, sizeof word);
        parser->at += length + 2;
    }
    return true;
}

/* A request as typed into netcat. */
static bool take_inline(struct parser *parser, struct buffer *words)
{
    struct slice line;
    if (!take_line(parser, &line))
        return false;
    /* Or a web page could have a browser post commands to this port. */
    if (memmem(line.bytes, line.length, " HTTP/1.", strlen(" HTTP/1."))) {
        parser->fault = "ERR Protocol error: this is not an HTTP server";
        return false;
    }
    for (const char *at = line.bytes, *end = at + line.length; at < end;) {
        const char *space = memchr(at, ' ', end - at);
        struct slice word = {at, (space ? space : end) - at};
        if (word.length)
            buffer_append(words, &word, sizeof word);
        at += word.length + 1;
    }
    return true;
}

size_t request_parse(struct slice input, struct buffer *words, const char **fault)
{
    struct parser parser = {.input = input};
    buffer_consume(words, words->length);
    bool whole = input.length && (input.bytes[0] == '*' ? take_array : take_inline)(&parser, words);
    *fault = words->broken ? "ERR out of memory" : parser.fault;
    return whole && !*fault ? parser.at : 0;
}

static void reply_line(struct buffer *out, char mark, const char *text)
{
    buffer_append(out, &mark, 1);
    buffer_append(out, text, strlen(text));
    buffer_append(out, "\r\n", 2);
}

/* By hand, since snprintf would take longer than the rest of a GET. */
static void reply_number(struct buffer *out, char mark, int64_t value)
{
    char text[24], *end = text + sizeof text, *at = end;
    *--at = '\n';
    *--at = '\r';
    uint64_t size = value < 0 ? -(uint64_t)value : (uint64_t)value;
    do
        *--at = (char)('0' + size % 10);
    while (size /= 10);
    if (value < 0)
        *--at = '-';
    *--at = mark;
    buffer_append(out, at, end - at);
}

void reply_status(struct buffer *out, const char *status)
{
    reply_line(out, '+', status);
}

void reply_error(struct buffer *out, const char *message)
{
    reply_line(out, '-', message);
}

void reply_integer(struct buffer *out, int64_t value)
{
    reply_number(out, ':', value);
}

void reply_string(struct buffer *out, struct slice string)
{
    reply_number(out, '$', string.bytes ? (int64_t)string.length : -1);
    if (string.bytes) {
        buffer_append(out, string.bytes, string.length);
        buffer_append(out, "\r\n", 2);
    }
}

void reply_array(struct buffer *out, size_t count)
{
    reply_number(out, '*', (int64_t)count);
}
