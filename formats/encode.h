/* The unsigned LEB128 numbers of Go's wire format, which are also protobuf's varints. */
#pragma once

#include <stdint.h>

enum { MAX_NUMBER_BYTES = 10 };

/* Returns the end of what it wrote. */
static inline __attribute__((always_inline)) uint8_t *put_number(uint8_t *at, uint64_t value)
{
    for (; value >= 0x80; value >>= 7)
        *at++ = value | 0x80;
    *at++ = value;
    return at;
}
