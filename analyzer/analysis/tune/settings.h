/* GOGC and GOMEMLIMIT as people type them. */
#pragma once

#include <glib.h>

#include "formats/pacer.h"

/* Reads "GOGC=200,GOMEMLIMIT=1GiB", either alone, or the two parted by a space. What the text does
 * not name stays as it is. */
bool settings_parse(const char *text, struct pacer_settings *settings, GError **error);

/* Reads the value of one variable, "GOGC" or "GOMEMLIMIT". */
bool settings_set(const char *name, const char *value, struct pacer_settings *settings,
                  GError **error);

/* Each for g_free: "200" or "off"; "900MiB" or "off"; and a line to paste, without a limit that is
 * off. */
char *settings_gogc_text(struct pacer_settings settings);
char *settings_limit_text(struct pacer_settings settings);
char *settings_text(struct pacer_settings settings);

static inline bool settings_equal(struct pacer_settings a, struct pacer_settings b)
{
    return a.gogc == b.gogc && a.limit_bytes == b.limit_bytes;
}
