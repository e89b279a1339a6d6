#include "formats/decode.h"

#include <pthread.h>

const uint8_t *decode_batch_header(const uint8_t *at, struct batch_header *header)
{
    header->experimental = *at == WIRE_EXPERIMENTAL_BATCH;
    if (*at != WIRE_BATCH && !header->experimental)
        return NULL;
    at += 1 + header->experimental;
    header->generation = decode_number(&at);
    header->thread = decode_number(&at);
    header->ticks = decode_number(&at);
    header->size = decode_number(&at);
    return header->generation != 0 && header->size <= WIRE_MAX_BATCH_BYTES ? at : NULL;
}

int decode_version(const uint8_t *bytes, size_t size)
{
    static const char prefix[] = "go 1.", suffix[] = " trace";
    if (size < WIRE_HEADER_BYTES || memcmp(bytes, prefix, strlen(prefix)) != 0)
        return 0;
    int version = 0;
    size_t at = strlen(prefix);
    for (; at < strlen(prefix) + 3 && bytes[at] >= '0' && bytes[at] <= '9'; at++)
        version = version * 10 + bytes[at] - '0';
    return memcmp(bytes + at, suffix, sizeof suffix) == 0 ? version : 0;
}

int decode_experimental_arguments(int code)
{
    /* Spans, heap objects and stacks: each as it stands, allocated and freed. */
    static const int counts[] = {3, 3, 1, 2, 2, 1, 2, 2, 1};
    if (code < WIRE_FIRST_EXPERIMENTAL || code > WIRE_LAST_EXPERIMENTAL)
        return -1;
    return counts[code - WIRE_FIRST_EXPERIMENTAL];
}

#define AS_SPEC(id, code, ...) [code] = {.arguments = {__VA_ARGS__}, .name = #id},
static struct event_spec specs[EV_LIMIT] = {TRACE_EVENTS(AS_SPEC)
                                                AS_SPEC(CPU_SAMPLE, WIRE_CPU_SAMPLE, "stack")};
#undef AS_SPEC

static void describe_arguments(void)
{
    for (struct event_spec *spec = specs; spec < specs + EV_LIMIT; spec++) {
        spec->stack = -1;
        for (const char *name; (name = spec->arguments[spec->count]); spec->count++) {
            spec->stacks |= (strstr(name, "stack") != NULL) << spec->count;
            spec->strings |= (strstr(name, "_string") != NULL) << spec->count;
            if (strcmp(name, "stack") == 0)
                spec->stack = (int8_t)spec->count;
        }
    }
}

/* libweft calls this too, so it does without GLib. */
const struct event_spec *event_specs(void)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, describe_arguments);
    return specs;
}
