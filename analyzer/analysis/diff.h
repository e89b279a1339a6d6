/* What changed between two sets of recordings, and what is only noise. */
#pragma once

#include "analyzer/analysis/recording.h"
#include "analyzer/base/quantity.h"

enum { BEFORE, AFTER, SIDES };

/* The surest first. */
enum certainty {
    CHANGE_SURE,    /* beyond the spread between the recordings of each side */
    CHANGE_LIKELY,  /* beyond what identical runs usually show */
    CHANGE_UNKNOWN, /* one recording a side cannot tell it from noise */
    CHANGE_NOISE,   /* within the spread */
    CHANGE_NONE,    /* too small to matter */
};

struct site_change {
    string_id function;
    stack_id stack;
    double ns[SIDES];
};

struct change {
    const char *name, *title;
    enum quantity quantity;
    bool scaled; /* by the work done, or else by the length */
    enum certainty certainty;
    double mean[SIDES], least[SIDES], most[SIDES];
    int rank_group;
    const char *part_of; /* the name of the figure that includes it, or null */
    GArray *sites;       /* of struct site_change, the largest change first */
};

static inline bool change_is_real(const struct change *change)
{
    return change->certainty <= CHANGE_LIKELY;
}

static inline bool change_rose(const struct change *change)
{
    return change->mean[AFTER] > change->mean[BEFORE];
}

struct diff {
    GPtrArray *sides[SIDES]; /* of struct recording; not owned */
    const char *unit;        /* that every recording has, or null */
    bool per_unit;           /* totals are for each unit of work, and not for each second */
    bool enough;
    GArray *changes; /* of struct change: the surest and largest first, parts after their whole */
};

/* Each side needs a recording, and must outlive the result. */
struct diff *diff_new(GPtrArray *before, GPtrArray *after, bool per_second);
void diff_free(struct diff *diff);

typedef struct diff Diff;
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Diff, diff_free)
