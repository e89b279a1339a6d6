/* Redis's commands: the common ones on strings, and what redis-benchmark uses of the other kinds.
 * One that names several keys takes them one at a time, not as a transaction. */
#pragma once

#include "resp.h"

/* Carries out a request of at least one word, and adds its reply to `out`. */
void command_run(const struct slice *words, size_t count, struct buffer *out);
