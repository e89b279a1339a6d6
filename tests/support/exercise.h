/* Runs the reader and what is built directly on it over any file, and aborts if the model breaks a
 * promise of model.h. For the tests of cut and damaged traces, and for the fuzzer. */
#pragma once

#include "analyzer/model/model.h"

struct exercised {
    bool readable, complete;
    uint64_t events, dropped_bytes;
};

struct exercised exercise_trace(const char *path, struct window window);
