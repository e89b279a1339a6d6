#include "formats/pacer.h"

#include <stddef.h>

enum {
    HEADROOM_PERCENT = 3,
    MINIMUM_HEADROOM = 1 << 20,
    /* The trigger's place between the live heap and the goal, in 64ths: about 70% to 95%. */
    EARLIEST_TRIGGER = 45,
    LATEST_TRIGGER = 61,
};

static uint64_t larger(uint64_t a, uint64_t b)
{
    return a > b ? a : b;
}

static uint64_t smaller(uint64_t a, uint64_t b)
{
    return a < b ? a : b;
}

static uint64_t minus(uint64_t a, uint64_t b)
{
    return a > b ? a - b : 0;
}

/* base + percent% of amount, or PACER_OFF if that is too much to count. */
static uint64_t plus_percent(uint64_t base, uint64_t amount, uint64_t percent)
{
    unsigned __int128 sum = base + (unsigned __int128)amount * percent / 100;
    return sum > PACER_OFF ? PACER_OFF : (uint64_t)sum;
}

static bool same_text(const char *a, const char *b)
{
    while (*a && *a == *b)
        a++, b++;
    return *a == *b;
}

/* Returns what follows the digits, or NULL if there are none or they pass `most`. */
static const char *read_digits(const char *text, uint64_t most, uint64_t *value)
{
    const char *at = text;
    for (*value = 0; *at >= '0' && *at <= '9'; at++) {
        uint64_t digit = (uint64_t)(*at - '0');
        if (*value > (most - digit) / 10)
            return NULL;
        *value = *value * 10 + digit;
    }
    return at == text ? NULL : at;
}

bool pacer_parse_gogc(const char *text, uint64_t *gogc)
{
    uint64_t value = PACER_OFF;
    bool negative = *text == '-';
    if (!same_text(text, "off")) {
        const char *rest = read_digits(text + (negative || *text == '+'), INT32_MAX, &value);
        if (!rest || *rest)
            return false;
    }
    *gogc = negative && value ? PACER_OFF : value;
    return true;
}

bool pacer_parse_limit(const char *text, uint64_t *limit_bytes)
{
    static const struct {
        char name[4];
        unsigned shift;
    } units[] = {{"", 0}, {"B", 0}, {"KiB", 10}, {"MiB", 20}, {"GiB", 30}, {"TiB", 40}};

    if (same_text(text, "off")) {
        *limit_bytes = PACER_OFF;
        return true;
    }
    uint64_t count;
    const char *unit = read_digits(text, INT64_MAX, &count);
    for (size_t i = 0; unit && i < sizeof units / sizeof units[0]; i++) {
        if (same_text(unit, units[i].name) && count <= (uint64_t)INT64_MAX >> units[i].shift) {
            /* The largest number is how Go's own API spells "no limit". */
            *limit_bytes = count == INT64_MAX ? PACER_OFF : count << units[i].shift;
            return true;
        }
    }
    return false;
}

uint64_t pacer_gogc_goal(uint64_t gogc, struct pacer_heap heap)
{
    if (gogc == PACER_OFF)
        return PACER_OFF;
    return larger(plus_percent(heap.live_bytes, heap.live_bytes + heap.root_bytes, gogc),
                  plus_percent(0, PACER_MINIMUM_HEAP, gogc));
}

uint64_t pacer_limit_goal(uint64_t limit_bytes, struct pacer_heap heap)
{
    if (limit_bytes == PACER_OFF)
        return PACER_OFF;
    uint64_t room = minus(limit_bytes, heap.non_heap_bytes);
    /* Cycles end a little past their goal, and the limit should hold even then. */
    uint64_t headroom = larger(room / 100 * HEADROOM_PERCENT, MINIMUM_HEADROOM);
    return larger(heap.live_bytes, larger(minus(room, headroom), headroom));
}

uint64_t pacer_goal(struct pacer_settings settings, struct pacer_heap heap)
{
    return smaller(pacer_gogc_goal(settings.gogc, heap),
                   pacer_limit_goal(settings.limit_bytes, heap));
}

double pacer_cons_mark(uint64_t allocated_bytes, uint64_t scanned_bytes, double busy_share,
                       double idle_share)
{
    const double least_program_share = 0.01;
    if (!scanned_bytes)
        return 0;
    double program_share = 1 - busy_share;
    if (program_share < least_program_share)
        program_share = least_program_share;
    double cons = (double)allocated_bytes / program_share;
    return cons * (busy_share + idle_share) / (double)scanned_bytes;
}

double pacer_remember(struct pacer_history *history, double cons_mark)
{
    double highest = cons_mark;
    for (int i = PACER_HISTORY - 1; i > 0; i--) {
        history->cons_mark[i] = history->cons_mark[i - 1];
        if (history->cons_mark[i] > highest)
            highest = history->cons_mark[i];
    }
    history->cons_mark[0] = cons_mark;
    return highest;
}

uint64_t pacer_runway(double cons_mark, uint64_t scan_bytes)
{
    double program_per_collector = (1 - PACER_BACKGROUND_SHARE) / PACER_BACKGROUND_SHARE;
    double runway = cons_mark * program_per_collector * (double)scan_bytes;
    return runway < (double)INT64_MAX ? (uint64_t)runway : PACER_OFF;
}

uint64_t pacer_trigger(uint64_t goal, uint64_t live_bytes, uint64_t runway)
{
    if (goal == PACER_OFF || goal <= live_bytes)
        return goal;
    uint64_t step = (goal - live_bytes) / 64;
    /* Too early, and a fast allocator keeps the collector always on, with all it allocates black.
     * Too late, and a small heap has no time to mark; a large one needs only a fixed margin. */
    uint64_t earliest = live_bytes + step * EARLIEST_TRIGGER;
    uint64_t latest = larger(live_bytes + step * LATEST_TRIGGER, minus(goal, PACER_MINIMUM_HEAP));
    return smaller(larger(minus(goal, runway), earliest), latest);
}
