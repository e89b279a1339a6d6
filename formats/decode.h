/* Reading the wire format: numbers, batch headers, and what the event table says of each code. */
#pragma once

#include <endian.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <string.h>

#include "formats/events.h"

/* Nothing here checks a bound. Keep this many readable bytes after the data, which is more than any
 * event or header takes, and compare the position with the end after each one. */
enum { DECODE_PADDING = 96 };

#define WIRE_NO_THREAD UINT64_MAX

/* Events of Go's allocation experiment, which say nothing about goroutines. */
enum { WIRE_FIRST_EXPERIMENTAL = 128, WIRE_LAST_EXPERIMENTAL = 136 };

static inline uint64_t decode_long_number(const uint8_t **at)
{
    uint64_t value = 0;
    for (int shift = 0; shift < 64; shift += 7) {
        uint8_t byte = *(*at)++;
        value |= (uint64_t)(byte & 0x7f) << shift;
        if (byte < 0x80)
            break;
    }
    return value;
}

/* An unsigned LEB128 number. Up to four bytes take no branch on the length, which is random. */
static inline uint64_t decode_number(const uint8_t **at)
{
    uint32_t word;
    memcpy(&word, *at, sizeof word);
    word = le32toh(word);
    uint32_t last_bytes = ~word & 0x80808080;
    if (__builtin_expect(!last_bytes, 0))
        return decode_long_number(at);
    *at += __builtin_ctz(last_bytes) / 8 + 1;
    word &= (last_bytes ^ (last_bytes - 1)) & 0x7f7f7f7f;
    word -= (word & 0x7f007f00) >> 1;
    return (word & 0xffff) | word >> 16 << 14;
}

struct batch_header {
    uint64_t generation, thread, ticks, size;
    bool experimental;
};

/* Returns where the batch's data begins, or null if these bytes cannot be a batch's header. */
const uint8_t *decode_batch_header(const uint8_t *at, struct batch_header *header);

/* The NN of a header "go 1.NN trace", or 0 if `bytes` do not begin with one. */
enum { WIRE_HEADER_BYTES = 16 };
int decode_version(const uint8_t *bytes, size_t size);

/* How many arguments follow the time difference, or -1 if `code` is not experimental. */
int decode_experimental_arguments(int code);

struct event_spec {
    const char *name; /* null if no event has this code */
    const char *arguments[EV_MAX_ARGS + 1];
    uint8_t count;
    uint8_t stacks, strings; /* a bit for each argument that is such an id */
    int8_t stack;            /* which argument is called "stack", or -1 */
};

/* Indexed by code, up to EV_LIMIT. WIRE_CPU_SAMPLE is there as an event with a stack. */
const struct event_spec *event_specs(void);

/* The number of arguments in a row of the event table, as a constant. */
#define EVENT_ARGUMENT_COUNT(...) (sizeof((const char *[]){"", __VA_ARGS__}) / sizeof(char *) - 1)
