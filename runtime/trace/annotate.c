#include "runtime/context/context.h"
#include "runtime/trace/events.h"
#include "runtime/trace/hooks.h"
#include "runtime/trace/triggers.h"

#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>

enum { TRACE_ID_DIGITS = 32, SPAN_ID_DIGITS = 16 };

struct span {
    char trace_id[TRACE_ID_DIGITS + 1], span_id[SPAN_ID_DIGITS + 1];
    uint64_t high, low, span;
};

/* Lies after the context that began it. */
struct task {
    uint64_t id, began; /* `began` is 0 if nothing was recording */
    struct span span;
    _Atomic bool ended;
};

struct annotation {
    struct m *m;
    struct writer *writer;
};

ALWAYS_INLINE bool annotation_begin(struct annotation *annotation)
{
    if (likely(!load_relaxed(&tracing)))
        return false;
    annotation->m = runtime_enter();
    annotation->writer = events_begin(annotation->m);
    if (!annotation->writer)
        runtime_leave(annotation->m);
    return annotation->writer;
}

ALWAYS_INLINE void annotation_end(const struct annotation *annotation)
{
    events_end(annotation->m);
    runtime_leave(annotation->m);
}

/* A region's two ends must bear the same name, so an event whose name does not fit is not kept. */
static uint32_t intern_name(struct writer *writer, const char *name)
{
    uint32_t id = table_string(writer->recording, writer->generation, name ? name : "");
    if (!id)
        writer_break(writer);
    return id;
}

/* Written at both ends of a task, since a snapshot may hold only one. */
static void write_span(struct writer *writer, const struct task *task)
{
    if (task->span.span)
        WRITE(writer, TASK_SPAN, task->id, task->span.high, task->span.low, task->span.span);
}

static void end_task(weft_context *context)
{
    struct task *task = context_extra(context);
    struct annotation at;
    if (atomic_exchange(&task->ended, true) || !annotation_begin(&at))
        return;
    write_span(at.writer, task);
    WRITE(at.writer, TASK_END, task->id, stack_here(at.m));
    if (task->began)
        trigger_check(TRIGGER_TASK, at.writer->time - task->began);
    annotation_end(&at);
}

static const struct task *nearest_task(const weft_context *context)
{
    static const struct task none;
    while (context && context->on_free != end_task)
        context = context->parent;
    return context ? context_extra((weft_context *)context) : &none;
}

/* Reads a dash and then `count` digits into `digits`, and moves `*text` past them. */
static bool read_field(const char **text, char *digits, size_t count)
{
    if (**text != '-' || strspn(*text + 1, "0123456789abcdefABCDEF") != count)
        return false;
    for (size_t i = 0; i < count; i++)
        digits[i] = (char)((*text)[1 + i] | 0x20);
    *text += 1 + count;
    return true;
}

static uint64_t half_of(const char *digits)
{
    char half[SPAN_ID_DIGITS + 1] = {0};
    memcpy(half, digits, SPAN_ID_DIGITS);
    return strtoull(half, NULL, 16);
}

static bool parse_traceparent(const char *text, struct span *span)
{
    char flags[2];
    *span = (struct span){0};
    text += strspn(text, " \t");
    if (strspn(text, "0123456789abcdef") != 2 || strncmp(text, "ff", 2) == 0)
        return false;
    text += 2;
    if (!read_field(&text, span->trace_id, TRACE_ID_DIGITS) ||
        !read_field(&text, span->span_id, SPAN_ID_DIGITS) || !read_field(&text, flags, 2))
        return false;
    span->high = half_of(span->trace_id);
    span->low = half_of(span->trace_id + SPAN_ID_DIGITS);
    span->span = half_of(span->span_id);
    return (span->high || span->low) && span->span;
}

ALWAYS_INLINE weft_context *begin_task(weft_context *parent, const char *name,
                                       const char *traceparent)
{
    static _Atomic uint64_t last_id;
    weft_context *context = context_make(parent, sizeof(struct task));
    if (!context)
        return NULL;
    const struct task *outer = nearest_task(parent);
    struct task *task = context_extra(context);
    context->on_free = end_task;
    task->id = ++last_id;
    if (!traceparent || !parse_traceparent(traceparent, &task->span))
        task->span = outer->span;

    struct annotation at;
    if (annotation_begin(&at)) {
        uint32_t text = intern_name(at.writer, name);
        WRITE(at.writer, TASK_BEGIN, task->id, outer->id, text, stack_here(at.m));
        write_span(at.writer, task);
        task->began = at.writer->time;
        annotation_end(&at);
    }
    return context;
}

weft_context *weft_task_begin(weft_context *parent, const char *name)
{
    return begin_task(parent, name, NULL);
}

weft_context *weft_task_begin_span(weft_context *parent, const char *name, const char *traceparent)
{
    return begin_task(parent, name, traceparent);
}

void weft_task_end(weft_context *context)
{
    if (context && context->on_free == end_task)
        end_task(context);
    weft_context_free(context);
}

uint64_t weft_task_id(const weft_context *context)
{
    return nearest_task(context)->id;
}

const char *weft_task_trace_id(const weft_context *context)
{
    return nearest_task(context)->span.trace_id;
}

const char *weft_task_span_id(const weft_context *context)
{
    return nearest_task(context)->span.span_id;
}

weft_region weft_region_begin(const weft_context *context, const char *name)
{
    struct annotation at;
    if (!annotation_begin(&at))
        return (weft_region){0};
    struct g *g = at.m->g;
    weft_region region = {name, weft_task_id(context), at.writer->time, g->id, 0};
    if (g->trace.regions < UINT16_MAX) {
        region.depth = ++g->trace.regions;
        if (!load_relaxed(&tracer.recording.header->has_regions))
            tracer.recording.header->has_regions = true;
        uint32_t text = intern_name(at.writer, name);
        WRITE(at.writer, REGION_BEGIN, region.task, text, stack_here(at.m));
    }
    annotation_end(&at);
    return region;
}

/* Go's parser refuses a whole trace for one region that ends out of turn. */
void weft_region_end(weft_region region)
{
    struct annotation at;
    if (!region.depth || !annotation_begin(&at))
        return;
    struct g *g = at.m->g;
    if (g->id == region.goroutine && g->trace.regions == region.depth) {
        g->trace.regions--;
        uint32_t text = intern_name(at.writer, region.name);
        WRITE(at.writer, REGION_END, region.task, text, stack_here(at.m));
        trigger_check(TRIGGER_REGION, at.writer->time - region.began);
    }
    annotation_end(&at);
}

ALWAYS_INLINE void write_log(const weft_context *context, const char *category, const char *message)
{
    struct annotation at;
    if (!annotation_begin(&at))
        return;
    uint32_t kind = intern_name(at.writer, category);
    uint32_t text = writer_unique_string(at.writer, message ? message : "");
    WRITE(at.writer, LOG, weft_task_id(context), kind, text, stack_here(at.m));
    annotation_end(&at);
}

void weft_log(const weft_context *context, const char *category, const char *message)
{
    write_log(context, category, message);
}

void weft_logf(const weft_context *context, const char *category, const char *format, ...)
{
    if (!load_relaxed(&tracing))
        return;
    char message[WIRE_MAX_STRING_BYTES + 4];
    va_list arguments;
    va_start(arguments, format);
    int length = vsnprintf(message, sizeof message, format, arguments);
    va_end(arguments);
    write_log(context, category, length < 0 ? format : message);
}
