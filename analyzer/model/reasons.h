/* What the runtimes' words and function names mean. */
#pragma once

#include "analyzer/model/model.h"

/* For the reason of a GO_BLOCK or a GO_STOP, or the label of a GO_LABEL. */
enum why why_from_reason(const char *reason);

/* For a wait that began before the trace. WHY_UNKNOWN if the stack does not tell. */
enum why why_from_stack(const struct symbols *symbols, stack_id stack);

bool is_system_function(const char *start_function);

/* Whether a GC cycle that began at this stack was asked for by the program. */
bool is_forced_cycle(const struct symbols *symbols, stack_id stack);
