/* Replays differ by chance, and their spread is one part of a range. The other is the model's own
 * error, which grows with the distance from the recorded settings. A replay of the recorded
 * settings, set beside what was measured, corrects the predictions. */
#include "analyzer/analysis/tune/predict.h"

#include <math.h>

#include "analyzer/base/units.h"

enum { MOST_RERUNS = 41, STEP_BUDGET = 40000 };

/* The model's error as a factor's logarithm: at the recorded settings, for each doubling or halving
 * of the number of cycles, and a part that averages out over many cycles. Fitted: see
 * docs/gc-tuning.md. */
static const struct {
    double base, per_doubling, one_cycle;
} errors[FIGURES] = {
    [FIGURE_CYCLES] = {0.02, 0.05, 0},    [FIGURE_PEAK_HEAP] = {0.03, 0.06, 0.05},
    [FIGURE_GC_CPU] = {0.22, 0.03, 0.35}, [FIGURE_ASSIST_CPU] = {0.4, 0.3, 0.35},
    [FIGURE_PAUSE_NS] = {0.4, 0.1, 0.35}, [FIGURE_MARK_NS] = {0.22, 0.03, 0.35},
    [FIGURE_MEMORY] = {0.03, 0.06, 0.05},
};

/* The mean of the middle fifth, with the 10th and the 90th percentile. */
static struct estimate summarise(double *values, unsigned count)
{
    median(values, count);
    double sum = 0;
    unsigned skipped = count * 2 / 5, tenth = count / 10;
    for (unsigned i = skipped; i < count - skipped; i++)
        sum += values[i];
    return (struct estimate){sum / (count - 2 * skipped), values[tenth], values[count - 1 - tenth]};
}

static void replay_many(const struct predictor *predictor, const struct pacer_settings *settings,
                        struct estimate *estimates)
{
    double values[FIGURES][MOST_RERUNS];
    for (unsigned i = 0; i < predictor->reruns; i++) {
        struct outcome outcome =
            replay(&predictor->workload, settings, i, (i + 0.5) / predictor->reruns);
        for (int figure = 0; figure < FIGURES; figure++)
            values[figure][i] = outcome.figures[figure];
    }
    for (int figure = 0; figure < FIGURES; figure++)
        estimates[figure] = summarise(values[figure], predictor->reruns);
}

struct outcome predictor_measure(const struct gc_history *history)
{
    struct outcome outcome = {0};
    double *figures = outcome.figures;
    for (unsigned i = 0; i < history->cycles->len; i++) {
        const struct gc_cycle *cycle = &g_array_index(history->cycles, struct gc_cycle, i);
        const struct gctrace_cycle *line = &cycle->line;
        figures[FIGURE_CYCLES]++;
        figures[FIGURE_PEAK_HEAP] =
            MAX(figures[FIGURE_PEAK_HEAP], true_bytes(history, line->end_bytes));
        figures[FIGURE_GC_CPU] += (double)gc_cycle_cpu_ns(line);
        figures[FIGURE_ASSIST_CPU] += (double)line->assist_cpu_ns;
        figures[FIGURE_PAUSE_NS] += (double)(line->first_pause_ns + line->last_pause_ns);
        figures[FIGURE_MARK_NS] += (double)line->mark_ns;
    }
    if (!history->cycles->len)
        figures[FIGURE_PEAK_HEAP] = (double)history->traced.last_heap_bytes;
    return outcome;
}

void predictor_init(struct predictor *predictor, const struct gc_history *history)
{
    *predictor = (struct predictor){0};
    workload_init(&predictor->workload, history);
    predictor->reruns = CLAMP(STEP_BUDGET / predictor->workload.points->len, 1, MOST_RERUNS);
    predictor->measured = predictor_measure(history);
    for (unsigned i = 0; i < history->cycles->len; i++) {
        uint64_t live = g_array_index(history->cycles, struct gc_cycle, i).line.live_bytes;
        predictor->live_bytes += true_bytes(history, live) / history->cycles->len;
    }

    struct estimate own[FIGURES];
    double *measured = predictor->measured.figures;
    replay_many(predictor, NULL, own);
    for (int figure = 0; figure < FIGURES; figure++) {
        bool comparable =
            figure < FIGURE_MEMORY && own[figure].value > 0 && measured[FIGURE_CYCLES] > 0;
        predictor->correction[figure] =
            comparable ? CLAMP(measured[figure] / own[figure].value, 0.5, 2) : 1;
    }
    predictor->correction[FIGURE_MEMORY] = MAX(predictor->correction[FIGURE_PEAK_HEAP], 1);
    measured[FIGURE_MEMORY] =
        measured[FIGURE_PEAK_HEAP] + own[FIGURE_MEMORY].value - own[FIGURE_PEAK_HEAP].value;
    predictor->own_cycles = own[FIGURE_CYCLES].value;
    predictor->limit_share = share_of(own[FIGURE_LIMIT_CYCLES].value, own[FIGURE_CYCLES].value);

    double coarseness = history->trace ? 0 : share_of(0.15 * MIB, predictor->live_bytes);
    predictor->vagueness =
        coarseness + 1 / (1 + measured[FIGURE_CYCLES] * measured[FIGURE_CYCLES] / 4);
}

void predictor_clear(struct predictor *predictor)
{
    workload_clear(&predictor->workload);
}

/* A program that is short of CPU runs longer by what the collector takes; one with time to spare
 * does not, but then the difference is small. */
static void derive_shares(const struct predictor *predictor, struct prediction *prediction)
{
    const struct workload *workload = &predictor->workload;
    const struct estimate *figures = prediction->figures;
    double more = figures[FIGURE_GC_CPU].value - predictor->measured.figures[FIGURE_GC_CPU];
    double stretch = MAX(1 + share_of(more, workload->capacity_ns), 0.1);
    prediction->cpu_share =
        MIN(share_of(figures[FIGURE_GC_CPU].value, workload->capacity_ns * stretch), 1);
    prediction->mark_share =
        MIN(share_of(figures[FIGURE_MARK_NS].value, workload->duration_ns * stretch), 1);
    prediction->limit_bound =
        figures[FIGURE_LIMIT_CYCLES].value > LIMIT_BOUND_SHARE * figures[FIGURE_CYCLES].value;
    prediction->thrashes =
        figures[FIGURE_TIGHT_CYCLES].value > THRASHING_SHARE * figures[FIGURE_CYCLES].value;
}

/* Most of what sets the recording apart from its replay is luck, such as where its last cycle fell,
 * and holds only near the recorded settings. A bias in the count of many cycles holds further,
 * unless it was found under a limit that no longer paces the program. And a limit keeps the peak
 * where it is, whatever the model makes of the live heap. */
static double correction_for(const struct predictor *predictor, enum figure figure,
                             double doublings, double by_limit)
{
    const double convincing_cycles = 20, fading = 3;
    double nearness = exp(-fading * doublings), near = pow(predictor->correction[figure], nearness);
    if (figure == FIGURE_PEAK_HEAP || figure == FIGURE_MEMORY)
        return by_limit > 0 || predictor->limit_share > 0 ? 1 : near;
    double trust = predictor->own_cycles / (predictor->own_cycles + convincing_cycles);
    double relevance = 1 - MAX(predictor->limit_share - by_limit, 0) /
                               MAX(predictor->limit_share, LIMIT_BOUND_SHARE);
    return pow(near * pow(predictor->correction[FIGURE_CYCLES], (1 - nearness) * trust), relevance);
}

static void hold_to_limit(struct estimate *size, uint64_t limit_bytes)
{
    size->high = MAX(MIN(size->high, (double)limit_bytes), size->value);
}

struct prediction predict(const struct predictor *predictor, struct pacer_settings settings)
{
    struct prediction prediction = {.settings = settings};
    struct estimate *figures = prediction.figures;
    replay_many(predictor, &settings, figures);
    double cycles = figures[FIGURE_CYCLES].value;
    double doublings = fabs(log2((cycles + 1) / (predictor->own_cycles + 1)));
    double by_limit = share_of(figures[FIGURE_LIMIT_CYCLES].value, cycles);
    for (int figure = 0; figure < FIGURES; figure++) {
        double correction = correction_for(predictor, figure, doublings, by_limit);
        double doubt = exp(errors[figure].base + errors[figure].per_doubling * MIN(doublings, 5) +
                           errors[figure].one_cycle / sqrt(MAX(cycles, 1)) + predictor->vagueness);
        figures[figure].value *= correction;
        figures[figure].low *= correction / doubt;
        figures[figure].high *= correction * doubt;
    }
    figures[FIGURE_CYCLES] =
        (struct estimate){round(figures[FIGURE_CYCLES].value), round(figures[FIGURE_CYCLES].low),
                          round(figures[FIGURE_CYCLES].high)};
    derive_shares(predictor, &prediction);
    if (!prediction.thrashes) {
        hold_to_limit(&figures[FIGURE_PEAK_HEAP], settings.limit_bytes);
        hold_to_limit(&figures[FIGURE_MEMORY], settings.limit_bytes);
    }
    return prediction;
}

struct prediction predict_recorded(const struct predictor *predictor,
                                   struct pacer_settings settings)
{
    struct prediction prediction = {.settings = settings};
    for (int figure = 0; figure < FIGURES; figure++) {
        double value = predictor->measured.figures[figure];
        prediction.figures[figure] = (struct estimate){value, value, value};
    }
    derive_shares(predictor, &prediction);
    return prediction;
}
