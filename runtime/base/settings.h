/* Go's environment settings, read once by weft_run. */
#pragma once

#include "runtime/base/compiler.h"

#include <stdbool.h>
#include <stdint.h>

struct settings {
    int procs;             /* GOMAXPROCS, or 0 if unset */
    int64_t gogc;          /* negative for off */
    uint64_t memory_limit; /* UINT64_MAX for none */
};

extern HIDDEN struct settings settings;

/* Returns false after printing what is malformed. */
bool settings_load(void);

/* The number that GODEBUG gives `name`, or 0. Scans the text, so keep the answer. */
long settings_debug(const char *name);
long settings_debug_or(const char *name, long otherwise);
