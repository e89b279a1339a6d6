/* The answer of `weft explain`. The text is made from the JSON, as the page is. */
#pragma once

#include "analyzer/report/findings.h"

/* `operands` as for findings_json. */
json_t *explain_json(const struct findings *findings, const char *operands);
void explain_print(struct page *page, const char *input_name, const json_t *answer);
