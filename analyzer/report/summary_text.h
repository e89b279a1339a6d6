/* The summary as one screen of text. */
#pragma once

#include <stdio.h>

#include "analyzer/analysis/summary.h"

void summary_print(const struct summary *summary, FILE *out);
