#include "runtime/trace/clock.h"

#include <string.h>

/* Readings are good to some 30 ns, so this gives the first generation one part in 10,000. */
enum { CALIBRATION = 300 * MICROSECOND, READINGS = 4 };

struct reading {
    int64_t ns;
    uint64_t counter;
};

static struct reading origin;
static bool counter_is_fit;

/* The best of a few, since the thread may lose its CPU in the middle of one. */
static struct reading read_both(void)
{
    struct reading best = {0};
    uint64_t narrowest = UINT64_MAX;
    for (int i = 0; i < READINGS; i++) {
        uint64_t before = arch_ticks();
        int64_t ns = os_now();
        uint64_t width = arch_ticks() - before;
        if (width < narrowest) {
            narrowest = width;
            best = (struct reading){ns, before + width / 2};
        }
    }
    return best;
}

static int64_t scale_until(struct reading now)
{
    return (int64_t)(((__int128)(now.ns - origin.ns) << 32) / TICK_NS /
                     (now.counter - origin.counter));
}

void clock_prepare(void)
{
    char source[32];
    origin = read_both();
    counter_is_fit =
        os_read_file("/sys/devices/system/clocksource/clocksource0/current_clocksource", source,
                     sizeof source) &&
        strcmp(source, ARCH_TICKS_CLOCKSOURCE "\n") == 0;
}

struct trace_clock clock_start(void)
{
    struct reading now = read_both();
    if (!counter_is_fit)
        return (struct trace_clock){.time = now.ns / TICK_NS};
    while (now.ns - origin.ns < CALIBRATION)
        now = read_both();
    return (struct trace_clock){now.ns / TICK_NS, now.counter, scale_until(now)};
}

struct trace_clock clock_continue(const struct trace_clock *previous)
{
    struct reading now = read_both();
    if (!previous->scale)
        return (struct trace_clock){.time = now.ns / TICK_NS};
    return (struct trace_clock){clock_at(previous, now.counter), now.counter, scale_until(now)};
}
