/* Quantities as people type and read them. No locale changes any of it. */
#pragma once

#include <glib.h>
#include <stdbool.h>
#include <stdint.h>

/* "2ms", "1.5 s", "250us", "250µs", "1m30s", "2 min". A bare number counts `bare_unit_ns`. */
bool parse_duration(const char *text, int64_t bare_unit_ns, int64_t *ns, GError **error);

/* "512", "64k", "64M", "1.5GiB", "2Gi", "2 gb". Ki, Mi... and the bare letters K, M, G and T are
 * powers of 1024, as for docker and dd; kB, MB, GB and TB are powers of 1000. */
bool parse_size(const char *text, uint64_t *bytes, GError **error);

#define MICROSECOND INT64_C(1000)
#define MILLISECOND INT64_C(1000000)
#define SECOND INT64_C(1000000000)

enum { UNIT_TEXT_BYTES = 40 };

/* Each gives a string that lasts until the end of the enclosing block:
 *
 *   printf("%s in %s\n", BYTES(heap), DURATION(ns));
 *
 * "1.23 ms", "45.6 MiB", "1,234,567", "12.3%" for 0.123, and "1.234567s", the form for --from. */
#define DURATION(ns) format_duration((char[UNIT_TEXT_BYTES]){0}, ns)
#define BYTES(bytes) format_bytes((char[UNIT_TEXT_BYTES]){0}, bytes)
#define COUNT(count) format_count((char[UNIT_TEXT_BYTES]){0}, count)
#define PERCENT(share) format_percent((char[UNIT_TEXT_BYTES]){0}, share)
#define MOMENT(ns) format_moment((char[UNIT_TEXT_BYTES]){0}, ns)

const char *format_duration(char text[UNIT_TEXT_BYTES], double ns);
const char *format_bytes(char text[UNIT_TEXT_BYTES], double bytes);
const char *format_count(char text[UNIT_TEXT_BYTES], uint64_t count);
const char *format_percent(char text[UNIT_TEXT_BYTES], double share);
const char *format_moment(char text[UNIT_TEXT_BYTES], int64_t ns);

/* part / whole, or 0 if there is no whole. */
static inline double share_of(double part, double whole)
{
    return whole > 0 ? part / whole : 0;
}
