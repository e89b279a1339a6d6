/* `weft record URL`: fetches a trace from a running Go or weft service. */
#pragma once

#include <glib.h>
#include <stdbool.h>

/* As they were typed; null if they were not. */
struct service_options {
    const char *seconds, *authorities;
    char **headers;
};

/* `output` is replaced only by a whole trace. Part of one goes beside it, as OUTPUT.partial. */
bool record_service(const char *address, const struct service_options *options, const char *output,
                    GError **error);
