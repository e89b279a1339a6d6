#include "analyzer/report/tuning.h"

#include "analyzer/base/text.h"
#include "analyzer/base/units.h"

enum { MOST_PAYERS = 5, CALLERS_SHOWN = 2 };

static void print_recording(struct page *page, const struct tuning *tuning)
{
    const struct gc_history *history = tuning->history;
    const struct gc_totals *totals = &history->totals;
    const struct workload *workload = &tuning->predictor.workload;
    const struct prediction *now = &tuning->current;
    g_autofree char *settings = settings_text(now->settings);
    double cpu = (double)gc_totals_cpu_ns(totals);

    page_heading(page, "Recorded");
    page_row(page, "\t");
    page_row(page, "Settings\t%s%s, on %u Ps", settings,
             tuning->recorded->inferred ? " (inferred)" : "", totals->procs);
    page_row(page, "Cycles\t%.0f in %s, %s of them forced", figure_of(now, FIGURE_CYCLES),
             DURATION(workload->duration_ns), COUNT(totals->forced));
    if (workload->measured_ns > 0) {
        page_row(page, "Allocation\t%s/s, %s %s",
                 BYTES(workload->allocated_bytes * 1e9 / workload->measured_ns),
                 BYTES(workload->allocated_bytes),
                 history->trace ? "in all" : "from the first cycle to the last");
    }
    if (totals->cycles) {
        page_row(page, "Live heap\t%s on average, %s at most", BYTES(tuning->predictor.live_bytes),
                 BYTES(tuning_most_live(tuning)));
        page_row(page, "GC CPU\t%s, %s of all Ps: pauses %s, assists %s, background %s",
                 DURATION(figure_of(now, FIGURE_GC_CPU)), PERCENT(now->cpu_share),
                 PERCENT(share_of((double)totals->pause_cpu_ns, cpu)),
                 PERCENT(share_of((double)totals->assist_cpu_ns, cpu)),
                 PERCENT(share_of((double)totals->background_cpu_ns, cpu)));
        page_row(page, "Pauses\t%s in all, the longest %s", DURATION(totals->pauses.total),
                 DURATION(totals->pauses.max));
    }
    page_table(page, "ll");
}

/* The site and its nearest callers, as one cell. */
static char *describe_stack(const struct symbols *symbols, stack_id id)
{
    g_autofree char *site = symbols_describe_site(symbols, id);
    GString *text = g_string_new(NULL);
    text_append_safe(text, site);
    struct stack stack = symbols_stack(symbols, id);
    size_t depth = 0;
    while (depth < stack.depth &&
           symbols_frame(symbols, stack.frames[depth]) != symbols_site(symbols, id))
        depth++;
    for (size_t i = depth + 1; i < stack.depth && i <= depth + CALLERS_SHOWN; i++) {
        const char *caller = symbols_function(symbols, id, i), *slash = strrchr(caller, '/');
        g_string_append(text, " < ");
        text_append_safe(text, slash ? slash + 1 : caller);
    }
    return g_string_free(text, false);
}

static void print_diagnoses(struct page *page, const struct tuning *tuning)
{
    if (tuning->diagnoses->len)
        page_heading(page, "Diagnosis");
    for (unsigned i = 0; i < tuning->diagnoses->len; i++) {
        const struct diagnosis *diagnosis = &g_array_index(tuning->diagnoses, struct diagnosis, i);
        page_item(page, diagnosis->title, diagnosis->evidence);
    }
    const GArray *payers = tuning->history->traced.payers;
    if (!payers->len || (tuning->kind == VERDICT_FINE && !tuning_diagnosis(tuning, "assist_bound")))
        return;
    page_heading(
        page, "Who paid for assists (delay: the CPU spent, and time parked or preempted in them)");
    page_row(page, "Delay\tAssists\tStack");
    for (unsigned i = 0; i < MIN(payers->len, MOST_PAYERS); i++) {
        const struct assist_payer *payer = &g_array_index(payers, struct assist_payer, i);
        g_autofree char *stack = describe_stack(tuning->history->trace->symbols, payer->stack);
        page_row(page, "%s\t%s\t%s", DURATION(payer->ns), COUNT(payer->count), stack);
    }
    page_table(page, "rrl");
}

static void append_figure(GString *text, enum figure figure, double value)
{
    if (figure == FIGURE_CYCLES)
        g_string_append_printf(text, "%.0f", value);
    else
        g_string_append(text, figure == FIGURE_PEAK_HEAP ? BYTES(value) : DURATION(value));
}

/* "12.0 ms (9.00-15.0)": the bounds share the figure's unit wherever they can. */
static void append_estimate(GString *text, enum figure figure, struct estimate estimate)
{
    size_t start = text->len;
    append_figure(text, figure, estimate.value);
    if (estimate.high <= estimate.low)
        return;
    double shown = g_ascii_strtod(text->str + start, NULL);
    double scale = figure == FIGURE_CYCLES ? 1 : share_of(shown, estimate.value);
    int decimals = figure == FIGURE_CYCLES || shown >= 10 ? 0 : 1;
    if (scale > 0) {
        g_string_append_printf(text, " (%.*f-%.*f)", decimals, estimate.low * scale, decimals,
                               estimate.high * scale);
    }
}

static const enum figure headline_figures[] = {FIGURE_CYCLES, FIGURE_PEAK_HEAP, FIGURE_GC_CPU};

static void add_prediction(struct page *page, const struct prediction *prediction, const char *role)
{
    g_autofree char *settings = settings_text(prediction->settings);
    g_autoptr(GString) cells = g_string_new(NULL);
    for (size_t i = 0; i < G_N_ELEMENTS(headline_figures); i++) {
        append_estimate(cells, headline_figures[i], prediction->figures[headline_figures[i]]);
        g_string_append_c(cells, '\t');
    }
    page_row(page, "%s\t%s%s\t%s\t%s\t%s%s%s", settings, cells->str, PERCENT(prediction->cpu_share),
             PERCENT(prediction->mark_share), BYTES(figure_of(prediction, FIGURE_MEMORY)), role,
             prediction->thrashes && *role ? ", " : "", prediction->thrashes ? "thrashes" : "");
}

#define PREDICTION_HEADER "Setting\tCycles\tPeak heap\tGC CPU\tof Ps\tMarking\tMemory\t"
#define PREDICTION_ALIGNS "lrrrrrrl"

bool tuning_shows_option(const struct tuning *tuning, const struct prediction *option)
{
    const struct prediction *largest = tuning->setting ? &tuning->advised : &tuning->current;
    double most =
        MAX(figure_of(largest, FIGURE_MEMORY), figure_of(&tuning->current, FIGURE_MEMORY));
    return figure_of(option, FIGURE_MEMORY) <= (tuning->setting ? 2.1 : 3) * most &&
           !settings_equal(option->settings, tuning->current.settings) &&
           !(tuning->setting && settings_equal(option->settings, tuning->advised.settings));
}

static int by_settings(const void *left, const void *right)
{
    struct pacer_settings a = (*(const struct prediction *const *)left)->settings;
    struct pacer_settings b = (*(const struct prediction *const *)right)->settings;
    if (a.gogc != b.gogc)
        return a.gogc < b.gogc ? -1 : 1;
    return (a.limit_bytes > b.limit_bytes) - (a.limit_bytes < b.limit_bytes);
}

static void print_options(struct page *page, const struct tuning *tuning)
{
    g_autoptr(GPtrArray) shown = g_ptr_array_new();
    g_ptr_array_add(shown, (void *)&tuning->current);
    for (unsigned i = 0; i < tuning->options->len; i++) {
        struct prediction *option = &g_array_index(tuning->options, struct prediction, i);
        if (tuning_shows_option(tuning, option))
            g_ptr_array_add(shown, option);
    }
    if (tuning->setting)
        g_ptr_array_add(shown, (void *)&tuning->advised);
    g_ptr_array_sort(shown, by_settings);

    page_heading(page, "Memory against CPU, for the same work");
    page_row(page, PREDICTION_HEADER);
    for (unsigned i = 0; i < shown->len; i++) {
        const struct prediction *at = shown->pdata[i];
        add_prediction(page, at,
                       at == &tuning->current   ? "current"
                       : at == &tuning->advised ? "advised"
                                                : "");
    }
    page_table(page, PREDICTION_ALIGNS);
}

static void print_what_ifs(struct page *page, const GArray *what_ifs)
{
    page_heading(page, "What if");
    page_row(page, PREDICTION_HEADER);
    for (unsigned i = 0; i < what_ifs->len; i++)
        add_prediction(page, &g_array_index(what_ifs, struct prediction, i), "");
    page_table(page, PREDICTION_ALIGNS);
}

static void add_trial(struct page *page, const struct trial *trial)
{
    g_autofree char *settings = settings_text(trial->predicted.settings);
    g_autoptr(GString) predicted = g_string_new(NULL);
    g_autoptr(GString) measured = g_string_new(NULL);
    for (size_t i = 0; i < G_N_ELEMENTS(headline_figures); i++) {
        enum figure figure = headline_figures[i];
        append_estimate(g_string_append_c(predicted, '\t'), figure,
                        trial->predicted.figures[figure]);
        g_string_append_c(measured, '\t');
        if (figure == FIGURE_PEAK_HEAP && !trial->measured.figures[FIGURE_CYCLES])
            g_string_append_c(measured, '-');
        else
            append_figure(measured, figure, trial->measured.figures[figure]);
    }
    g_autofree char *title = g_strdup_printf("%s (%s)", settings, trial->role);
    if (trial->was_predicted)
        page_row(page, "%s\tpredicted%s\t\t", title, predicted->str);
    page_row(page, "%s\tmeasured%s\t%s\t%s", trial->was_predicted ? "" : title, measured->str,
             DURATION(trial->wall_ns), BYTES(trial->resident_bytes));
}

void tuning_print(struct page *page, const struct tuning *tuning, const GArray *trials)
{
    page_headline(page, tuning->verdict);
    if (tuning->setting)
        page_code(page, tuning->setting);
    page_paragraph(page, tuning->reason);
    if (trials) {
        page_heading(page, "Verified by running the program");
        page_row(page, "Setting\t\tCycles\tPeak heap\tGC CPU\tWall time\tPeak RSS");
        for (unsigned i = 0; i < trials->len; i++)
            add_trial(page, &g_array_index(trials, struct trial, i));
        page_table(page, "llrrrrr");
    }
    print_recording(page, tuning);
    print_diagnoses(page, tuning);
    print_options(page, tuning);
    if (tuning->what_ifs->len)
        print_what_ifs(page, tuning->what_ifs);
    if (tuning->notes->len)
        page_heading(page, "Notes");
    for (unsigned i = 0; i < tuning->notes->len; i++)
        page_item(page, NULL, tuning->notes->pdata[i]);
}
