/* The answer of `weft diff`. */
#pragma once

#include "analyzer/analysis/diff.h"
#include "analyzer/report/page.h"

json_t *diff_json(const struct diff *diff, const struct symbols *symbols);
void diff_print(struct page *page, const struct diff *diff, const struct symbols *symbols);
