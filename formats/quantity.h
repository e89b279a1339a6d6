/* Durations and sizes as people type them, for the CLI's options and libweft's settings alike. No
 * locale changes them. On malformed or huge input these return false and store nothing. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

/* "2ms", "1.5 s", "250µs", "1m30s". A bare number counts `bare_unit_ns`; NAN refuses one. */
bool quantity_duration(const char *text, double bare_unit_ns, int64_t *ns);

/* "512", "64M", "1.5GiB". Ki, Mi... and the bare letters are powers of 1024; kB, MB... of 1000. */
bool quantity_size(const char *text, uint64_t *bytes);
