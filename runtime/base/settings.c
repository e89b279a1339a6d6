#include "runtime/base/settings.h"

#include "formats/pacer.h"
#include "runtime/base/print.h"

#include <limits.h>
#include <stdlib.h>
#include <string.h>

struct settings settings;

static const char *debug_text = "";

/* An empty setting is an absent one, as in Go. */
static const char *lookup(const char *name)
{
    const char *value = getenv(name);
    return value && *value ? value : NULL;
}

static bool malformed(const char *name, const char *remedy)
{
    const char *value = lookup(name);
    print_error("weft: malformed %s=%.*s: use %s\n", name, (int)strcspn(value, "\r\n\033"), value,
                remedy);
    return false;
}

static bool parse_procs(const char *text, int *procs)
{
    char *end;
    long value = strtol(text, &end, 10);
    *procs = value < INT_MAX ? value : INT_MAX;
    return !*end && value > 0;
}

/* Finds the last `name=` in GODEBUG. Names that are not ours are a Go program's, and pass. */
static const char *find_debug(const char *name)
{
    const char *found = NULL;
    size_t length = strlen(name);
    for (const char *at = debug_text; *at; at += strcspn(at, ",")) {
        at += strspn(at, ", ");
        if (strncmp(at, name, length) == 0 && at[length] == '=')
            found = at + length + 1;
    }
    return found;
}

static bool debug_is_well_formed(void)
{
    static const char *const ours[] = {"gctrace",     "schedtrace",      "asyncpreemptoff",
                                       "gccheckmark", "unguardedstacks", "memprofilerate"};
    for (size_t i = 0; i < COUNT_OF(ours); i++) {
        const char *value = find_debug(ours[i]);
        if (value && strspn(value, "0123456789") != strcspn(value, ", "))
            return false;
    }
    return true;
}

long settings_debug_or(const char *name, long otherwise)
{
    const char *value = find_debug(name);
    return value ? strtol(value, NULL, 10) : otherwise;
}

long settings_debug(const char *name)
{
    return settings_debug_or(name, 0);
}

bool settings_load(void)
{
    const char *text;
    uint64_t gogc = PACER_DEFAULT_GOGC;
    settings.memory_limit = PACER_OFF;
    if ((text = lookup("GOMAXPROCS")) && !parse_procs(text, &settings.procs))
        return malformed("GOMAXPROCS", "a positive whole number, or leave it unset");
    if ((text = lookup("GOGC")) && !pacer_parse_gogc(text, &gogc))
        return malformed("GOGC", "a whole percentage such as 100, or off");
    if ((text = lookup("GOMEMLIMIT")) && !pacer_parse_limit(text, &settings.memory_limit))
        return malformed("GOMEMLIMIT", "a whole number of B, KiB, MiB, GiB or TiB, such as 512MiB");
    settings.gogc = gogc == PACER_OFF ? -1 : (int64_t)gogc;

    if ((text = lookup("GODEBUG")))
        debug_text = text;
    return debug_is_well_formed() ||
           malformed("GODEBUG", "name=number pairs with commas between, such as gctrace=1");
}
