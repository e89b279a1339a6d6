/* Goroutines that pile up, as JSON and as text. The text is made from the JSON, as the page is. */
#pragma once

#include <jansson.h>

#include "analyzer/analysis/leaks.h"
#include "analyzer/report/page.h"

json_t *leaks_json(const struct leaks *leaks);
void leaks_print(struct page *page, const char *input_name, const json_t *leaks);

/* What is wrong, for g_free; and what to do about it. */
char *pile_sentence(const struct symbols *symbols, const struct pile *pile);
const char *pile_advice(const struct pile *pile);
