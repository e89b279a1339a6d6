/* One recording, boiled down to what `diff` compares. */
#pragma once

#include <jansson.h>

#include "analyzer/analysis/latency/work.h"

/* The figures that can be broken down by site. */
enum ledger {
    LEDGER_ASSIST,
    LEDGER_CPU,
    LEDGER_SCHED,
    LEDGER_CONTENTION,
    LEDGER_SYSCALL,
    LEDGER_NETWORK,
    LEDGERS
};

struct ledger_entry {
    double ns, heaviest_ns;
    stack_id heaviest;
};

struct recording {
    /* Those of `summary --json`, and for a trace also "ledgers": each one's total by name, and
     * "units": a histogram's figures by --unit option. */
    json_t *figures;
    char *unit; /* the option for the unit of work that it would choose, or null */

    /* From a site's function, a string_id, to struct ledger_entry. Lines are left out, since they
     * move from one build to the next. */
    GHashTable *ledgers[LEDGERS];
};

/* Makes a pass over a trace. `unit` is as for `explain --unit`. */
struct recording *recording_of_trace(struct trace *trace, const char *unit, GError **error);

/* Takes over the reference. */
struct recording *recording_of_figures(json_t *figures);
void recording_free(void *data);
