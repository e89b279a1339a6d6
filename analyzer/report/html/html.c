#include "analyzer/report/html/html.h"

#include <string.h>

#include "analyzer/analysis/groups.h"
#include "analyzer/base/error.h"
#include "analyzer/base/output.h"
#include "analyzer/report/drawing.h"
#include "analyzer/report/explain.h"
#include "analyzer/report/html/data.h"
#include "analyzer/report/leaks.h"
#include "analyzer/report/log_summary.h"
#include "analyzer/report/overview.h"
#include "analyzer/report/tuning.h"
#include "analyzer/report/wording.h"

/* In assets.S. */
extern const char html_page[], html_style[], html_library[], html_library_licence[], html_scripts[];

enum { MOST_GROUPS = 500, MOST_PILES = 20 };

static const struct {
    enum profile_kind kind;
    const char *title;
} flames[] = {
    {PROFILE_CPU, "CPU"},
    {PROFILE_SCHED, "Waiting for a P"},
    {PROFILE_SYNC, "Channels and locks"},
    {PROFILE_ASSIST, "Mark assists"},
    {PROFILE_SYSCALL, "Syscalls"},
    {PROFILE_NET, "Network"},
};

static json_t *figure_json(const char *title, const char *caption, GBytes *svg)
{
    json_t *image =
        json_taking(g_base64_encode(g_bytes_get_data(svg, NULL), g_bytes_get_size(svg)));
    return json_pack("{ss ss so}", "title", title, "caption", caption, "svg", image);
}

/* Where there is no gnuplot, the page is worth having without its plots. */
static bool add_pictures(json_t *data, struct drawing *drawing, const struct gc_history *history,
                         GError **failure)
{
    g_autoptr(Tuning) tuning = tuning_new(history, &(struct tuning_request){0});
    g_autoptr(GError) error = NULL;
    g_autoptr(GBytes) svg = tuning->options->len ? tuning_plot(tuning, PLOT_SVG, &error) : NULL;
    if (svg)
        json_object_set_new(
            data, "tuning_plot",
            figure_json("Memory against CPU", "What each setting would cost.", svg));
    json_object_set_new(data, "tuning", tuning_json(tuning, NULL));

    drawing_finish(drawing, error ? NULL : &error);
    if (error && error->code != ERROR_NO_GNUPLOT) {
        g_propagate_error(failure, g_steal_pointer(&error));
        return false;
    }
    json_t *plots = json_array();
    for (int kind = 0; kind < PLOT_KINDS; kind++) {
        if (drawing->images[kind])
            json_array_append_new(
                plots, figure_json(plot_title(kind), plot_caption(kind), drawing->images[kind]));
    }
    json_object_set_new(data, "plots", plots);
    if (error) {
        warning("the page lacks plots: %s", error->message);
        json_object_set_new(data, "plot_error", json_text(error->message));
    }
    return true;
}

static json_t *read_log(struct input *input, struct window window, GError **error)
{
    g_autoptr(GcHistory) history = gc_history_of_log(input, window, error);
    if (!history)
        return NULL;
    g_autoptr(Timeline) timeline = timeline_of_log(history);
    json_auto_t *data = json_pack("{so}", "summary", log_summary_json(history));
    g_auto(Drawing) drawing;
    drawing_start(&drawing, timeline, ALL_BITS, PLOT_SVG);
    return add_pictures(data, &drawing, history, error) ? json_incref(data) : NULL;
}

/* Cuts each of the object's lists, and notes how long it was under "KEY_count". */
static json_t *shortened(json_t *object, const char *const *keys, size_t most)
{
    for (; *keys; keys++) {
        json_t *list = json_object_get(object, *keys);
        g_autofree char *count_key = g_strconcat(*keys, "_count", NULL);
        json_object_set_new(object, count_key, json_integer((json_int_t)json_array_size(list)));
        while (json_array_size(list) > most)
            json_array_remove(list, json_array_size(list) - 1);
    }
    return object;
}

static json_t *flames_json(const GPtrArray *profiles)
{
    json_t *list = json_array();
    for (guint i = 0; i < profiles->len; i++)
        if (((struct profile *)profiles->pdata[i])->samples->len)
            json_array_append_new(list, json_pack("{ss so}", "title", flames[i].title, "tree",
                                                  flame_json(profiles->pdata[i])));
    return list;
}

static json_t *read_trace(struct input *input, struct window window, GError **error)
{
    struct trace *trace = input_trace(input);
    g_autoptr(Summary) summary = summary_new(trace_twin(trace));
    g_autoptr(Findings) findings =
        findings_new(trace, (struct work_request){.history_steps = LONG_HISTORY});
    g_autoptr(GPtrArray) closeups = closeups_new(findings->work);
    g_autoptr(Timeline) timeline = timeline_new(trace_twin(trace));
    g_autoptr(Groups) groups = groups_new(trace_twin(trace));
    g_autoptr(GPtrArray) profiles = g_ptr_array_new_with_free_func((GDestroyNotify)profile_free);
    for (size_t i = 0; i < G_N_ELEMENTS(flames); i++) {
        g_ptr_array_add(profiles, profile_new(flames[i].kind, trace->symbols));
        profile_subscribe(profiles->pdata[i], trace);
    }
    if (!trace_run(trace, error))
        return NULL;

    g_auto(Drawing) drawing;
    drawing_start(&drawing, timeline, ALL_BITS, PLOT_SVG);
    findings_conclude(findings);
    closeups_conclude(closeups, findings->work);
    g_autofree char *operands = findings_operands(input, window);
    json_auto_t *data = json_pack(
        "{so ss so so so so so}", "summary", summary_json(summary), "no_finding",
        findings_none(findings), "explain", explain_json(findings, operands), "leaks",
        shortened(leaks_json(findings->leaks), (const char *[]){"leaks", "backlogs", NULL},
                  MOST_PILES),
        "groups",
        shortened(groups_json(groups), (const char *[]){"groups", "tasks", "regions", NULL},
                  MOST_GROUPS),
        "chart", chart_json(timeline, closeups, trace->symbols), "flames", flames_json(profiles));
    return add_pictures(data, &drawing, findings->gc, error) ? json_incref(data) : NULL;
}

/* With no "<" in it, nothing can end the script element early. */
static int write_escaped(const char *text, size_t size, void *out)
{
    for (const char *angle; (angle = memchr(text, '<', size)); text = angle + 1) {
        fwrite(text, 1, angle - text, out);
        fputs("\\u003c", out);
        size -= angle + 1 - text;
    }
    fwrite(text, 1, size, out);
    return 0;
}

bool html_write(FILE *out, struct input *input, struct window window, GError **error)
{
    json_auto_t *data =
        (input_kind(input) == INPUT_TEXT ? read_log : read_trace)(input, window, error);
    if (!data)
        return false;
    json_object_set_new(data, "name", json_taking(g_path_get_basename(input_name(input))));
    json_object_set_new(data, "version", json_string(WEFT_VERSION));
    g_auto(GStrv) halves = g_strsplit(html_page, "</head>", 2);
    fprintf(out, "%s<style>\n%s</style>\n</head>%s<script id=\"data\" type=\"application/json\">",
            halves[0], html_style, halves[1]);
    json_dump_callback(data, write_escaped, out, JSON_COMPACT | JSON_REAL_PRECISION(6));
    fprintf(out, "</script>\n<script>\n/* d3\n%s*/\n%s\n</script>\n<script>\n%s</script>\n",
            html_library_licence, html_library, html_scripts);
    return true;
}
