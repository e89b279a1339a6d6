/* The phrases that answers are made of. All may hold any text from the trace, and each `char *` is
 * for g_free. */
#pragma once

#include <jansson.h>

#include "analyzer/analysis/latency/explanation.h"

/* A function's name without its import path. */
const char *word_function(const char *function);
const char *word_group(const struct symbols *symbols, string_id group);

/* " at server.handle (server.go:12)", or "" if there is no stack. */
char *word_at(const struct symbols *symbols, stack_id stack);

/* "\"lookup\" tasks", "server.handle goroutines" and so on. */
char *word_unit(const struct symbols *symbols, const struct work_unit *unit);

/* A noun: "mark assists". */
const char *word_cause(enum cause cause);

/* Sentences on what to try. */
const char *word_advice(enum cause cause);

/* "blocked on a channel at X, waiting for Y, which was assisting the GC at Z". */
char *word_blame(const struct symbols *symbols, const struct blame *blame);

/* "--from 1.200000s --to 1.250000s", taking in all of that time. */
char *word_window(int64_t begin, int64_t end);

/* [{"function", "file", "line"}], leaf first. */
json_t *stack_json(const struct symbols *symbols, stack_id id);

/* Members of a JSON object; "" and 0 if they are absent. */
const char *text_in(const json_t *object, const char *key);
double number_in(const json_t *object, const char *key);

/* Makes a JSON string of `text`, and frees that. */
json_t *json_taking(char *text);
