/* Writes a pprof profile. Needs protobuf-c and zlib, and not GLib. */
#pragma once

#include <stdbool.h>
#include <stdio.h>

#include "formats/pprof.pb-c.h"

/* Writes `profile`, gzipped. False only if there was no memory: check `out` for the rest. */
bool pprof_write(const Pprof__Profile *profile, FILE *out);
