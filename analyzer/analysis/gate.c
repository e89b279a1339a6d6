#include "analyzer/analysis/gate.h"

#include <math.h>
#include <string.h>

#include "analyzer/base/error.h"
#include "analyzer/base/text.h"

static enum quantity quantity_of(const char *key)
{
    if (g_str_has_suffix(key, "_bytes"))
        return QUANTITY_BYTES;
    bool in_histogram = strstr(key, "_ns.") && !g_str_has_suffix(key, ".count");
    return in_histogram || g_str_has_suffix(key, "_ns") ? QUANTITY_TIME : QUANTITY_COUNT;
}

static bool parse_limit(struct gate *gate, const char *text, GError **error)
{
    int64_t ns = 0;
    uint64_t bytes = 0;
    if (gate->quantity == QUANTITY_COUNT) {
        char *end;
        gate->limit = g_ascii_strtod(text, &end);
        return (end > text && !*end && isfinite(gate->limit) && gate->limit >= 0) ||
               fail(error, "'%s' is not a count, which %s needs; write a plain number", text,
                    gate->key);
    }
    bool parsed = gate->quantity == QUANTITY_TIME ? parse_duration(text, 1, &ns, error)
                                                  : parse_size(text, &bytes, error);
    gate->limit = (double)ns + (double)bytes;
    return parsed;
}

bool gate_parse(struct gate *gate, const char *text, bool is_floor, GError **error)
{
    const char *equals = strchr(text, '=');
    *gate = (struct gate){.is_floor = is_floor};
    if (!equals)
        return fail(error, "'%s' is not KEY=VALUE; write one like gc.stw_max_ns=2ms", text);
    gate->key = g_strstrip(g_strndup(text, equals - text));
    gate->quantity = quantity_of(gate->key);
    return parse_limit(gate, equals + 1, error);
}

json_t *figure_at(json_t *summary, const char *key)
{
    g_auto(GStrv) names = g_strsplit(key, ".", 0);
    for (char **name = names; *name; name++)
        summary = json_object_get(summary, *name);
    return *key ? summary : NULL;
}

static void list_keys(GPtrArray *keys, json_t *object, const char *prefix)
{
    for (void *at = json_object_iter(object); at; at = json_object_iter_next(object, at)) {
        char *key = g_strconcat(prefix, json_object_iter_key(at), NULL);
        g_autofree char *inner = g_strconcat(key, ".", NULL);
        list_keys(keys, json_object_iter_value(at), inner);
        g_ptr_array_add(keys, key);
    }
}

static bool refuse_key(const char *key, json_t *summary, GError **error)
{
    g_autoptr(GPtrArray) keys = g_ptr_array_new_null_terminated(0, g_free, true);
    list_keys(keys, summary, "");
    const char *nearest = text_nearest(key, (const char *const *)keys->pdata);
    if (nearest)
        return fail(error, "unknown key '%s'; did you mean '%s'?", key, nearest);
    return fail(error, "unknown key '%s'; 'weft summary --json FILE' shows them all", key);
}

bool gate_measure(struct gate *gate, json_t *summary, GError **error)
{
    json_t *figure = figure_at(summary, gate->key);
    if (!figure)
        return refuse_key(gate->key, summary, error);
    if (json_is_null(figure))
        return fail(error, "%s is null: this recording does not show it; gate on another key",
                    gate->key);
    if (json_is_object(figure))
        return fail(error, "%s holds several figures; name one, such as %s.%s", gate->key,
                    gate->key, json_object_iter_key(json_object_iter(figure)));
    if (!json_is_number(figure) && !json_is_array(figure))
        return fail(error, "%s is not a number; gate on another key", gate->key);
    gate->value =
        json_is_array(figure) ? (double)json_array_size(figure) : json_number_value(figure);
    return true;
}
