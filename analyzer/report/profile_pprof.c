#include "analyzer/report/profile_pprof.h"

#include "analyzer/base/error.h"
#include "analyzer/base/idmap.h"
#include "formats/pprof.h"

/* What is counted, and what is measured. The first four are as in Go's own profiles. */
static const struct {
    const char *count, *amount, *unit;
} sample_types[] = {
    [PROFILE_SCHED] = {"contentions", "delay", "nanoseconds"},
    [PROFILE_SYNC] = {"contentions", "delay", "nanoseconds"},
    [PROFILE_NET] = {"contentions", "delay", "nanoseconds"},
    [PROFILE_SYSCALL] = {"contentions", "delay", "nanoseconds"},
    [PROFILE_CONTENTION] = {"contentions", "delay", "nanoseconds"},
    [PROFILE_ASSIST] = {"assists", "delay", "nanoseconds"},
    [PROFILE_STW] = {"pauses", "delay", "nanoseconds"},
    [PROFILE_PREEMPT] = {"preemptions", "delay", "nanoseconds"},
    [PROFILE_STEAL] = {"steals", "goroutines", "count"},
    [PROFILE_CPU] = {"samples", "cpu", "nanoseconds"},
    [PROFILE_WALL] = {"intervals", "wall", "nanoseconds"},
    [PROFILE_GOROUTINE] = {"goroutine", NULL, NULL},
};

struct encoder {
    struct pprof *pprof;
    struct symbols *symbols;
    struct idmap location_ids; /* by frame */
};

static uint64_t location_id(struct encoder *encoder, frame_id id)
{
    if (!idmap_get(&encoder->location_ids, id)) {
        const struct frame *frame = symbols_frame(encoder->symbols, id);
        idmap_put(&encoder->location_ids, id,
                  pprof_add_location(
                      encoder->pprof, frame->pc, symbols_string(encoder->symbols, frame->function),
                      symbols_string(encoder->symbols, frame->file), (int64_t)frame->line));
    }
    return idmap_get(&encoder->location_ids, id);
}

static void add_sample(struct encoder *encoder, const struct profile_sample *sample)
{
    struct stack stack = symbols_stack(encoder->symbols, sample->stack);
    uint64_t *locations = g_new(uint64_t, stack.depth);
    for (size_t i = 0; i < stack.depth; i++)
        locations[i] = location_id(encoder, stack.frames[i]);
    const struct pprof_label labels[] = {
        {"group", symbols_string(encoder->symbols, sample->group), 0},
        {"reason", symbols_string(encoder->symbols, sample->reason), 0},
        {"task", symbols_string(encoder->symbols, sample->task), 0},
        {"gc", sample->during_gc ? "on" : "off", 0},
    };
    pprof_add_sample(encoder->pprof, locations, stack.depth,
                     (int64_t[]){sample->count, sample->amount}, labels, G_N_ELEMENTS(labels));
    g_free(locations);
}

static struct pprof_head head_of(const struct profile *profile)
{
    struct pprof_head head = {
        .types = {{sample_types[profile->kind].count, "count"},
                  {sample_types[profile->kind].amount, sample_types[profile->kind].unit}},
        .period = profile->kind == PROFILE_CPU ? CPU_SAMPLE_NS : 1,
        .time_ns = profile->wall_clock_ns,
        .duration_ns = profile->duration_ns,
        .program = symbols_string(profile->symbols, profile->program),
    };
    head.period_type = head.types[profile->kind == PROFILE_CPU];
    return head;
}

bool profile_write_pprof(const struct profile *profile, FILE *out, GError **error)
{
    struct pprof_head head = head_of(profile);
    struct encoder encoder = {.pprof = pprof_new(&head), .symbols = profile->symbols};
    for (guint i = 0; encoder.pprof && i < profile->samples->len; i++)
        add_sample(&encoder, &g_array_index(profile->samples, struct profile_sample, i));
    bool written = encoder.pprof && pprof_write(encoder.pprof, out);
    pprof_free(encoder.pprof);
    idmap_clear(&encoder.location_ids);
    return written || fail(error, "out of memory for the profile; narrow it with --from and --to");
}
