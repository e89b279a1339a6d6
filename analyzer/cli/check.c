#include "analyzer/analysis/gate.h"
#include "analyzer/base/output.h"
#include "analyzer/cli/command.h"
#include "analyzer/report/overview.h"

static char **ceilings, **floors;

static const GOptionEntry options[] = {
    {"max", 0, 0, G_OPTION_ARG_FILENAME_ARRAY, &ceilings, "Fail if KEY is above VALUE",
     "KEY=VALUE"},
    {"min", 0, 0, G_OPTION_ARG_FILENAME_ARRAY, &floors, "Fail if KEY is below VALUE", "KEY=VALUE"},
    {0},
};

static void clear_gate(void *gate)
{
    g_free(((struct gate *)gate)->key);
}

static bool add_gates(GArray *gates, char **texts, bool is_floor, GError **error)
{
    for (; texts && *texts; texts++) {
        g_array_set_size(gates, gates->len + 1);
        if (!gate_parse(&g_array_index(gates, struct gate, gates->len - 1), *texts, is_floor,
                        error))
            return false;
    }
    return true;
}

static void print_json(const struct gate *gates, guint count, bool passed)
{
    json_t *list = json_array();
    for (const struct gate *gate = gates; gate < gates + count; gate++)
        json_array_append_new(
            list, json_pack("{ss sI sI sb}", "key", gate->key, "value", (json_int_t)gate->value,
                            gate->is_floor ? "min" : "max", (json_int_t)MIN(gate->limit, 0x1p62),
                            "passed", gate_passes(gate)));
    output_json(json_pack("{sb so}", "passed", passed, "limits", list));
}

/* Rounding must not make a figure that fails look equal to its limit. */
static void print_text(const struct gate *gates, guint count)
{
    struct page page = {.out = stdout};
    for (const struct gate *gate = gates; gate < gates + count; gate++) {
        const char *value = QUANTITY(gate->quantity, gate->value);
        const char *limit = QUANTITY(gate->quantity, gate->limit);
        bool exact = gate->value != gate->limit && g_str_equal(value, limit);
        page_row(&page, "%s\t%s\t%s\t%s %s", gate_passes(gate) ? "ok" : "FAIL", gate->key,
                 exact ? COUNT(gate->value) : value, gate->is_floor ? "at least" : "at most",
                 exact ? COUNT(gate->limit) : limit);
    }
    page_table(&page, "llrl");
}

static bool measure(struct invocation *call, struct gate *gates, guint count, GError **error)
{
    bool with_findings = false;
    for (guint i = 0; i < count; i++)
        with_findings |= g_str_equal(gates[i].key, "findings");
    g_autoptr(Input) input = input_open(call->operands[0], call->input, error);
    json_auto_t *summary =
        input ? overview_read(input, call->input.window, with_findings, error) : NULL;
    if (!summary)
        return false;
    if (!json_is_true(json_object_get(summary, "complete")))
        return fail(error,
                    "%s is cut or damaged, and a gate cannot pass on part of it; record again",
                    input_name(input));
    for (guint i = 0; i < count; i++)
        if (!gate_measure(&gates[i], summary, error))
            return false;
    return true;
}

static bool run(struct invocation *call, GError **error)
{
    g_autoptr(GArray) list = g_array_new(false, true, sizeof(struct gate));
    g_array_set_clear_func(list, clear_gate);
    if (!add_gates(list, ceilings, false, error) || !add_gates(list, floors, true, error))
        return false;
    if (!list->len)
        return fail(error, "check needs a limit; add one like --max gc.stw_max_ns=2ms");
    struct gate *gates = (struct gate *)(void *)list->data;
    if (!measure(call, gates, list->len, error))
        return false;
    for (guint i = 0; i < list->len; i++)
        if (!gate_passes(&gates[i]))
            call->status = EXIT_LIMIT_EXCEEDED;
    if (call->json)
        print_json(gates, list->len, call->status == 0);
    else
        print_text(gates, list->len);
    return true;
}

const struct command check_command = {
    .name = "check",
    .purpose = "Fail a CI job if a figure is past its limit",
    .operands = "FILE",
    .details = "KEY is any key of 'weft summary --json', with dots between the levels, and VALUE\n"
               "takes units. Both options may be repeated. Exits 0 if every limit holds and 1 if\n"
               "one does not. Exits 2 if a key is unknown or null, or if FILE is cut or damaged.",
    .examples = "  weft check app.trace --max gc.stw_max_ns=2ms --max sched.latency_ns.p99=500us\n"
                "  weft check app.trace --max findings=0 --max gc.heap_max_bytes=1GiB",
    .min_operands = 1,
    .max_operands = 1,
    .flags = TAKES_JSON | TAKES_WINDOW,
    .options = options,
    .run = run,
};
