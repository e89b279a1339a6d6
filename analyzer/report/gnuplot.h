/* Running gnuplot, and the look that all plots share. A script holds only numbers and our own
 * words: gnuplot runs what stands in backquotes, so no text from an input may reach it. */
#pragma once

#include <glib.h>
#include <stdbool.h>

enum plot_format { PLOT_SVG, PLOT_PNG };

/* Okabe and Ito's colours, which stay distinct for the colour-blind. */
#define BLUE "'#0072b2'"
#define SKY "'#56b4e9'"
#define GREEN "'#009e73'"
#define ORANGE "'#e69f00'"
#define RED "'#d55e00'"
#define PURPLE "'#cc79a7'"
#define GREY "'#b0b0b0'"
#define BLACK "'#222222'"

/* A script that has chosen the terminal and the look. `name` keeps apart the ids of SVGs that
 * share a page. */
GString *gnuplot_begin(enum plot_format format, const char *name, const char *title);

/* Runs the script, frees it and returns the image. */
GBytes *gnuplot_run(GString *script, GError **error);

/* Fails, as gnuplot_run would, if gnuplot is not installed. */
bool gnuplot_require(GError **error);

/* A unit in which figures up to `most` read well. */
struct unit {
    double size;
    const char *name;
};

struct unit time_unit(double most_ns);
struct unit size_unit(double most_bytes);

/* Makes `axis`, "x" or "y", a logarithmic one of nanoseconds that takes in [least, most]. */
void gnuplot_duration_axis(GString *script, const char *axis, double least, double most);
