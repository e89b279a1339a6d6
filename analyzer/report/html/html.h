/* The report as one page. It holds its data as JSON, and page.js puts that in place as text, so
 * nothing from a trace is ever parsed as markup. */
#pragma once

#include <stdio.h>

#include "analyzer/model/input.h"

/* Reads a trace or a log, in one pass. */
bool html_write(FILE *out, struct input *input, struct window window, GError **error);
