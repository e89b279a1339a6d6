/* Draws several plots at once, on threads that mostly wait for gnuplot. */
#pragma once

#include "analyzer/report/plot.h"

enum { MAX_DRAWERS = 4 };

typedef struct drawing {
    GBytes *images[PLOT_KINDS]; /* after drawing_finish; null for those not drawn */

    const struct timeline *timeline;
    unsigned kinds;
    enum plot_format format;
    GThread *threads[MAX_DRAWERS];
    _Atomic int next_kind;
    GError *errors[PLOT_KINDS];
} Drawing;

/* Begins on those of `kinds`, a bit for each, that are available. drawing_finish must follow. */
void drawing_start(struct drawing *drawing, const struct timeline *timeline, unsigned kinds,
                   enum plot_format format);

/* Waits for them all, and fails as the first did that could not be drawn. */
bool drawing_finish(struct drawing *drawing, GError **error);

void drawing_clear(struct drawing *drawing);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Drawing, drawing_clear)
