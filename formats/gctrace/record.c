#include "formats/gctrace/record.h"

#include "formats/pacer.h"

#include <string.h>

/* '#' is a whole number and '~' one that may have decimals. A space matches any number of spaces,
 * even none: wrapping a line eats them. '?' marks the two places where versions differ. */
static const char pattern[] = "gc # @~s #% ?(checking for goroutine leaks): ~+~+~ ms clock, "
                              "~+~/~/~+~ ms cpu, #->#-># MB, # MB goal, # "
                              "?MB stacks, # MB globals, # P";

enum field {
    NUMBER,
    START,
    PERCENT,
    FIRST_PAUSE,
    MARK,
    LAST_PAUSE,
    FIRST_PAUSE_CPU,
    ASSIST_CPU,
    BACKGROUND_CPU,
    IDLE_CPU,
    LAST_PAUSE_CPU,
    HEAP_START,
    HEAP_END,
    HEAP_LIVE,
    GOAL,
    STACKS,
    GLOBALS,
    PROCS,
};

enum {
    PATTERN_END = sizeof pattern - 1,
    MOST_DIGITS = 15,
    MOST_DECIMALS = 6, /* a '~' is stored in millionths */
    MOST_MIB = 1 << 28,
    MOST_PROCS = 1 << 16,
};

#define HOT static inline __attribute__((always_inline))

HOT void close_number(struct record *record, unsigned place)
{
    static const uint64_t millionths[] = {1000000, 1000000, 100000, 10000, 1000, 100, 10, 1};
    uint64_t *value = &record->values[record->field];
    if (pattern[place] == '~' &&
        __builtin_mul_overflow(*value, millionths[record->decimals], value))
        *value = UINT64_MAX;
    record->digits = record->decimals = 0;
    record->field++;
    record->place = place + 1;
}

void record_close_number(struct record *record)
{
    if (record->digits)
        close_number(record, record->place);
}

HOT const char *read_number(struct record *record, char kind, const char *at, const char *end)
{
    uint64_t value = record->values[record->field];
    unsigned digits = record->digits, decimals = record->decimals;
    for (; at < end; at++) {
        unsigned digit = (unsigned)(*at - '0');
        bool after_zero = digits && !value && !decimals; /* what follows is not of this number */
        if (digit < 10 && !after_zero && digits < MOST_DIGITS && decimals <= MOST_DECIMALS) {
            value = value * 10 + digit;
            digits++;
            decimals += decimals > 0;
        } else if (*at == '.' && digits && !decimals && kind == '~') {
            decimals = 1;
        } else {
            break;
        }
    }
    record->values[record->field] = value;
    record->digits = (uint8_t)digits;
    record->decimals = (uint8_t)decimals;
    return at;
}

/* At a '?': goes into the optional part if `next` begins it, and otherwise past it. */
HOT bool choose(struct record *record, unsigned place, char next)
{
    const char *part = &pattern[place + 1];
    if (next == *part) {
        record->has_roots = record->field > STACKS;
        record->place = place + 1;
    } else if (next == ':' && record->field == FIRST_PAUSE) {
        record->place = (uint8_t)(strchr(part, ':') - pattern);
    } else if (next == 'P' && record->field == GLOBALS) {
        record->values[PROCS] = record->values[STACKS];
        record->values[STACKS] = 0;
        record->place = PATTERN_END - 1;
    } else {
        return false;
    }
    return true;
}

/* Matches the character of the pattern at `place`, which is the record's. False to stop there. */
HOT bool step(struct record *restrict record, unsigned place, const char **text, const char *end)
{
    char wanted = pattern[place];
    if (wanted == '#' || wanted == '~') {
        *text = read_number(record, wanted, *text, end);
        if (*text == end || !record->digits)
            return false;
        close_number(record, place);
        return true;
    }
    if (wanted == '?')
        return choose(record, place, **text);
    if (wanted == ' ') {
        while (*text < end && **text == ' ')
            ++*text;
        if (*text == end)
            return false;
    } else if (wanted == **text) {
        ++*text;
    } else {
        return false;
    }
    record->place = place + 1;
    return true;
}

/* Unrolled, the pattern compiles into a matcher for itself. */
const char *record_advance(struct record *restrict record, const char *text, const char *end)
{
#pragma GCC unroll 160
    for (unsigned place = 0; place < PATTERN_END; place++)
        if (record->place == place && (text >= end || !step(record, place, &text, end)))
            break;
    return text;
}

bool record_is_complete(const struct record *record)
{
    return record->place == PATTERN_END;
}

bool record_is_certain(const struct record *record)
{
    return record->field > START || (record->field == START && record->digits);
}

static bool is_possible(const uint64_t *values)
{
    const uint64_t day_ns = 86400 * UINT64_C(1000000000), decade_us = 3650 * (day_ns / 1000);
    for (int field = FIRST_PAUSE; field <= GLOBALS; field++) {
        if (field != GOAL && values[field] > (field < HEAP_START ? day_ns : MOST_MIB))
            return false;
    }
    return values[NUMBER] <= UINT32_MAX && values[START] <= decade_us && values[PROCS] &&
           values[PROCS] <= MOST_PROCS;
}

bool record_is_coherent(const struct record *record)
{
    const uint64_t *values = record->values, slack_ns = 1000000, slack_mib = 16, many_procs = 512;
    if (!is_possible(values) || values[PROCS] > many_procs)
        return false;
    uint64_t clock = values[FIRST_PAUSE] + values[MARK] + values[LAST_PAUSE];
    for (int field = FIRST_PAUSE_CPU; field <= LAST_PAUSE_CPU; field++) {
        if (values[field] > 2 * clock * values[PROCS] + slack_ns)
            return false;
    }
    uint64_t heap = values[HEAP_END] + slack_mib;
    return values[HEAP_START] <= heap && values[HEAP_LIVE] <= heap &&
           values[HEAP_END] <= 8 * (values[HEAP_START] + slack_mib) &&
           (values[GOAL] <= 64 * heap || values[GOAL] > MOST_MIB);
}

bool record_to_cycle(const struct record *record, struct gctrace_cycle *cycle)
{
    const uint64_t *values = record->values;
    if (!is_possible(values))
        return false;
    *cycle = (struct gctrace_cycle){
        .number = (uint32_t)values[NUMBER],
        .procs = (uint32_t)values[PROCS],
        .has_roots = record->has_roots,
        .start_ns = (int64_t)values[START] * 1000,
        .first_pause_ns = (int64_t)values[FIRST_PAUSE],
        .mark_ns = (int64_t)values[MARK],
        .last_pause_ns = (int64_t)values[LAST_PAUSE],
        .pause_cpu_ns = (int64_t)(values[FIRST_PAUSE_CPU] + values[LAST_PAUSE_CPU]),
        .assist_cpu_ns = (int64_t)values[ASSIST_CPU],
        .background_cpu_ns = (int64_t)values[BACKGROUND_CPU],
        .idle_cpu_ns = (int64_t)values[IDLE_CPU],
        .start_bytes = values[HEAP_START] << 20,
        .end_bytes = values[HEAP_END] << 20,
        .live_bytes = values[HEAP_LIVE] << 20,
        .root_bytes = (values[STACKS] + values[GLOBALS]) << 20,
        .goal_bytes = values[GOAL] > MOST_MIB ? PACER_OFF : values[GOAL] << 20,
    };
    return true;
}
