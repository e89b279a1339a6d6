/* Encodes the pieces of Go's wire format. Each function returns the end of what it wrote. */
#pragma once

#include "formats/encode.h"
#include "formats/events.h"

#include <stddef.h>
#include <stdint.h>
#include <string.h>

enum {
    MAX_EVENT_BYTES = 1 + (1 + EV_MAX_ARGS) * MAX_NUMBER_BYTES,
    MAX_BATCH_HEAD_BYTES = 2 + 4 * MAX_NUMBER_BYTES,
};

/* An array and its count, from a list that ends with a spare 0, so that it is never empty. */
#define EVENT_ARGS(...) \
    (const uint64_t[]){__VA_ARGS__}, sizeof((const uint64_t[]){__VA_ARGS__}) / sizeof(uint64_t) - 1

static inline __attribute__((always_inline)) uint8_t *
put_event(uint8_t *at, uint8_t code, uint64_t time, const uint64_t *args, size_t count)
{
    *at++ = code;
    at = put_number(at, time);
#pragma GCC unroll 5
    for (size_t i = 0; i < count; i++)
        at = put_number(at, args[i]);
    return at;
}

static inline uint8_t *put_string(uint8_t *at, uint64_t id, const char *text, size_t length)
{
    *at++ = WIRE_STRING;
    at = put_number(put_number(at, id), length);
    memcpy(at, text, length);
    return at + length;
}

/* The head of a batch whose body has `bytes`. A `section`, such as WIRE_STRINGS, opens the body;
 * a batch of timed events has 0. */
static inline uint8_t *put_batch_head(uint8_t *at, uint64_t generation, uint64_t thread,
                                      uint64_t time, uint8_t section, size_t bytes)
{
    uint64_t args[] = {thread, time, bytes + (section != 0)};
    at = put_event(at, WIRE_BATCH, generation, args, 3);
    if (section)
        *at++ = section;
    return at;
}
