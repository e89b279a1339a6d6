/* Predictions with ranges, from many replays. */
#pragma once

#include "analyzer/analysis/tune/replay.h"

struct estimate {
    double value, low, high;
};

/* For the recorded amount of work. */
struct prediction {
    struct pacer_settings settings;
    struct estimate figures[FIGURES];
    double cpu_share;  /* of all Ps' time */
    double mark_share; /* of the wall time */
    bool limit_bound;
    bool thrashes; /* the limit leaves the heap hardly any room */
};

static inline double figure_of(const struct prediction *prediction, enum figure figure)
{
    return prediction->figures[figure].value;
}

struct predictor {
    struct workload workload;
    struct outcome measured;    /* what the recording itself shows */
    double correction[FIGURES]; /* that, over what a replay of its own settings gives */
    double own_cycles;          /* of that replay */
    double limit_share;         /* of the cycles of that replay, those that a limit paced */
    double vagueness;           /* widens every range: from few cycles, or coarse figures */
    double live_bytes;          /* the mean */
    unsigned reruns;
};

/* The figures before FIGURE_MEMORY, as a recording gives them. */
struct outcome predictor_measure(const struct gc_history *history);

void predictor_init(struct predictor *predictor, const struct gc_history *history);
void predictor_clear(struct predictor *predictor);

struct prediction predict(const struct predictor *predictor, struct pacer_settings settings);

/* The recording in the form of a prediction, with no ranges. */
struct prediction predict_recorded(const struct predictor *predictor,
                                   struct pacer_settings settings);
