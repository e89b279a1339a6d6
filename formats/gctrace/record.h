/* Matches the text of one gctrace record, a piece at a time. */
#pragma once

#include "formats/gctrace/gctrace.h"

enum { RECORD_FIELDS = 18 };

/* How far a match has come. All zero is the start, and a copy resumes independently. */
struct record {
    uint8_t place;    /* in the pattern */
    uint8_t field;    /* the number being read, or the next */
    uint8_t digits;   /* read so far of that number */
    uint8_t decimals; /* 1 + those of them after the point, or 0 before it */
    bool has_roots;
    uint64_t values[RECORD_FIELDS];
};

/* Matches as much of [text, end) as fits, and returns where it stopped. A number at the very end
 * stays open, so the next piece may add digits to it. */
const char *record_advance(struct record *record, const char *text, const char *end);

/* Declares an open number finished. */
void record_close_number(struct record *record);

bool record_is_complete(const struct record *record);

/* True once the match is past "gc 12 @3.4s", which no ordinary message holds. */
bool record_is_certain(const struct record *record);

/* False if the figures of a complete record contradict each other, as they do when other output
 * began with digits and so lengthened one of them. */
bool record_is_coherent(const struct record *record);

/* Fills in all but `run` and `forced`. False if a figure is beyond what any process reaches. */
bool record_to_cycle(const struct record *record, struct gctrace_cycle *cycle);
