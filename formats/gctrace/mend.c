/* Go writes a record a field at a time, so another thread's line can land between any two fields,
 * and its first characters may look like ours. Only the next piece shows where ours stopped. So we
 * keep every plausible reading, the best for each place in the pattern, until one runs to the end.
 * The best has the fewest pieces, as a stray number is never needed, and then the most text. */
#include "formats/gctrace/mend.h"

#include <glib.h>

enum {
    LOOKALIKE = 12,        /* how many characters of other output may pass for ours */
    LONGEST_PREFIX = 1024, /* a piece begins within this much of its line */
};

static bool is_better(const struct reading *a, const struct reading *b)
{
    /* The form without stacks and globals would get by on fewer pieces. */
    if (a->record.has_roots != b->record.has_roots)
        return a->record.has_roots;
    return a->pieces != b->pieces ? a->pieces < b->pieces : a->length > b->length;
}

static void keep(struct torn *torn, const struct reading *reading)
{
    torn->certain |= record_is_certain(&reading->record);
    struct reading *hindmost = torn->readings;
    for (struct reading *old = torn->readings; old < torn->readings + torn->count; old++) {
        if (old->record.place == reading->record.place &&
            !old->record.digits == !reading->record.digits) {
            if (is_better(reading, old))
                *old = *reading;
            return;
        }
        if (old->record.place < hindmost->record.place)
            hindmost = old;
    }
    if (torn->count < TORN_READINGS)
        torn->readings[torn->count++] = *reading;
    else if (hindmost->record.place < reading->record.place)
        *hindmost = *reading;
}

static bool in_number(char c)
{
    return g_ascii_isdigit(c) || c == '.';
}

/* Keeps the readings in which the piece at `text` ends at or shortly before `stop`. */
static void keep_endings(struct torn *torn, const struct reading *before, unsigned weight,
                         const char *text, const char *stop, const char *end)
{
    stop = text_find_timestamp(text, stop, end);
    for (const char *cut = stop; cut > text && stop - cut <= LOOKALIKE; cut--) {
        if (cut < stop && in_number(cut[-1]) && in_number(*cut))
            continue;
        struct reading reading = {before->record, before->pieces + weight,
                                  before->length + (unsigned)(cut - text)};
        record_advance(&reading.record, text, cut);
        /* Other output never splits a number. */
        if (!text_ends_message(cut, end))
            record_close_number(&reading.record);
        keep(torn, &reading);
    }
}

void torn_begin(struct torn *torn, const char *text, const char *end)
{
    struct reading start = {0};
    struct record probe = {0};
    torn->count = 0;
    torn->certain = false;
    keep_endings(torn, &start, 1, text, record_advance(&probe, text, end), end);
    torn->began_certain = torn->certain;
}

/* What a piece at `at` counts as: 1 right after the record's prefix, 2 after a part of it (the
 * record may have followed unfinished output), and 0 after anything else. */
static unsigned weigh_piece(const struct torn *torn, const char *line, const char *at,
                            const char *end)
{
    struct source source;
    text_source(line, at, end, &source);
    return source_leads(&source, &torn->source) ? 1 + (source.length < torn->source.length) : 0;
}

static bool may_begin_piece(const char *line, const char *from, const char *at)
{
    if (*at == ' ' || at == from)
        return *at != ' ';
    if (!line)
        return !g_ascii_isdigit(at[-1]);
    return at[-1] == ' ' || at[-1] == '"' || at[-1] == ':';
}

/* Steps over a line number, as grep -n gives it. */
static const char *skip_line_number(const char *line, const char *end)
{
    const char *at = line;
    while (at < end && g_ascii_isdigit(*at))
        at++;
    return at < end && *at == ':' && at > line && text_find_timestamp(line, at, end) == at ? at + 1
                                                                                           : line;
}

const char *torn_continue(struct torn *torn, const char *line, const char *from, const char *end,
                          struct record *whole)
{
    struct reading earlier[TORN_READINGS], best = {.pieces = UINT_MAX};
    unsigned count = torn->count;
    memcpy(earlier, torn->readings, count * sizeof *earlier);
    const char *best_end = NULL;
    if (line)
        from = skip_line_number(from, end);
    for (const char *at = from; at < end && at - from < LONGEST_PREFIX; at++) {
        if (g_ascii_isdigit(*at) && text_find_timestamp(at, at + 1, end) == at) {
            while (at + 1 < end && at[1] != ' ' && at[1] != '"')
                at++;
            continue;
        }
        if (!may_begin_piece(line, from, at))
            continue;
        for (const struct reading *before = earlier; before < earlier + count; before++) {
            struct reading after = *before;
            const char *stop = record_advance(&after.record, at, end);
            if (stop == at)
                continue;
            unsigned weight = line ? weigh_piece(torn, line, at, end) : 1;
            if (!weight)
                break;
            after.pieces += weight;
            after.length += (unsigned)(stop - at);
            if (record_is_complete(&after.record) && record_is_coherent(&after.record) &&
                is_better(&after, &best)) {
                best = after;
                best_end = stop;
            } else if (line && !record_is_complete(&after.record)) {
                keep_endings(torn, before, weight, at, stop, end);
            }
        }
    }
    *whole = best.record;
    return best_end;
}
