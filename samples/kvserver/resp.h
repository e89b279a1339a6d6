/* Redis's protocol, RESP2: requests in, replies out. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* Bytes that belong to someone else. */
struct slice {
    const char *bytes;
    size_t length;
};

#define SLICE(literal) ((struct slice){literal, sizeof(literal) - 1})

bool slice_is(struct slice slice, const char *word); /* in any case */
bool slice_to_integer(struct slice slice, int64_t *value);

/* Zero is empty. Once memory has run out it is `broken`, and takes nothing more. */
struct buffer {
    char *bytes;
    size_t length, capacity;
    bool broken;
};

bool buffer_reserve(struct buffer *buffer, size_t more);

/* Drops the first `length` bytes, and the memory too if that leaves a large buffer empty. */
void buffer_consume(struct buffer *buffer, size_t length);

/* Parses the request at the start of `input` into `words`, an array of slices of it. Returns its
 * length; or 0 if it is not all there, or is malformed, and then `*fault` says how. */
size_t request_parse(struct slice input, struct buffer *words, const char **fault);

void reply_status(struct buffer *out, const char *status);
void reply_error(struct buffer *out, const char *message);
void reply_integer(struct buffer *out, int64_t value);
void reply_string(struct buffer *out, struct slice string); /* nil if it has no `bytes` */
void reply_array(struct buffer *out, size_t count);
