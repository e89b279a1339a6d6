#include "analyzer/analysis/tune/settings.h"

#include <inttypes.h>

#include "analyzer/base/error.h"

bool settings_set(const char *name, const char *value, struct pacer_settings *settings,
                  GError **error)
{
    if (g_ascii_strcasecmp(name, "GOGC") == 0) {
        return pacer_parse_gogc(value, &settings->gogc) ||
               fail(error, "GOGC=%s is malformed; give a whole number, such as 200, or off", value);
    }
    if (g_ascii_strcasecmp(name, "GOMEMLIMIT") == 0) {
        return pacer_parse_limit(value, &settings->limit_bytes) ||
               fail(error,
                    "GOMEMLIMIT=%s is malformed; give a whole number with B, KiB, MiB, GiB "
                    "or TiB, such as 1536MiB, or off",
                    value);
    }
    return fail(error, "%s is not a GC setting; use GOGC or GOMEMLIMIT", name);
}

bool settings_parse(const char *text, struct pacer_settings *settings, GError **error)
{
    g_auto(GStrv) parts = g_strsplit_set(text, ", ", 0);
    bool any = false, well_formed = true;
    for (char **part = parts; *part && well_formed; part++) {
        char *equals = strchr(*part, '=');
        well_formed = equals || !**part;
        if (!equals)
            continue;
        *equals = '\0';
        if (!settings_set(*part, equals + 1, settings, error))
            return false;
        any = true;
    }
    return (any && well_formed) ||
           fail(error, "'%s' is not a setting; write it as GOGC=200,GOMEMLIMIT=1GiB", text);
}

char *settings_gogc_text(struct pacer_settings settings)
{
    return settings.gogc == PACER_OFF ? g_strdup("off")
                                      : g_strdup_printf("%" PRIu64, settings.gogc);
}

char *settings_limit_text(struct pacer_settings settings)
{
    static const char *const units[] = {"B", "KiB", "MiB", "GiB", "TiB"};
    uint64_t count = settings.limit_bytes;
    if (count == PACER_OFF)
        return g_strdup("off");
    size_t unit = 0;
    for (; count && count % 1024 == 0 && unit + 1 < G_N_ELEMENTS(units); unit++)
        count /= 1024;
    return g_strdup_printf("%" PRIu64 "%s", count, units[unit]);
}

char *settings_text(struct pacer_settings settings)
{
    g_autofree char *gogc = settings_gogc_text(settings), *limit = settings_limit_text(settings);
    return g_strconcat("GOGC=", gogc,
                       settings.limit_bytes == PACER_OFF ? NULL : " GOMEMLIMIT=", limit, NULL);
}
