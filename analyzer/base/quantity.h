/* A figure whose unit is known only at run time. */
#pragma once

#include "analyzer/base/units.h"

enum quantity { QUANTITY_COUNT, QUANTITY_TIME, QUANTITY_BYTES };

/* Lasts as long as DURATION's result. */
#define QUANTITY(quantity, value) format_quantity((char[UNIT_TEXT_BYTES]){0}, quantity, value)

static inline const char *format_quantity(char *text, enum quantity quantity, double value)
{
    if (quantity == QUANTITY_COUNT)
        return format_count(text, (uint64_t)MIN(value, 0x1p62));
    return quantity == QUANTITY_TIME ? format_duration(text, value) : format_bytes(text, value);
}
