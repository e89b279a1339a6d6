/* What to ask a service for, from an address and headers as people type them. */
#pragma once

#include <glib.h>
#include <stdbool.h>
#include <stdint.h>

struct target {
    char *url;
    char *name;       /* see target_name */
    int64_t duration; /* 0 for a snapshot of the ring */
    bool is_local;
};

/* `address` is host:port, :port or a URL: of the service, of any of its pprof pages, or of its
 * trace. `seconds` may be null. */
bool target_parse(const char *address, const char *seconds, struct target *target, GError **error);
void target_clear(struct target *target);

/* An address for messages: with no password, and no query, which may hold a token. For g_free. */
char *target_name(GUri *uri);

typedef struct target Target;
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Target, target_clear)

/* Each of `typed`, which may be null, is "Name: value", or @FILE for a file of such lines. The
 * result is for g_strfreev. */
char **target_headers(char **typed, GError **error);
