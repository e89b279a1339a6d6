/* Runs a pass, and judges what came of it. One thread loads, decodes and orders (generation.c,
 * order.c) while this one follows the events and calls the subscribers; they share only the relay.
 * The twin, if it has subscribers, follows each block on the first thread before it is handed over.
 */
#include <stdalign.h>
#include <stdio.h>

#include "analyzer/base/error.h"
#include "analyzer/base/units.h"
#include "analyzer/model/order.h"
#include "analyzer/model/pass.h"
#include "formats/container.h"

enum { BRIEF_FILE_BYTES = 16 << 10, CACHE_LINE_PAIR = 128 };

/* Each thread's part is on cache lines of its own. */
struct run {
    struct pass pass;

    alignas(CACHE_LINE_PAIR) struct relay relay;
    struct loader loader;
    struct faults faults;
    struct window window;
    bool skips_ahead;
    struct pass twin; /* its `trace` is null if it is not used */
};

static void produce(void *context)
{
    struct run *run = context;
    order_trace(&run->loader, &run->relay, run->window, run->skips_ahead);
}

static void preview(void *context, const struct record *first, const struct record *end)
{
    lives_follow(&((struct run *)context)->twin, first, end);
}

static void consume(void *context, const struct record *first, const struct record *end)
{
    lives_follow(&((struct run *)context)->pass, first, end);
}

static void start_pass(struct run *run, struct input *input, struct model *model)
{
    model->trace = (struct trace){
        .symbols = model->trace.symbols,
        .name = input->name,
        .version = input->model.trace.version,
        .is_weft = run->loader.is_weft,
        .program = input->program,
        .begin = input->window.from,
    };
    for (guint i = 0; i < model->subscribers->len; i++)
        run->skips_ahead &= ((struct subscriber *)model->subscribers->pdata[i])->skips_ahead;
    bool is_twin = model == input->twin;
    pass_start(is_twin ? &run->twin : &run->pass, model, input->window, is_twin);
}

static void start_run(struct run *run, struct input *input)
{
    *run = (struct run){
        .relay = {.produce = produce,
                  .consume = consume,
                  .context = run,
                  .is_brief = input->size >= 0 && input->size < BRIEF_FILE_BYTES},
        .window = input->window,
        .skips_ahead = true,
    };
    loader_start(&run->loader, input->unpacker, input->model.trace.version, &run->faults);
    if (!input->program)
        input->program = g_strdup(run->loader.program);
    start_pass(run, input, &input->model);
    if (input->twin && input->twin->subscribers->len) {
        start_pass(run, input, input->twin);
        run->relay.preview = preview;
    }
}

static void warn_of_faults(const struct run *run)
{
    const struct trace *trace = run->pass.trace;
    const struct faults *faults = &run->faults;
    if (trace->complete)
        return;
    warning("%s is %s; %s bytes were dropped%s%s; the figures cover what could be read",
            trace->name,
            faults->damaged || !faults->cut
                ? "damaged, probably in copying or by two writers to one file"
                : "cut short, probably because the program or the download ended "
                  "before the trace did",
            COUNT(trace->dropped_bytes),
            run->pass.tables.has_holes ? ", and some stacks and reasons have no names" : "",
            faults->guessed_clock ? ", and the clock's rate is assumed to be Go's usual one" : "");
}

/* Settles `complete`, and fails if the pass is of no use. */
static bool judge(struct run *run, GError **error)
{
    struct trace *trace = run->pass.trace;
    struct input *input = trace_input(trace);
    const struct unpack_state *unpacked = unpack_state(input->unpacker);
    struct faults *faults = &run->faults;
    if (faults->read_to_end || faults->cut) {
        faults->cut |= unpacked->status == UNPACK_CUT;
        faults->damaged |= unpacked->status == UNPACK_DAMAGED;
        faults->dropped_bytes += unpacked->unused_bytes;
        if (unpacked->status == UNPACK_DAMAGED && input->size > (off_t)unpacked->file_bytes)
            faults->dropped_bytes += input->size - unpacked->file_bytes;
    }
    trace->complete = !faults->cut && !faults->damaged && !run->pass.tables.has_holes;
    trace->dropped_bytes = faults->dropped_bytes;
    input->first_unsound = faults->first_unsound;
    if (!input->first_unsound && run->pass.tables.has_holes)
        input->first_unsound = run->loader.last_number;

    if (!input_check(input, error))
        return false;
    if (faults->future_version)
        return fail(
            error,
            "%s is in version %s of weft's format, and this weft reads version %d; update weft",
            trace->name, COUNT(faults->future_version), CONTAINER_VERSION);
    if (faults->past_limit)
        return fail(error, "%s has %s, which is past weft's limit; record a shorter or quieter run",
                    trace->name, faults->past_limit);
    if (run->pass.phase == BEFORE_WINDOW && trace->events)
        return fail(error, "%s ends at %s, before the time asked for; choose an earlier one",
                    trace->name, MOMENT(trace->now));
    if (!trace->events && input->window.from == 0 && run->pass.phase != AFTER_WINDOW)
        return fail(error, "%s is %s before its first event; copy or record it again", trace->name,
                    faults->damaged ? "damaged" : "cut off");
    if (run->pass.phase == BEFORE_WINDOW)
        return fail(error, "%s holds no events; copy or record it again", trace->name);
    return true;
}

static bool refuse_text(const struct input *input, GError **error)
{
    g_autofree char *mistake = input_mistake(input);
    if (mistake)
        return fail(error, "%s", mistake);
    if (strstr(input->head, " ms clock, "))
        return fail(error,
                    "%s is a gctrace log, which says too little for this command; try 'weft tune', "
                    "or record a trace",
                    input->name);
    return fail(error, "%s is not a Go or weft execution trace; " HOW_TO_RECORD, input->name);
}

bool trace_run(struct trace *trace, GError **error)
{
    struct input *input = trace_input(trace);
    if (input->kind != INPUT_TRACE)
        return refuse_text(input, error);
    if (input->passes++ > 0 && !input_rewind(input, error))
        return false;

    struct run run;
    start_run(&run, input);
    relay_run(&run.relay);
    if (run.pass.shows_progress)
        fputs("\r\033[K", stderr);
    bool usable = judge(&run, error);
    if (usable && input->passes == 1)
        warn_of_faults(&run);
    if (run.twin.trace) {
        run.twin.trace->complete = trace->complete;
        run.twin.trace->dropped_bytes = trace->dropped_bytes;
        pass_finish(&run.twin, usable);
        pass_clear(&run.twin);
    }
    pass_finish(&run.pass, usable);
    pass_clear(&run.pass);
    loader_clear(&run.loader);
    return usable;
}
