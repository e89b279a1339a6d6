/* What to set GOGC and GOMEMLIMIT to, and why.
 *
 *   recorded.c   the settings that were in force
 *   workload.c   the program, apart from them
 *   marking.c    what one mark phase costs, on a longer or a shorter runway
 *   replay.c     the pacer, run over that under other settings
 *   predict.c    ranges, from many replays
 *   advise.c     the choice among them
 *   diagnose.c   what is wrong, with the evidence */
#pragma once

#include "analyzer/analysis/tune/predict.h"
#include "analyzer/analysis/tune/settings.h"

/* All zero asks for the default advice. */
struct tuning_request {
    uint64_t memory_bytes; /* the container's size */
    double cpu_budget;     /* the share of all Ps that GC may take */
    char **what_ifs;       /* null-terminated, and each accepted by settings_parse */
};

enum verdict_kind {
    VERDICT_CHANGE,      /* `advised` is better */
    VERDICT_GUARD,       /* GC is cheap, and `advised` only adds a limit to fit the container */
    VERDICT_FINE,        /* GC is not the problem */
    VERDICT_NO_SETTING,  /* it costs, but no setting helps */
    VERDICT_MORE_MEMORY, /* the container is too small for any safe setting */
    VERDICT_TOO_LITTLE,  /* the recording does not show enough */
};

/* All texts are sentences of plain UTF-8, and may hold names from the input. */
struct diagnosis {
    const char *name; /* fixed, for programs: "assist_bound" */
    const char *title;
    char *evidence;
};

struct tuning {
    const struct gc_history *history;
    struct tuning_request request;
    struct predictor predictor;
    const struct gc_run *run;        /* the one with the most cycles */
    const struct recorded *recorded; /* of that run */
    bool limit_bound;

    enum verdict_kind kind;
    char *verdict, *reason;
    char *setting; /* the line to paste, or null; if it is not null, `advised` is set */

    struct prediction current, advised;
    GArray *options;  /* of struct prediction: a range of settings, from the least memory up */
    GArray *what_ifs; /* of struct prediction */

    GArray *diagnoses; /* of struct diagnosis */
    GPtrArray *notes;  /* of sentences, on how far to trust the rest */
};

/* `history` must outlive it. */
struct tuning *tuning_new(const struct gc_history *history, const struct tuning_request *request);
void tuning_free(struct tuning *tuning);

typedef struct tuning Tuning;
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Tuning, tuning_free)

/* The steps of tuning_new, in order. */
void tuning_diagnose(struct tuning *tuning);
void tuning_advise(struct tuning *tuning);

/* Null if it was not found. */
const struct diagnosis *tuning_diagnosis(const struct tuning *tuning, const char *name);

enum { FEWEST_CYCLES = 3 }; /* paced ones, to advise from */

unsigned tuning_paced_cycles(const struct tuning *tuning);

/* The largest live heap of any run, in bytes. */
double tuning_most_live(const struct tuning *tuning);

/* The heap that `settings` allow over that. A short recording may end long before it is reached. */
double tuning_grown_heap(const struct tuning *tuning, struct pacer_settings settings);
