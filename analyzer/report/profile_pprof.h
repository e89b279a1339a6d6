/* A profile as pprof's gzipped protocol buffer. */
#pragma once

#include <stdio.h>

#include "analyzer/analysis/profile.h"

/* Fails only for want of memory. */
bool profile_write_pprof(const struct profile *profile, FILE *out, GError **error);
