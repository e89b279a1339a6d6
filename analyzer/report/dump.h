/* Prints every event as the pass reaches it: a line of text, or of JSON. */
#pragma once

#include <stdio.h>

#include "analyzer/model/model.h"

struct dump_style {
    bool json;
    bool full_stacks; /* otherwise each stack is its one most telling frame */
};

/* Runs a pass over `trace`. */
bool dump_trace(struct trace *trace, struct dump_style style, FILE *out, GError **error);
