#include "runtime/debug/dump.h"

#include <inttypes.h>
#include <stdarg.h>
#include <stdio.h>

#define AS_TEXT(name, dump_text, trace_text) dump_text,
__attribute__((used)) /* by weft-gdb.py */
static const char *const wait_texts[] = {WAIT_REASONS(AS_TEXT)};
#undef AS_TEXT

static const char *const status_texts[] = {
    [G_DEAD] = "dead", [G_RUNNABLE] = "runnable", [G_RUNNING] = "running", [G_SYSCALL] = "syscall"};

static void describe(struct g_record *record, const struct g *g)
{
    uint8_t status = load_relaxed(&g->status);
    const struct m *m = status == G_WAITING || status == G_RUNNABLE ? load_relaxed(&g->pinned)
                                                                    : load_relaxed(&g->m);
    record->id = g->id;
    record->parent_id = g->parent_id;
    record->created_at = g->created_at;
    record->state = status == G_WAITING ? wait_texts[g->wait_reason] : status_texts[status];
    record->waited = status == G_WAITING ? os_now() - g->waiting_since : 0;
    record->locked = m && m->thread_locks && (m->g == g || load_relaxed(&g->pinned) == m);
}

void dump_record_interrupted(struct g_record *record, const struct g *g, const ucontext_t *where)
{
    describe(record, g);
    callers_interrupted(&record->callers, g, where);
}

void dump_record(struct g_record *record, const struct g *g, const struct context *context)
{
    describe(record, g);
    callers_of(&record->callers, g, context);
    if (!context && !(g->flags & G_UNBOUND))
        record->callers.count = 0;
}

struct output {
    dump_writer *write;
    void *state;
};

__attribute__((format(printf, 2, 3))) static void put(struct output out, const char *format, ...)
{
    char text[2048];
    va_list arguments;
    va_start(arguments, format);
    size_t length = vsnprintf(text, sizeof text, format, arguments);
    va_end(arguments);
    out.write(out.state, text, length < sizeof text ? length : sizeof text - 1);
}

static void put_heading(struct output out, const struct g_record *record)
{
    int64_t milliseconds = record->waited / MILLISECOND;
    put(out, "goroutine %" PRIu64 " [%s", record->id, record->state);
    if (milliseconds >= 60000)
        put(out, ", %" PRId64 " minutes", milliseconds / 60000);
    else if (record->waited)
        put(out, ", %" PRId64 ".%03d seconds", milliseconds / 1000, (int)(milliseconds % 1000));
    put(out, "%s]:\n", record->locked ? ", locked to thread" : "");
}

static void put_frames(struct output out, const struct callers *callers, struct symbols *symbols)
{
    struct symbol *frames[2 * WIRE_MAX_FRAMES];
    size_t count = symbols ? symbols_expand(symbols, callers->flags, callers->pcs, callers->count,
                                            frames, COUNT_OF(frames))
                           : 0;
    for (size_t i = 0; i < count; i++) {
        if (i == count - 1 && callers->count == WIRE_MAX_FRAMES)
            put(out, "...additional frames elided...\n");
        put(out, "%s(...)\n\t%s:%" PRIu32 "\n", frames[i]->function, frames[i]->file,
            frames[i]->line);
    }
    for (size_t i = 0; !count && i < callers->count; i++)
        put(out, "?(...)\n\t?:0 pc=%#" PRIx64 "\n", callers->pcs[i]);
    if (!callers->count)
        put(out, "\tgoroutine running on other thread; stack unavailable\n");
}

static void put_creator(struct output out, const struct g_record *record, struct symbols *symbols)
{
    uint64_t pc = record->created_at;
    struct symbol *site = NULL;
    if (!pc || !symbols || !symbols_expand(symbols, 0, &pc, 1, &site, 1))
        return;
    put(out, "created by %s", site->function);
    if (record->parent_id)
        put(out, " in goroutine %" PRIu64, record->parent_id);
    put(out, "\n\t%s:%" PRIu32 "\n", site->file, site->line);
}

void dump_print(const struct g_record *record, struct symbols *symbols, dump_writer *write,
                void *state)
{
    struct output out = {write, state};
    put_heading(out, record);
    put_frames(out, &record->callers, symbols);
    put_creator(out, record, symbols);
}
