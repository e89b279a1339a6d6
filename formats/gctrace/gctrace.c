#include "formats/gctrace/gctrace.h"

#include "formats/gctrace/mend.h"
#include "formats/gctrace/runs.h"

#include <glib.h>
#include <string.h>

enum {
    LONGEST_LINE = 1 << 20, /* a longer one is read in pieces, as if a log driver had split it */
    MOST_TORN = 16,
    MOST_UNCERTAIN = 2,
    /* How many lines later the rest of a record may come, and the rest of what may be just talk
     * of the "gc". */
    CERTAIN_REACH = 10000,
    UNCERTAIN_REACH = 8,
};

static const char forced_mark[] = "(forced)";

struct gctrace_reader {
    struct runs *runs;
    uint64_t line_number, last_record_line, damaged;
    unsigned torn_count;
    struct torn torn[MOST_TORN]; /* oldest first */
    size_t carried;
    char carry[LONGEST_LINE]; /* a line whose end has not come yet */
    char clean[LONGEST_LINE];
};

struct gctrace_reader *gctrace_begin(gctrace_sink *sink, void *context)
{
    struct gctrace_reader *reader = g_new0(struct gctrace_reader, 1);
    reader->runs = runs_new(sink, context);
    return reader;
}

static void forget_torn(struct gctrace_reader *reader, unsigned index)
{
    reader->torn_count--;
    memmove(&reader->torn[index], &reader->torn[index + 1],
            (reader->torn_count - index) * sizeof(struct torn));
}

static void give_up_torn(struct gctrace_reader *reader, unsigned index)
{
    reader->damaged += reader->torn[index].certain;
    forget_torn(reader, index);
}

/* True if `text` begins with the mark, or with as much of it as the line has room for. */
static bool begins_forced(const char *text, const char *end)
{
    while (text < end && *text == ' ')
        text++;
    size_t same = 0;
    while (text + same < end && forced_mark[same] && text[same] == forced_mark[same])
        same++;
    return !forced_mark[same] || (same && text_ends_message(text + same, end));
}

/* `rest` is what follows the record on its line. */
static void accept_record(struct gctrace_reader *reader, const struct record *record,
                          const struct source *source, const char *rest, const char *end)
{
    struct gctrace_cycle cycle;
    if (!record_to_cycle(record, &cycle)) {
        reader->damaged++;
        return;
    }
    cycle.forced = begins_forced(rest, end);
    runs_add(reader->runs, &cycle, source);
    reader->last_record_line = reader->line_number;
    /* A process finishes one record before it begins the next. */
    for (unsigned i = reader->torn_count; i-- > 0;) {
        if (source_leads(source, &reader->torn[i].source))
            give_up_torn(reader, i);
    }
}

/* Offers [from, end) to one torn record. Returns where that ended, or NULL if it is still torn. */
static const char *mend(struct gctrace_reader *reader, unsigned index, const char *line,
                        const char *from, const char *end)
{
    struct record whole;
    const char *rest = torn_continue(&reader->torn[index], line, from, end, &whole);
    if (rest) {
        struct source source = reader->torn[index].source;
        forget_torn(reader, index);
        /* Any talk of the "gc" nearby took the same pieces for its own. */
        for (unsigned i = 0; i < reader->torn_count; i++)
            reader->torn[i].certain = reader->torn[i].began_certain;
        accept_record(reader, &whole, &source, rest, end);
    }
    return rest;
}

/* The next "gc" that a space follows, or that the end of the message cuts short; or `end`. */
static const char *find_record(const char *text, const char *end)
{
    for (const char *at = text; (at = memchr(at, 'g', end - at)); at++) {
        const char *after = at + 1 + (at + 1 < end && at[1] == 'c');
        bool begins_word = at == text || !g_ascii_isalpha(at[-1]);
        if (after == end || *after == '"' ? begins_word : after == at + 2 && *after == ' ')
            return at;
    }
    return end;
}

/* Talk of the "gc" goes first, and soon: a log may be full of it. */
static void make_room(struct gctrace_reader *reader)
{
    unsigned uncertain = 0;
    for (unsigned i = reader->torn_count; i-- > 0;) {
        if (!reader->torn[i].certain && ++uncertain >= MOST_UNCERTAIN)
            forget_torn(reader, i);
    }
    if (reader->torn_count == MOST_TORN)
        give_up_torn(reader, 0);
}

/* Reads the record at `text`, whole or torn, and returns where to look for the next. */
static const char *read_record(struct gctrace_reader *reader, const struct source *source,
                               const char *text, const char *end)
{
    struct record record = {0};
    const char *stop = record_advance(&record, text, end);
    if (record_is_complete(&record)) {
        accept_record(reader, &record, source, stop, end);
        return stop;
    }
    /* Go writes " @" in one piece, so "gc 3 sessions" is just talk. */
    if (!record_is_certain(&record) && record.field && stop[-1] == ' ' &&
        !text_ends_message(stop, end))
        return stop;
    make_room(reader);
    struct torn *torn = &reader->torn[reader->torn_count++];
    torn_begin(torn, text, end);
    torn->source = *source;
    torn->line = reader->line_number;
    /* Output with no line break of its own leaves the rest on this line. */
    const char *next = find_record(stop, end);
    const char *rest =
        torn->certain ? mend(reader, reader->torn_count - 1, NULL, stop, next) : NULL;
    return rest ? rest : stop;
}

/* Reads what comes before a line's first record, which may be the end of an earlier one. Returns
 * where the line's first message begins, if that is sooner than `first`. */
static const char *read_lead(struct gctrace_reader *reader, const char *line, const char *first,
                             const char *end)
{
    for (unsigned i = reader->torn_count; i-- > 0;) {
        if (mend(reader, i, line, line, first))
            return line;
    }
    const char *mark = memmem(line, first - line, forced_mark, strlen(forced_mark));
    if (mark && reader->line_number - reader->last_record_line <= UNCERTAIN_REACH) {
        struct source source;
        text_source(line, mark, end, &source);
        runs_mark_forced(reader->runs, &source);
    }
    /* The end of a record whose beginning is lost. */
    if (!reader->torn_count && memmem(line, first - line, " MB goal, ", strlen(" MB goal, ")))
        reader->damaged++;
    return first;
}

static void read_clean_line(struct gctrace_reader *reader, const char *line, const char *end)
{
    const char *text = find_record(line, end);
    const char *message = text > line ? read_lead(reader, line, text, end) : text;
    if (text == end)
        return;
    struct source source;
    text_source(line, message, end, &source);
    while (text < end)
        text = find_record(read_record(reader, &source, text, end), end);
}

/* A quick test that most of a program's own lines fail. */
static bool may_hold_record(const char *line, const char *end)
{
    for (const char *at = line; (at = memchr(at, 'g', end - at)); at++) {
        if (end - at <= 2 || at[1] == 'c' || (at[1] == 'o' && at[2] == 'a') ||
            (at[1] == '"' && at > line && at[-1] == '"'))
            return true;
    }
    return false;
}

static void read_line(struct gctrace_reader *reader, const char *line, const char *end)
{
    reader->line_number++;
    for (unsigned i = reader->torn_count; i-- > 0;) {
        const struct torn *torn = &reader->torn[i];
        if (reader->line_number - torn->line > (torn->certain ? CERTAIN_REACH : UNCERTAIN_REACH))
            give_up_torn(reader, i);
    }
    bool awaits_mark = reader->line_number - reader->last_record_line <= UNCERTAIN_REACH;
    if (!reader->torn_count && !may_hold_record(line, end) &&
        !(awaits_mark && memchr(line, '(', end - line)))
        return;

    const char *clean_end = text_clean(line, end, reader->clean);
    for (const char *part = reader->clean; part < clean_end;) {
        const char *part_end = memchr(part, '\n', clean_end - part);
        /* The line break that ends a JSON message comes before the fields that name its source. */
        if (!part_end || (part_end + 1 < clean_end && part_end[1] == '"' && *part == '{')) {
            if (part_end)
                reader->clean[part_end - reader->clean] = '"';
            part_end = clean_end;
        }
        read_clean_line(reader, part, part_end);
        part = part_end + 1;
    }
}

static void read_carried(struct gctrace_reader *reader)
{
    read_line(reader, reader->carry, reader->carry + reader->carried);
    reader->carried = 0;
}

/* Null bytes are dropped: a log that was truncated while open begins with a run of them, and in
 * UTF-16 they are all that sets a record apart from ASCII. */
static void carry(struct gctrace_reader *reader, const char *text, const char *end)
{
    for (; text < end; text++) {
        reader->carry[reader->carried] = *text;
        reader->carried += *text != '\0';
        /* Rather after a record than inside an escape. */
        if (reader->carried == LONGEST_LINE ||
            (reader->carried > LONGEST_LINE / 2 && (*text == '\r' || *text == '}')))
            read_carried(reader);
    }
}

void gctrace_feed(struct gctrace_reader *reader, const void *bytes, size_t size)
{
    const char *text = bytes, *end = text + size;
    bool has_nulls = memchr(text, '\0', size);
    for (const char *line_end; (line_end = memchr(text, '\n', end - text)); text = line_end + 1) {
        if (reader->carried || has_nulls || line_end - text > LONGEST_LINE / 2) {
            carry(reader, text, line_end);
            read_carried(reader);
        } else {
            read_line(reader, text, line_end);
        }
    }
    carry(reader, text, end);
}

struct gctrace_totals gctrace_end(struct gctrace_reader *reader)
{
    read_carried(reader);
    while (reader->torn_count)
        give_up_torn(reader, reader->torn_count - 1);
    struct gctrace_totals totals = runs_end(reader->runs);
    totals.damaged_lines = reader->damaged;
    g_free(reader);
    return totals;
}
