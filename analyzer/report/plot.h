/* The plots of a recording. */
#pragma once

#include "analyzer/analysis/timeline.h"
#include "analyzer/report/gnuplot.h"

enum plot_kind {
    PLOT_LATENCY,
    PLOT_HEATMAP,
    PLOT_PROCS,
    PLOT_GOROUTINES,
    PLOT_HEAP, /* from here on, a gctrace log holds enough */
    PLOT_PAUSES,
    PLOT_ASSISTS,
    PLOT_GC_CPU,
    PLOT_MMU,
    PLOT_KINDS,
};

/* Its name in options and file names, its heading, and a sentence on how to read it. */
const char *plot_name(enum plot_kind kind);
const char *plot_title(enum plot_kind kind);
const char *plot_caption(enum plot_kind kind);

/* False if the recording's format does not hold what the plot shows. */
bool plot_available(const struct timeline *timeline, enum plot_kind kind);

/* The image of an available plot. */
GBytes *plot_render(const struct timeline *timeline, enum plot_kind kind, enum plot_format format,
                    GError **error);
