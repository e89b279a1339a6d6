/* The state of every goroutine and thread as a generation opens and as it closes, read back from
 * its events. Only a bridge needs this, so it is never on a fast path. */
#pragma once

#include "tracer/bytes.h"

/* Each of these begins with its id, by which the trees are ordered. */

struct census_g {
    uint64_t id;
    uint8_t opening, closing; /* enum wire_g_status, or 0 if it does not exist */
    bool opens_assisting, assisted;
    uint64_t generation, step; /* of the event that set `closing` */
};

struct census_thread {
    uint64_t id;
    struct holdings {
        uint64_t p, g;
        uint8_t p_status, g_status; /* 0 if it holds none */
        bool sweeping;
    } opening, closing;
    uint64_t g_sequence;
};

/* Zero is empty. */
struct census {
    void *gs, *threads; /* tsearch trees */
    int error;          /* 0, ENOMEM, or EBADMSG for damage */
};

/* Reads one generation's records. A later one may follow, if nothing was lost in between; then only
 * the closing states mean anything. */
void census_add(struct census *census, const struct bytes *records);

const struct census_g *census_find(const struct census *census, uint64_t g);

/* Calls `visit` on each item of a tree, in order. */
void census_walk(const void *tree, void (*visit)(const void *item, void *state), void *state);

void census_free(struct census *census);
