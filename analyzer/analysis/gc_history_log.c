/* The history that a gctrace log tells. */
#include "analyzer/analysis/gc_history.h"

#include "analyzer/base/error.h"
#include "analyzer/base/units.h"

enum { READ_BYTES = 256 << 10 };

struct run_extent {
    const char *source; /* null until a cycle of the run falls in the window */
    int64_t begin_ns, end_ns;
};

struct log_reading {
    struct gc_history *history;
    struct window window;
    GArray *extents; /* by run */
    GStringChunk *sources;
};

static void on_cycle(void *context, const struct gctrace_cycle *line, const char *source)
{
    struct log_reading *reading = context;
    if (line->start_ns < reading->window.from || line->start_ns >= reading->window.to)
        return;
    if (line->run >= reading->extents->len)
        g_array_set_size(reading->extents, line->run + 1);
    struct run_extent *extent = &g_array_index(reading->extents, struct run_extent, line->run);
    if (!extent->source)
        extent->begin_ns = line->start_ns;
    if (!extent->source || strcmp(extent->source, source) != 0)
        extent->source = g_string_chunk_insert_const(reading->sources, source);
    extent->begin_ns = MIN(extent->begin_ns, line->start_ns);
    extent->end_ns = MAX(extent->end_ns, gc_cycle_end_ns(line));
    gc_history_add(reading->history, &(struct gc_cycle){.line = *line});
}

static int by_run_and_number(const void *left, const void *right)
{
    const struct gctrace_cycle *a = left, *b = right;
    if (a->run != b->run)
        return a->run < b->run ? -1 : 1;
    return (a->number > b->number) - (a->number < b->number);
}

static void gather_runs(struct gc_history *history, const GArray *extents)
{
    for (unsigned i = 0; i < extents->len; i++) {
        const struct run_extent *extent = &g_array_index(extents, struct run_extent, i);
        history->log.runs += extent->source != NULL;
        history->log.duration_ns =
            MIN(history->log.duration_ns + extent->end_ns - extent->begin_ns, INT64_MAX / 2);
    }
    gc_history_trim(history);
    g_array_sort(history->cycles, by_run_and_number);
    const struct gc_cycle *cycles = (void *)history->cycles->data;
    for (size_t first = 0, after = 0; first < history->cycles->len; first = after) {
        uint32_t id = cycles[first].line.run;
        while (after < history->cycles->len && cycles[after].line.run == id)
            after++;
        struct gc_run run = {
            .source = g_strchomp(g_strdup(g_array_index(extents, struct run_extent, id).source)),
            .cycles = &cycles[first],
            .count = after - first,
            .begin_ns = cycles[first].line.start_ns,
            .end_ns = gc_cycle_end_ns(&cycles[after - 1].line)};
        g_array_append_val(history->runs, run);
    }
}

static bool refuse_empty(struct input *input, struct gctrace_totals found, GError **error)
{
    const char *name = input_name(input);
    g_autofree char *mistake = input_mistake(input);
    if (found.cycles)
        return fail(error,
                    "no cycle of %s begins between --from and --to; in a log both count "
                    "from the start of the process, as the figure after '@' does",
                    name);
    if (found.damaged_lines)
        return fail(error,
                    "every gc line in %s is cut short or in a form older than Go 1.6; save "
                    "the lines whole, from 'gc' to 'P'",
                    name);
    if (mistake)
        return fail(error, "%s", mistake);
    return fail(error,
                "%s is not a trace and has no gc line; run the program with "
                "GODEBUG=gctrace=1 and save its standard error",
                name);
}

static bool read_lines(struct input *input, struct log_reading *reading,
                       struct gctrace_totals *found, GError **error)
{
    g_autofree char *buffer = g_malloc(READ_BYTES);
    struct gctrace_reader *reader = gctrace_begin(on_cycle, reading);
    ssize_t size;
    while ((size = input_read(input, buffer, READ_BYTES, error)) > 0)
        gctrace_feed(reader, buffer, size);
    *found = gctrace_end(reader);
    return size == 0;
}

struct gc_history *gc_history_of_log(struct input *input, struct window window, GError **error)
{
    g_autoptr(GcHistory) history = g_new0(struct gc_history, 1);
    g_autoptr(GArray) extents = g_array_new(false, true, sizeof(struct run_extent));
    g_autoptr(GStringChunk) sources = g_string_chunk_new(1024);
    gc_history_init(history, input_name(input));
    struct log_reading reading = {history, window.to ? window : WHOLE_TRACE, extents, sources};
    struct gctrace_totals found;
    if (!read_lines(input, &reading, &found, error) ||
        (!history->totals.cycles && !refuse_empty(input, found, error)))
        return NULL;

    gather_runs(history, extents);
    history->log.damaged_lines = found.damaged_lines;
    history->log.repeated_lines = found.repeated_lines;
    history->complete = !found.damaged_lines && !input_is_cut(input);
    if (found.damaged_lines)
        warning("%s: left out %s gc %s cut or damaged", history->name, COUNT(found.damaged_lines),
                found.damaged_lines == 1 ? "line that is" : "lines that are");
    if (input_is_cut(input))
        warning("%s is cut or damaged; using the part before that", history->name);
    return g_steal_pointer(&history);
}
