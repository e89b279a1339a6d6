/* Joins the pieces of a record that other output tore, or that a log driver or a mail program
 * split. */
#pragma once

#include "formats/gctrace/record.h"
#include "formats/gctrace/text.h"

enum { TORN_READINGS = 24 };

/* One way to read the pieces so far. */
struct reading {
    struct record record;
    unsigned pieces, length;
};

struct torn {
    struct source source;
    uint64_t line; /* where it began */
    bool certain;  /* some reading is certainly of a record */
    bool began_certain;
    unsigned count;
    struct reading readings[TORN_READINGS];
};

/* Starts on the record at `text`, which does not run to its end. Sets all but `source` and `line`.
 */
void torn_begin(struct torn *torn, const char *text, const char *end);

/* Looks for the next piece in [from, end), a part of the line that begins at `line`. The piece
 * must follow the record's own prefix or, if `line` is NULL, be the last. If that completes the
 * record, stores it and returns where it ended; otherwise returns NULL. */
const char *torn_continue(struct torn *torn, const char *line, const char *from, const char *end,
                          struct record *whole);
