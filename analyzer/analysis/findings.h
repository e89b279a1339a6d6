/* What is wrong in a recording, the gravest first. Whatever the evidence does not bear out is left
 * out. docs/diagnosing.md gives the rules. */
#pragma once

#include "analyzer/analysis/gc_history.h"
#include "analyzer/analysis/latency/explanation.h"
#include "analyzer/analysis/leaks.h"

enum finding_kind {
    FINDING_THRASHING, /* `evidence` */
    FINDING_ASSISTS,   /* `evidence`: they take much of all running time */
    FINDING_PILE,      /* `pile` */
    FINDING_HOLDUP,    /* `holdup` */
    FINDING_TAIL,      /* `cause` makes the slowest of `explanation` slow */
    FINDING_STEADY,    /* `cause` makes even the typical ones slow */
};

/* The long pauses that goroutines of one group held up at one function. */
struct holdup {
    struct pause longest;
    unsigned count;
    int64_t total_ns;
};

struct finding {
    enum finding_kind kind;
    char *evidence;
    const struct pile *pile;
    struct holdup holdup;
    const struct explanation *explanation;
    const struct weighed_cause *cause;
};

struct findings {
    const struct trace *trace;
    struct work *work;
    struct leaks *leaks;
    struct gc_history *gc;

    /* Set by findings_conclude. */
    bool enough; /* happened, for the lack of a finding to mean something */
    struct explanation *explanation, *waits[WAIT_UNITS]; /* the waits' may be null */
    GArray *list;                                        /* of struct finding */
};

/* Subscribes to the next pass over `trace`. Call findings_conclude after it. */
struct findings *findings_new(struct trace *trace, struct work_request request);
void findings_conclude(struct findings *findings);
void findings_free(struct findings *findings);

typedef struct findings Findings;
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Findings, findings_free)

/* Fixed, for programs: a cause's name, "memory_limit", "leak" or "backlog". */
const char *finding_name(const struct finding *finding);
