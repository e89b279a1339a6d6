/* Tasks, regions and logs: what the program adds to a trace, as with Go's runtime/trace.
 *
 * None of these parks. While nothing is recording, regions and logs cost one test of a flag. Texts
 * are cut to 1,024 bytes. */
#ifndef WEFT_ANNOTATE_H
#define WEFT_ANNOTATE_H

#include <weft/context.h>

/* Begins a task, such as one request, within the parent's task if it has one. Returns a child
 * context that carries it to every context below, or null if memory ran out. */
WEFT_API weft_context *weft_task_begin(weft_context *parent, const char *name);

/* The same, with the trace id and span id of a W3C `traceparent` header:
 * "00-4bf92f3577b34da6a3ce929d0e0e4736-00f067aa0ba902b7-01". One that is null or malformed is
 * ignored, as the standard asks. A task with no ids of its own has its parent's. */
WEFT_API weft_context *weft_task_begin_span(weft_context *parent, const char *name,
                                            const char *traceparent);

/* Ends the task that `context` began, from any goroutine, and frees the caller's share of the
 * context. A task that is never ended so ends when its context's last share is freed. */
WEFT_API void weft_task_end(weft_context *context);

/* The nearest task's number, as traces show it, or 0. */
WEFT_API uint64_t weft_task_id(const weft_context *context);

/* Its W3C ids in lower-case hexadecimal, or "". They live as long as the context. */
WEFT_API const char *weft_task_trace_id(const weft_context *context);
WEFT_API const char *weft_task_span_id(const weft_context *context);

/* A stretch of one goroutine's time. The fields are private. */
typedef struct weft_region {
    const char *name;
    uint64_t task, began, goroutine;
    uint32_t depth;
} weft_region;

/* `name` must last until the region ends. Regions nest: an end that is out of turn, or is made by
 * another goroutine, is left out of the trace. */
WEFT_API weft_region weft_region_begin(const weft_context *context, const char *name);
WEFT_API void weft_region_end(weft_region region);

/* Logs a message in the context's task. `category` may be null. */
WEFT_API void weft_log(const weft_context *context, const char *category, const char *message);

/* Formats nothing while nothing is recording. */
WEFT_API __attribute__((format(printf, 3, 4))) void
weft_logf(const weft_context *context, const char *category, const char *format, ...);

#endif
