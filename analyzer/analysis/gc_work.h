/* When Ps work for the collector, counted as gctrace counts it: an assist only while it runs, and
 * nothing twice. Part of the analyses that need it, and not one itself. */
#pragma once

#include "analyzer/model/model.h"

enum gc_work_kind {
    GC_WORK_PAUSE, /* takes every P; each of the others takes one */
    GC_WORK_ASSIST,
    GC_WORK_BACKGROUND,
    GC_WORK_IDLE, /* marking on a P that had nothing else to do, so at no cost to the program */
    GC_WORK_KINDS,
};

typedef void gc_work_sink(void *self, enum gc_work_kind kind, int64_t begin, int64_t end);

struct gc_work {
    struct subscriber subscriber;
    const struct trace *trace;
    gc_work_sink *sink;
    void *self;
    int64_t pause_begin; /* of the collector's latest */
};

/* `sink` gets each stretch of work as it ends. */
void gc_work_subscribe(struct gc_work *work, struct trace *trace, gc_work_sink *sink, void *self);
