/* Output files that are whole or absent. Bytes go to a temporary file beside the target, which
 * takes its name only on success; an error or a fatal signal removes it. "-" is standard output,
 * and a device or a pipe is written in place. */
#pragma once

#include <glib.h>
#include <jansson.h>
#include <stdbool.h>
#include <stdio.h>

enum output_kind {
    OUTPUT_TEXT,
    OUTPUT_BINARY,  /* refused if it would go to a terminal */
    OUTPUT_PRIVATE, /* binary, and for its owner alone to read */
};

struct output;

/* Marks a file as an input, under any of its names: output_open will refuse it. "-" is standard
 * input. The CLI calls this for every operand. */
void output_protect(const char *path);

/* Open outputs before the long work, so that a bad path fails at once. Main thread only. */
struct output *output_open(const char *path, enum output_kind kind, GError **error);

/* Writes need no checking: output_commit reports any that failed. */
FILE *output_stream(struct output *output);

/* Has it take another name, which leaves the file that it was to replace as it is. One that is
 * written in place keeps its own. Returns the name, for messages. */
const char *output_add_suffix(struct output *output, const char *suffix);

/* Flushes and gives the file its name. */
bool output_commit(struct output *output, GError **error);

/* Discards the file unless it was committed. */
void output_free(struct output *output);

typedef struct output Output;
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Output, output_free)

/* Prints `value` on standard output, as every --json does, and drops the reference. */
void output_json(json_t *value);

/* A JSON string of any bytes, such as a path: what is not UTF-8 is replaced. */
json_t *json_text(const char *text);

/* A JSON integer, or null for a negative `value`, which stands for "not recorded". */
json_t *json_known(int64_t value);
