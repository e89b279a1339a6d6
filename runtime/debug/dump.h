/* Goroutines as text, in the layout of Go's tracebacks. */
#pragma once

#include "runtime/sched/sched.h"
#include "runtime/trace/callers.h"

/* What is known of a goroutine at one moment. */
struct g_record {
    uint64_t id, parent_id;
    const char *state; /* static text: its status, or why it waits */
    int64_t waited;
    bool locked;
    uintptr_t created_at;
    struct callers callers; /* none if its stack could not be read */
};

/* `context` is what g_inspect gave, or null. Callable inside the runtime and in a signal handler.
 */
void dump_record(struct g_record *record, const struct g *g, const struct context *context);

/* As dump_record, for a goroutine that was interrupted at `where`. */
void dump_record_interrupted(struct g_record *record, const struct g *g, const ucontext_t *where);

typedef void dump_writer(void *state, const char *text, size_t length);

/* Calls malloc, unless `symbols` is null: then it prints bare addresses. */
void dump_print(const struct g_record *record, struct symbols *symbols, dump_writer *write,
                void *state);
