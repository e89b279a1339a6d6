/* Bitmaps, as arrays of 64-bit words, and a little arithmetic. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

static inline uint64_t min_u64(uint64_t a, uint64_t b)
{
    return a < b ? a : b;
}

static inline uint64_t max_u64(uint64_t a, uint64_t b)
{
    return a > b ? a : b;
}

/* a - b, or 0 if b is the greater. */
static inline uint64_t excess(uint64_t a, uint64_t b)
{
    return a > b ? a - b : 0;
}

static inline uint64_t round_up(uint64_t value, uint64_t step)
{
    return (value + step - 1) / step * step;
}

static inline bool bit_get(const uint64_t *bits, size_t index)
{
    return bits[index / 64] >> index % 64 & 1;
}

/* Which bits of word number `word` lie in [from, end). The word must overlap that range. */
static inline uint64_t bits_within(size_t word, size_t from, size_t end)
{
    uint64_t mask = from > word * 64 ? UINT64_MAX << from % 64 : UINT64_MAX;
    return end < word * 64 + 64 ? mask & ~(UINT64_MAX << end % 64) : mask;
}

/* The first bit in [from, end) that has `value`, or `end`. */
static inline size_t bits_find(const uint64_t *bits, size_t from, size_t end, bool value)
{
    for (size_t word = from / 64; word * 64 < end; word++) {
        uint64_t found = (value ? bits[word] : ~bits[word]) & bits_within(word, from, end);
        if (found)
            return word * 64 + __builtin_ctzll(found);
    }
    return end;
}

/* Gives `value` to each bit in [from, end), and returns how many that changed. */
static inline size_t bits_fill(uint64_t *bits, size_t from, size_t end, bool value)
{
    size_t changed = 0;
    for (size_t word = from / 64; word * 64 < end; word++) {
        uint64_t flip = (value ? ~bits[word] : bits[word]) & bits_within(word, from, end);
        changed += __builtin_popcountll(flip);
        bits[word] ^= flip;
    }
    return changed;
}
