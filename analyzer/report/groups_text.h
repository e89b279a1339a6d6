/* The groups of goroutines, tasks and regions as text. */
#pragma once

#include <stdio.h>

#include "analyzer/analysis/groups.h"

/* Of each list, the first `top` rows. Of goroutines also the `top` / 4 groups with the most alive.
 */
void groups_print(const struct groups *groups, unsigned top, FILE *out);
