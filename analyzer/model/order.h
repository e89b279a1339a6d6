/* Merges the threads' events, a generation at a time, into one order that the rules allow. */
#pragma once

#include "analyzer/model/generation.h"
#include "analyzer/model/input.h"
#include "analyzer/model/relay.h"

/* With `skip_ahead`, generations that end this long before the window are not decoded. */
#define LEAD_IN_NS INT64_C(1000000000)

/* Writes the whole trace to `relay`, or as far as the generation in which the window ends. Runs on
 * the relay's producing thread, and touches nothing but its arguments. */
void order_trace(struct loader *loader, struct relay *relay, struct window window, bool skip_ahead);
