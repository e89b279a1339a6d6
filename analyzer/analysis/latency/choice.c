/* Which unit of work stands for the program's requests. */
#include <string.h>

#include "analyzer/analysis/latency/cases.h"
#include "analyzer/base/compare.h"

enum { FEWEST_TURNS = 100 }; /* of a loop that is no mere chore */

const char *unit_type_name(enum unit_type type)
{
    return (const char *[]){"task", "region", "goroutine", "loop", "wait"}[type];
}

char *unit_option(const struct work_unit *unit)
{
    return g_strconcat(unit_type_name(unit->type), ":", unit->name, NULL);
}

static bool is_asked_for(const struct work *work, const struct work_unit *unit, bool exactly)
{
    const char *asked = work->request.unit, *type = unit_type_name(unit->type);
    if (work->request.by_trace_id && !unit->matched->len)
        return false;
    if (!asked || !unit->latency.count)
        return unit->latency.count > 0;
    size_t length = strlen(type);
    if (strcmp(asked, type) == 0)
        return true;
    if (strncmp(asked, type, length) == 0 && asked[length] == ':')
        asked += length + 1;
    return exactly ? strcmp(unit->name, asked) == 0 : strstr(unit->name, asked) != NULL;
}

/* Goroutines of Go's library that live beside a request only to watch a socket or a context. */
static bool is_watcher(const struct work_unit *unit)
{
    static const char *const prefixes[] = {
        "net/http.(*connReader).backgroundRead",
        "net/http.(*persistConn).",
        "net/http.(*Transport).",
        "net/http.(*http2ClientConn).readLoop",
        "database/sql.(*Rows).awaitDone",
        "database/sql.(*Tx).awaitDone",
        "context.",
        "net.(*netFD).connect",
        "runtime/pprof.",
    };
    for (size_t i = 0; i < G_N_ELEMENTS(prefixes) && unit->type >= UNIT_GOROUTINE; i++)
        if (g_str_has_prefix(unit->name, prefixes[i]))
            return true;
    return false;
}

/* Whether its cases can pass for requests. */
static bool is_plausible(const struct work *work, const struct work_unit *unit)
{
    int64_t duration_ns = work->trace->now - work->trace->begin;
    return unit->latency.count >= (unit->type == UNIT_LOOP ? FEWEST_TURNS : FEWEST_CASES) &&
           unit->type != UNIT_WAIT && !is_watcher(unit) &&
           (unit->type < UNIT_GOROUTINE ||
            histogram_quantile(&unit->latency, 0.1) < duration_ns / 4);
}

/* Whether each of its goroutines is one of a few that a request starts and waits for. */
static bool is_helper(const struct work *work, const struct work_unit *unit)
{
    const char *parent = group_name(work->trace->symbols, unit->parent_group);
    for (guint i = 0; i < work->units->len && unit->nested > unit->latency.count / 2; i++) {
        const struct work_unit *other = work->units->pdata[i];
        if (other->type == UNIT_GOROUTINE && other->name == parent)
            return is_plausible(work, other) && other->latency.count * 20 >= unit->latency.count;
    }
    return false;
}

/* Whether each of its goroutines is a connection, which idles between several requests. */
static bool is_connection(const struct work *work, const struct work_unit *unit)
{
    for (guint i = 0; i < work->units->len; i++) {
        const struct work_unit *loop = work->units->pdata[i];
        if (loop->serves_socket && loop->name == unit->name && is_plausible(work, loop) &&
            loop->latency.count >= 2 * unit->latency.count)
            return true;
    }
    return false;
}

struct candidate {
    struct work_unit *unit;
    int tier;
};

static int likeliest_first(const void *left, const void *right)
{
    const struct candidate *a = left, *b = right;
    int64_t a_ns = a->unit->latency.total, b_ns = b->unit->latency.total;
    return a->tier != b->tier ? a->tier - b->tier : COMPARE(b_ns, a_ns);
}

/* `most` is the highest count among the plausible units of each type. One that is rare beside the
 * others is a chore and not the work. Among loops, those that serve a socket come first. */
static int tier_of(const struct work *work, const struct work_unit *unit, const uint64_t *most)
{
    enum { STEP = 3 };
    if (!is_plausible(work, unit))
        return STEP * (UNIT_TYPES + 1 + (int)unit->type);
    bool is_chore = unit->latency.count < MIN(most[UNIT_LOOP] / 20, FEWEST_TURNS);
    if (unit->type == UNIT_GOROUTINE && (is_chore || is_connection(work, unit)))
        return STEP * UNIT_TYPES;
    if (unit->latency.count * 20 < most[unit->type])
        return STEP * (int)unit->type + 2;
    bool lesser = unit->type == UNIT_LOOP ? !unit->serves_socket : is_helper(work, unit);
    return STEP * (int)unit->type + lesser;
}

void work_rank(struct work *work)
{
    guint count = work->units->len;
    g_autofree struct candidate *candidates = g_new(struct candidate, count);
    uint64_t most[UNIT_TYPES] = {0};
    for (guint i = 0; i < count; i++) {
        const struct work_unit *unit = work->units->pdata[i];
        if (is_plausible(work, unit))
            most[unit->type] = MAX(most[unit->type], unit->latency.count);
    }
    for (guint i = 0; i < count; i++)
        candidates[i] =
            (struct candidate){work->units->pdata[i], tier_of(work, work->units->pdata[i], most)};
    qsort(candidates, count, sizeof *candidates, likeliest_first);
    for (guint i = 0; i < count; i++)
        work->units->pdata[i] = candidates[i].unit;
}

struct work_unit *work_choose(const struct work *work)
{
    struct work_unit *first = work->units->pdata[0];
    if (!work->request.unit && !work->request.by_trace_id) {
        bool is_scarce = first->type != UNIT_WAIT && first->latency.count < FEWEST_CASES;
        return is_scarce || is_plausible(work, first) ? first : NULL;
    }
    for (int exactly = 1; exactly >= 0; exactly--)
        for (guint i = 0; i < work->units->len; i++)
            if (is_asked_for(work, work->units->pdata[i], exactly))
                return work->units->pdata[i];
    return NULL;
}
