#include "tracer/ring_settings.h"

#include "formats/quantity.h"
#include "tracer/recording.h"

#include <math.h>
#include <stdio.h>
#include <string.h>

enum { MAX_ITEM_BYTES = 64 };

static bool refuse(char *problem, const char *text, size_t length, const char *why)
{
    snprintf(problem, RING_PROBLEM_BYTES, "'%.*s' %s",
             (int)(length < MAX_ITEM_BYTES ? length : MAX_ITEM_BYTES), text, why);
    return false;
}

bool ring_parse_size(const char *text, struct ring_settings *settings,
                     char problem[RING_PROBLEM_BYTES])
{
    uint64_t cap = 0;
    if ((strcmp(text, "off") != 0 && !quantity_size(text, &cap)) || (cap && cap < RING_MIN_BYTES) ||
        cap > RING_MAX_BYTES)
        return refuse(problem, text, strlen(text),
                      "is not a size from 1MiB to 16GiB; write one like 64MiB");
    settings->cap = cap;
    return true;
}

static bool parse_item(char *item, struct ring_settings *settings)
{
    char *value = strchr(item, '=');
    if (!value)
        return false;
    *value++ = 0;
    item[strcspn(item, " ")] = 0;
    if (strcmp(item, "goroutines") == 0)
        return !value[strspn(value, "0123456789 ")] && quantity_size(value, &settings->goroutines);
    if (strcmp(item, "budget") == 0)
        return quantity_size(value, &settings->budget_bytes) && settings->budget_bytes;
    int64_t *ns = strcmp(item, "task") == 0       ? &settings->task_ns
                  : strcmp(item, "region") == 0   ? &settings->region_ns
                  : strcmp(item, "pause") == 0    ? &settings->pause_ns
                  : strcmp(item, "delay") == 0    ? &settings->delay_ns
                  : strcmp(item, "interval") == 0 ? &settings->interval_ns
                                                  : NULL;
    if (!ns || !quantity_duration(value, NAN, ns))
        return false;
    *ns += !*ns; /* 0 would mean that nothing was said */
    return true;
}

bool ring_parse_triggers(const char *text, struct ring_settings *settings,
                         char problem[RING_PROBLEM_BYTES])
{
    for (const char *at = text; *(at += strspn(at, ", \t\r\n"));) {
        char item[MAX_ITEM_BYTES];
        size_t length = strcspn(at, ",\r\n");
        snprintf(item, sizeof item, "%.*s", (int)(length < sizeof item ? length : 0), at);
        if (!parse_item(item, settings))
            return refuse(problem, at, length,
                          "is not a trigger; write some of task=100ms,region=10ms,pause=5ms,"
                          "delay=20ms,goroutines=10000,interval=30s,budget=256MiB");
        at += length;
    }
    return true;
}
