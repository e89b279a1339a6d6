/* Findings, as JSON and as text. The text is made from the JSON, as the page is. */
#pragma once

#include <jansson.h>

#include "analyzer/analysis/findings.h"
#include "analyzer/report/page.h"

/* How a command that digs deeper ends: the window, and the file as a shell word. For g_free. */
char *findings_operands(const struct input *input, struct window window);

/* [{"name", "title", "text", "advice", "command"}] */
json_t *findings_json(const struct findings *findings, const char *operands);

/* What to say when there is no finding. */
const char *findings_none(const struct findings *findings);

/* The first `most`, each with its command. */
void findings_print(struct page *page, const json_t *list, size_t most);

/* "the slowest X take 30 ms against a typical 2 ms". For g_free. */
char *findings_times_clause(const struct explanation *explanation);

/* The sentence that ties the slow cases to mark phases, or "". For g_free. */
char *findings_mark_sentence(const struct explanation *explanation);
