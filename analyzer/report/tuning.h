/* The tuning report, in each of its forms. `trials`, of struct trial, may be null. */
#pragma once

#include <jansson.h>

#include "analyzer/analysis/tune/verify.h"
#include "analyzer/report/gnuplot.h"
#include "analyzer/report/page.h"

void tuning_print(struct page *page, const struct tuning *tuning, const GArray *trials);

json_t *tuning_json(const struct tuning *tuning, const GArray *trials);

/* Memory against CPU, with the current and the advised point. */
GBytes *tuning_plot(const struct tuning *tuning, enum plot_format format, GError **error);

/* Whether a table or a plot should show one of `options`: those that need far more memory than any
 * setting in question only crowd it. */
bool tuning_shows_option(const struct tuning *tuning, const struct prediction *option);
