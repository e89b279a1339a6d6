/* Writes a Perfetto trace of tracks, slices, counters and arrows, a packet at a time. Events may
 * come in any order, as Perfetto sorts them; those of one time keep theirs. */
#pragma once

#include <stdint.h>
#include <stdio.h>

enum perfetto_track { PERFETTO_SLICES, PERFETTO_COUNT, PERFETTO_BYTES };
enum perfetto_type { PERFETTO_BEGIN = 1, PERFETTO_END, PERFETTO_INSTANT, PERFETTO_COUNTER };

/* Names, keys and a `label` are interned by address, so they must outlive the writer. */
struct perfetto_argument {
    const char *key;   /* null if unused */
    const char *label; /* the value is the first of these three that is set */
    const char *text;
    uint64_t number;
};

enum { PERFETTO_ARGUMENTS = 2 };

struct perfetto_event {
    enum perfetto_type type;
    int64_t time;
    uint64_t track;
    const char *name;
    int64_t value;                 /* of a counter */
    uint64_t arrow_from, arrow_to; /* the id of an arrow that starts or ends here, or 0 */
    struct perfetto_argument arguments[PERFETTO_ARGUMENTS];
};

struct perfetto *perfetto_begin(FILE *out);
void perfetto_end(struct perfetto *writer);

/* Before its first event. `parent` is 0 at the top. */
void perfetto_track(struct perfetto *writer, uint64_t track, uint64_t parent, const char *name,
                    enum perfetto_track kind);

void perfetto_event(struct perfetto *writer, const struct perfetto_event *event);
