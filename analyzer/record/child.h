/* The program that `weft record` runs. Signals sent to weft are passed on to it, so that weft lives
 * to finish the trace. There is one child, and only the main thread calls these. */
#pragma once

#include <glib.h>
#include <stdatomic.h>
#include <stdbool.h>

/* `*ended` is set, from a signal handler, as soon as the child ends. `*traced` names the process
 * that gets a request for a snapshot, and every signal once the child has gone; it may be 0. */
bool child_start(char **argv, char **environment, _Atomic bool *ended,
                 const _Atomic int32_t *traced, GError **error);

/* Waits a moment for it to end. Once it has, returns true with its status as a shell gives it. */
bool child_poll(int *status);
