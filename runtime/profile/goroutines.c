/* The goroutine profile. The world is not stopped: with a million goroutines that would be a long
 * pause, and it could not be had at all from a program that is stuck. Each goroutine is read in
 * turn, and read again if it moved meanwhile. */
#include "runtime/debug/dump.h"
#include "runtime/profile/sources.h"

enum { PATIENCE = 10 * MILLISECOND };

static bool is_the_programs(const struct g *g)
{
    return load_acquire(&g->status) != G_DEAD && !(g->flags & (G_SYSTEM | G_FOREIGN));
}

static bool read_once(struct g *g, g_inspector *read, void *state)
{
    const struct context *context = load_acquire(&g->context);
    if (!context && !(g->flags & G_UNBOUND))
        return g_inspect_on_thread(g, read, state);
    uint64_t id = g->id;
    int64_t since = g->waiting_since;
    read(state, g, context);
    atomic_thread_fence(memory_order_acquire);
    return load_relaxed(&g->context) == context && g->id == id && g->waiting_since == since;
}

/* Returns false if there is no goroutine to show in this slot. `read` may be called again. */
static bool read_goroutine(struct g *g, g_inspector *read, void *state)
{
    int64_t give_up = 0;
    for (unsigned round = 0; is_the_programs(g); backoff(&round)) {
        if (read_once(g, read, state))
            return is_the_programs(g);
        give_up = give_up ? give_up : os_now() + PATIENCE;
        if (os_now() > give_up) {
            read(state, g, NULL);
            return is_the_programs(g);
        }
    }
    return false;
}

static void read_callers(void *callers, struct g *g, const struct context *context)
{
    callers_of(callers, g, context);
}

void goroutines_add(struct tally *sum, int sign)
{
    struct callers callers;
    for (size_t i = 0, count = g_slot_count(); i < count; i++) {
        callers_fetch_ahead(i, count);
        if (read_goroutine(g_slot(i), read_callers, &callers))
            bucket_add(tally_find(sum, &callers, (struct origin){0}), sign, 0);
    }
}

static void read_record(void *record, struct g *g, const struct context *context)
{
    dump_record(record, g, context);
}

static void write_text(void *out, const char *text, size_t length)
{
    fwrite(text, 1, length, out);
}

void goroutines_dump(struct symbols *symbols, FILE *out)
{
    struct g_record record;
    const char *gap = "";
    for (size_t i = 0, count = g_slot_count(); i < count && !ferror(out); i++) {
        callers_fetch_ahead(i, count);
        if (!read_goroutine(g_slot(i), read_record, &record))
            continue;
        fputs(gap, out);
        dump_print(&record, symbols, write_text, out);
        gap = "\n";
    }
}
