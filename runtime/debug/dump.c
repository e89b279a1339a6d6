#include "runtime/debug/dump.h"

#include <inttypes.h>
#include <stdio.h>
#include <string.h>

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

/* Pieces are joined by hand, since printf would take most of a large dump's time. */
struct output {
    dump_writer *write;
    void *state;
    size_t length;
    char text[4096];
};

static void flush(struct output *out)
{
    out->write(out->state, out->text, out->length);
    out->length = 0;
}

ALWAYS_INLINE void put(struct output *out, const char *text)
{
    size_t length = strlen(text);
    length = length < sizeof out->text ? length : sizeof out->text;
    if (out->length + length > sizeof out->text)
        flush(out);
    memcpy(out->text + out->length, text, length);
    out->length += length;
}

static void put_decimal(struct output *out, uint64_t number, int least_digits)
{
    char digits[24] = {0}, *first = digits + sizeof digits - 1;
    for (; number || least_digits > 0; number /= 10, least_digits--)
        *--first = (char)('0' + number % 10);
    put(out, first);
}

static void put_place(struct output *out, const struct symbol *frame)
{
    put(out, "\n\t");
    put(out, frame->file);
    put(out, ":");
    put_decimal(out, frame->line, 1);
    put(out, "\n");
}

static void put_heading(struct output *out, const struct g_record *record)
{
    int64_t milliseconds = record->waited / MILLISECOND;
    put(out, "goroutine ");
    put_decimal(out, record->id, 1);
    put(out, " [");
    put(out, record->state);
    if (milliseconds >= 60000) {
        put(out, ", ");
        put_decimal(out, milliseconds / 60000, 1);
        put(out, " minutes");
    } else if (record->waited > 0) {
        put(out, ", ");
        put_decimal(out, milliseconds / 1000, 1);
        put(out, ".");
        put_decimal(out, milliseconds % 1000, 3);
        put(out, " seconds");
    }
    put(out, record->locked ? ", locked to thread]:\n" : "]:\n");
}

static void put_frames(struct output *out, const struct callers *callers, struct symbols *symbols)
{
    struct symbol *frames[2 * WIRE_MAX_FRAMES];
    size_t count = symbols ? symbols_expand(symbols, callers->flags, callers->pcs, callers->count,
                                            frames, COUNT_OF(frames))
                           : 0;
    for (size_t i = 0; i < count; i++) {
        if (i == count - 1 && callers->count == WIRE_MAX_FRAMES)
            put(out, "...additional frames elided...\n");
        put(out, frames[i]->function);
        put(out, "(...)");
        put_place(out, frames[i]);
    }
    for (size_t i = 0; !count && i < callers->count; i++) {
        char bare[48];
        snprintf(bare, sizeof bare, "?(...)\n\t?:0 pc=%#" PRIx64 "\n", callers->pcs[i]);
        put(out, bare);
    }
    if (!callers->count)
        put(out, "\tgoroutine running on other thread; stack unavailable\n");
}

static void put_creator(struct output *out, const struct g_record *record, struct symbols *symbols)
{
    uint64_t pc = record->created_at;
    struct symbol *site = NULL;
    if (!pc || !symbols || !symbols_expand(symbols, 0, &pc, 1, &site, 1))
        return;
    put(out, "created by ");
    put(out, site->function);
    if (record->parent_id) {
        put(out, " in goroutine ");
        put_decimal(out, record->parent_id, 1);
    }
    put_place(out, site);
}

void dump_print(const struct g_record *record, struct symbols *symbols, dump_writer *write,
                void *state)
{
    struct output out; /* not zeroed, for speed */
    out.write = write;
    out.state = state;
    out.length = 0;
    put_heading(&out, record);
    put_frames(&out, &record->callers, symbols);
    put_creator(&out, record, symbols);
    flush(&out);
}
