/* Limits on the figures of `summary --json`. */
#pragma once

#include <glib.h>
#include <jansson.h>
#include <stdbool.h>

#include "analyzer/base/quantity.h"

struct gate {
    char *key; /* dotted: "gc.stw_max_ns" */
    enum quantity quantity;
    bool is_floor;
    double limit, value;
};

/* Reads "KEY=VALUE". Free `key` with g_free, even on failure. */
bool gate_parse(struct gate *gate, const char *text, bool is_floor, GError **error);

/* Sets `value`; a list counts as its length. Fails if the key is unknown, null or no figure. */
bool gate_measure(struct gate *gate, json_t *summary, GError **error);

static inline bool gate_passes(const struct gate *gate)
{
    return gate->is_floor ? gate->value >= gate->limit : gate->value <= gate->limit;
}

/* The member at a dotted key, or null. */
json_t *figure_at(json_t *summary, const char *key);
