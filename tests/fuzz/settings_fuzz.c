/* Every parser of a setting takes any text, and what one accepts it reads the same when printed. */
#include <stdlib.h>
#include <string.h>

#include "analyzer/analysis/tune/settings.h"
#include "analyzer/base/units.h"
#include "analyzer/record/target.h"
#include "runtime/base/print.h"
#include "runtime/base/settings.h"
#include "tracer/recording.h"
#include "tracer/ring_settings.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

/* In place of the runtime's, which would bring the rest of it along. */
void print_error(const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    g_free(g_strdup_vprintf(format, arguments));
    va_end(arguments);
}

static void require(bool holds)
{
    if (!holds)
        abort();
}

static void try_environment(const char *text)
{
    static const char *const names[] = {"GOMAXPROCS", "GOGC", "GOMEMLIMIT"};
    for (size_t i = 0; i < G_N_ELEMENTS(names); i++) {
        /* Unlike setenv, putenv keeps no copy. */
        g_autofree char *entry = g_strjoin("=", names[i], text, NULL);
        putenv(entry);
        settings = (struct settings){0};
        require(!settings_load() || (settings.procs >= 0 && settings.gogc >= -1));
        unsetenv(names[i]);
    }
    static char debug[4096]; /* the runtime goes on pointing at it */
    g_snprintf(debug, sizeof debug, "GODEBUG=%s", text);
    putenv(debug);
    require(!settings_load() || settings_debug("schedtrace") >= 0);
    unsetenv("GODEBUG");
    memset(debug, 0, sizeof debug);
}

static void try_gc_settings(const char *text)
{
    struct pacer_settings first = {.gogc = PACER_DEFAULT_GOGC, .limit_bytes = PACER_OFF};
    struct pacer_settings second = first;
    if (!settings_parse(text, &first, NULL))
        return;
    g_autofree char *printed = settings_text(first);
    require(settings_parse(printed, &second, NULL) && settings_equal(first, second));
}

/* Printing keeps three digits. */
static bool is_near(double read, double printed)
{
    return ABS(read - printed) <= printed / 100;
}

static void try_quantities(const char *text)
{
    int64_t ns, ns_again;
    if (parse_duration(text, SECOND, &ns, NULL) && ns < 1000000 * SECOND)
        require(ns >= 0 && parse_duration(MOMENT(ns), SECOND, &ns_again, NULL) &&
                llabs(ns_again - ns) <= MICROSECOND);
    uint64_t bytes, bytes_again;
    if (parse_size(text, &bytes, NULL) && bytes < UINT64_C(1) << 49)
        require(parse_size(BYTES(bytes), &bytes_again, NULL) &&
                is_near((double)bytes_again, (double)bytes));
}

static void try_ring_settings(const char *text)
{
    struct ring_settings ring = {0};
    char problem[RING_PROBLEM_BYTES];
    if (ring_parse_size(text, &ring, problem))
        require(!ring.cap || (ring.cap >= RING_MIN_BYTES && ring.cap <= RING_MAX_BYTES));
    else
        require(strnlen(problem, sizeof problem) < sizeof problem);
    if (ring_parse_triggers(text, &ring, problem))
        require(ring.task_ns >= 0 && ring.pause_ns >= 0 && ring.interval_ns >= 0);
    else
        require(strnlen(problem, sizeof problem) < sizeof problem);
}

static void try_address(const char *text)
{
    g_auto(Target) target = {0};
    if (target_parse(text, NULL, &target, NULL))
        require(g_str_has_prefix(target.url, "http") && strstr(target.url, "format=weft"));
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    g_autofree char *text = g_strndup(size ? (const char *)data : "", size);
    try_environment(text);
    try_gc_settings(text);
    try_quantities(text);
    try_ring_settings(text);
    try_address(text);
    return 0;
}
