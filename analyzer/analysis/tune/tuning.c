#include "analyzer/analysis/tune/tuning.h"

#include <math.h>

#include "analyzer/base/units.h"

enum { FEW_CYCLES = 10, COARSE_LIVE_BYTES = 8 * MIB };

static const struct recorded *recorded_of(const struct tuning *tuning, unsigned run)
{
    return &g_array_index(tuning->predictor.workload.recorded, struct recorded, run);
}

unsigned tuning_paced_cycles(const struct tuning *tuning)
{
    unsigned paced = 0;
    for (unsigned i = 0; i < tuning->history->runs->len; i++)
        paced += recorded_of(tuning, i)->paced_cycles;
    return paced;
}

double tuning_most_live(const struct tuning *tuning)
{
    return true_bytes(tuning->history, tuning->history->totals.live_max_bytes);
}

double tuning_grown_heap(const struct tuning *tuning, struct pacer_settings settings)
{
    struct pacer_heap heap = {.live_bytes = (uint64_t)tuning_most_live(tuning)};
    uint64_t goal = pacer_goal(settings, heap);
    return goal == PACER_OFF ? INFINITY : (double)goal;
}

static void choose_run(struct tuning *tuning)
{
    const GArray *runs = tuning->history->runs;
    for (unsigned i = 0; i < runs->len; i++) {
        const struct gc_run *run = &g_array_index(runs, struct gc_run, i);
        if (!tuning->run || run->count >= tuning->run->count) {
            tuning->run = run;
            tuning->recorded = recorded_of(tuning, i);
        }
    }
}

G_GNUC_PRINTF(2, 3) static void note(struct tuning *tuning, const char *format, ...)
{
    va_list args;
    va_start(args, format);
    g_ptr_array_add(tuning->notes, g_strdup_vprintf(format, args));
    va_end(args);
}

static void note_settings(struct tuning *tuning)
{
    const struct recorded *recorded = tuning->recorded;
    g_autofree char *gogc = settings_gogc_text(recorded->settings);
    if (recorded->gogc_is_guess) {
        note(tuning,
             "No goal shows the recorded GOGC, so it is taken to be %s; state it with "
             "--recorded.",
             gogc);
    } else if (recorded->inferred) {
        note(tuning, "The recorded settings are inferred from the heap goals; a limit that was "
                     "never reached does not show. --recorded states them.");
    }
    if (!tuning->history->stated.has_limit && recorded->settings.limit_bytes != PACER_OFF) {
        note(tuning, "The recorded limit is an estimate, and yours may read differently. State it "
                     "with --recorded GOMEMLIMIT=... for better predictions of other limits.");
    }
    if (!recorded->fits) {
        note(tuning, "No one setting accounts for the goals. If the program calls SetGCPercent or "
                     "SetMemoryLimit, it overrides any advice.");
    }
    for (unsigned i = 0; i < tuning->history->runs->len; i++) {
        const struct recorded *other = recorded_of(tuning, i);
        if (!other->gogc_is_guess && (other->settings.gogc != recorded->settings.gogc ||
                                      other->limit_bound != recorded->limit_bound)) {
            note(tuning, "The runs had different settings; those shown are the longest run's.");
            break;
        }
    }
}

static void note_evidence(struct tuning *tuning)
{
    const struct gc_history *history = tuning->history;
    unsigned paced = tuning_paced_cycles(tuning);
    if (paced < FEW_CYCLES) {
        note(tuning,
             "Only %u of the cycles came from the heap's growth, so the ranges are wide. "
             "Record %d or more, under real load.",
             paced, FEW_CYCLES);
    }
    if (!history->trace && tuning->predictor.live_bytes < COARSE_LIVE_BYTES) {
        note(tuning,
             "A log gives whole MiB, which is coarse for a live heap of about %s, so the "
             "ranges are wider. A trace gives exact sizes.",
             BYTES(tuning->predictor.live_bytes));
    }
    if (history->runs->len > 1) {
        note(tuning,
             "Each of the %u runs is replayed apart. Cycles and CPU are their sums, and "
             "sizes the largest of any.",
             history->runs->len);
    }
    if (tuning->predictor.workload.stretches->len > history->runs->len)
        note(tuning, "Cycles are missing from the log, and no figure or rate spans a gap.");
    if (history->log.damaged_lines)
        note(tuning, "Damaged gc lines left out: %s.", COUNT(history->log.damaged_lines));
    if (history->cycles->len < history->totals.cycles) {
        note(tuning, "This report covers the last %s of %s cycles.", COUNT(history->cycles->len),
             COUNT(history->totals.cycles));
    }
    if (!history->trace && !tuning->run->cycles->line.has_roots)
        note(tuning, "This log is from Go 1.17 or older. GOMEMLIMIT needs Go 1.19.");
}

/* A recording of a service is only a part of its life, and may end before the heap has grown. */
static void note_short_work(struct tuning *tuning, const struct prediction *prediction)
{
    double heap = tuning_grown_heap(tuning, prediction->settings);
    if (heap <= 1.2 * figure_of(prediction, FIGURE_MEMORY))
        return;
    g_autofree char *settings = settings_text(prediction->settings);
    note(tuning,
         "Under %s the recorded work ends before the heap is full grown. In a process that runs "
         "on, it would grow %s%s.",
         settings, isinf(heap) ? "without bound" : "to about ", isinf(heap) ? "" : BYTES(heap));
}

static void clear_diagnosis(void *diagnosis)
{
    g_free(((struct diagnosis *)diagnosis)->evidence);
}

struct tuning *tuning_new(const struct gc_history *history, const struct tuning_request *request)
{
    struct tuning *tuning = g_new(struct tuning, 1);
    *tuning = (struct tuning){.history = history,
                              .request = *request,
                              .options = g_array_new(false, false, sizeof(struct prediction)),
                              .what_ifs = g_array_new(false, false, sizeof(struct prediction)),
                              .diagnoses = g_array_new(false, false, sizeof(struct diagnosis)),
                              .notes = g_ptr_array_new_with_free_func(g_free)};
    g_array_set_clear_func(tuning->diagnoses, clear_diagnosis);
    predictor_init(&tuning->predictor, history);
    choose_run(tuning);
    tuning->current = predict_recorded(&tuning->predictor, tuning->recorded->settings);
    tuning->limit_bound = tuning->current.limit_bound = tuning->recorded->limit_bound;

    for (char **text = request->what_ifs; text && *text; text++) {
        struct pacer_settings settings = tuning->recorded->settings;
        settings_parse(*text, &settings, NULL);
        struct prediction prediction = predict(&tuning->predictor, settings);
        g_array_append_val(tuning->what_ifs, prediction);
    }
    tuning_diagnose(tuning);
    tuning_advise(tuning);
    if (tuning->setting)
        note_short_work(tuning, &tuning->advised);
    for (unsigned i = 0; i < tuning->what_ifs->len; i++)
        note_short_work(tuning, &g_array_index(tuning->what_ifs, struct prediction, i));
    note_settings(tuning);
    note_evidence(tuning);
    return tuning;
}

void tuning_free(struct tuning *tuning)
{
    predictor_clear(&tuning->predictor);
    g_array_unref(tuning->options);
    g_array_unref(tuning->what_ifs);
    g_array_unref(tuning->diagnoses);
    g_ptr_array_unref(tuning->notes);
    g_free(tuning->verdict);
    g_free(tuning->reason);
    g_free(tuning->setting);
    g_free(tuning);
}
