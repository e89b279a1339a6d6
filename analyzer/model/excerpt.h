/* A trace as the plain bytes that Go's own tools read. */
#pragma once

#include <stdio.h>

#include "analyzer/model/model.h"

/* Writes the generations that overlap the window. Go's parser takes neither a hole nor a part of a
 * generation, so it stops before the first that is not sound. Makes two passes, so the input must
 * be rereadable. */
bool trace_write_excerpt(struct trace *trace, FILE *out, GError **error);
