/* The public calls. Each does its work on a thread of its own: libdw needs more stack than a
 * goroutine may have, and the sources' locks must not be held by a thread that can be preempted. */
#include "runtime/os/reserve.h"
#include "runtime/profile/hooks.h"
#include "runtime/profile/render.h"
#include "runtime/profile/sources.h"
#include "runtime/trace/flusher.h"
#include "tracer/unwind.h"

#include <stdlib.h>

// clang-format off
#define HEAP_TYPES {"alloc_objects", "count"}, {"alloc_space", "bytes"}, \
                   {"inuse_objects", "count"}, {"inuse_space", "bytes"}
#define WAIT_TYPES {"contentions", "count"}, {"delay", "nanoseconds"}
// clang-format on

/* The types are those of Go's profiles. */
static const struct source {
    struct pprof_head head;
    void (*add)(struct tally *sum, int sign);
    weft_status (*hold)(void);
    void (*release)(void);
} sources[] = {
    [WEFT_PROFILE_CPU] = {{.types = {{"samples", "count"}, {"cpu", "nanoseconds"}},
                           .period_type = {"cpu", "nanoseconds"}},
                          cpu_add,
                          cpu_hold,
                          cpu_release},
    [WEFT_PROFILE_HEAP] = {{.types = {HEAP_TYPES}, .period_type = {"space", "bytes"}},
                           .add = heap_add},
    [WEFT_PROFILE_ALLOCS] = {{.types = {HEAP_TYPES},
                              .default_type = "alloc_space",
                              .period_type = {"space", "bytes"}},
                             .add = heap_add},
    [WEFT_PROFILE_GOROUTINE] = {{.types = {{"goroutine", "count"}}}, .add = goroutines_add},
    [WEFT_PROFILE_BLOCK] = {{.types = {WAIT_TYPES}}, block_add, block_hold, block_release},
    [WEFT_PROFILE_MUTEX] = {{.types = {WAIT_TYPES}}, mutex_add, mutex_hold, mutex_release},
    [WEFT_PROFILE_THREADCREATE] = {{.types = {{"threadcreate", "count"}}}, .add = threads_made_add},
};

struct weft_profile {
    weft_profile_kind kind;
    weft_profile_format format;
    FILE *out;
    struct tally sum;
    int64_t began, wall_time; /* `began` is 0 unless it is of an interval */
};

struct job {
    weft_status (*run)(weft_profile *profile);
    weft_profile *profile;
    weft_status status;
    _Atomic uint32_t done;
};

void profile_init(void)
{
    /* The loader must bind these now, and not inside the runtime. */
    static volatile double warm = 1;
    warm = (double)llround(log(warm) + 1);
    unwind_init();
    heap_init();
}

static void run_job(void *arg)
{
    struct job *job = arg;
    job->status = job->run(job->profile);
    job->done = true;
    os_wake(&job->done, 1); /* the waiter may be gone, which the kernel does not mind */
}

static weft_status run_aside(weft_status (*run)(weft_profile *profile), weft_profile *profile)
{
    struct job job = {run, profile, WEFT_NO_THREADS, false};
    if (os_thread_start("weft-profile", run_job, &job))
        while (!job.done)
            blocking_wait(&job.done, false, NEVER);
    return job.status;
}

static struct pprof_head head_of(const weft_profile *profile)
{
    struct pprof_head head = sources[profile->kind].head;
    head.period = profile->kind == WEFT_PROFILE_CPU ? cpu_period()
                  : head.period_type.name           ? weft_set_mem_profile_rate(-1)
                                                    : 1;
    if (!head.period_type.name)
        head.period_type = head.types[0];
    head.time_ns = profile->wall_time;
    head.duration_ns = profile->began ? os_now() - profile->began : 0;
    head.program = program_invocation_name;
    return head;
}

static bool is_dump(const weft_profile *profile)
{
    return profile->kind == WEFT_PROFILE_GOROUTINE && profile->format == WEFT_PROFILE_DUMP;
}

/* Naming frames takes far longer than the rest of a profile, so the names are kept for the next. */
static struct symbols *_Atomic kept_names;

static struct symbols *take_names(void)
{
    struct symbols *symbols = atomic_exchange(&kept_names, NULL);
    if (symbols)
        symbols_rest(symbols); /* a module may have been unloaded since */
    return symbols ? symbols : symbols_open_self();
}

static void keep_names(struct symbols *symbols)
{
    if (symbols)
        symbols_rest(symbols);
    symbols_close(atomic_exchange(&kept_names, symbols));
}

static weft_status render(weft_profile *profile, const struct pprof_head *head)
{
    struct symbols *symbols = take_names();
    bool had_memory = symbols;
    if (symbols && is_dump(profile))
        goroutines_dump(symbols, profile->out);
    else if (symbols)
        had_memory =
            render_profile(profile->kind, profile->format == WEFT_PROFILE_PPROF ? head : NULL,
                           &profile->sum, symbols, profile->out);
    weft_status status = had_memory ? render_finish(profile->out) : WEFT_NO_MEMORY;
    keep_names(symbols);
    return status;
}

static void release_source(const weft_profile *profile)
{
    if (profile->began && sources[profile->kind].release)
        sources[profile->kind].release();
}

static weft_status begin(weft_profile *profile)
{
    const struct source *source = &sources[profile->kind];
    weft_status status = source->hold ? source->hold() : WEFT_OK;
    profile->began = os_now();
    if (status == WEFT_OK)
        source->add(&profile->sum, -1);
    return status;
}

static weft_status end(weft_profile *profile)
{
    struct pprof_head head = head_of(profile);
    if (profile->out && !is_dump(profile))
        sources[profile->kind].add(&profile->sum, 1);
    release_source(profile);
    return profile->out ? render(profile, &head) : WEFT_OK;
}

static weft_status prepare(weft_profile *profile, weft_profile_kind kind)
{
    *profile = (weft_profile){.kind = kind, .wall_time = os_wall_time()};
    unwind_init();
    if ((size_t)kind >= COUNT_OF(sources))
        return WEFT_INVALID;
    return tally_prepare(&profile->sum) ? WEFT_OK : WEFT_NO_MEMORY;
}

weft_status weft_profile_write(weft_profile_kind kind, weft_profile_format format, FILE *out)
{
    if (kind == WEFT_PROFILE_CPU || (unsigned)format > WEFT_PROFILE_DUMP || !out)
        return WEFT_INVALID;
    weft_profile profile;
    weft_status status = prepare(&profile, kind);
    profile.format = format;
    profile.out = out;
    if (status == WEFT_OK)
        status = run_aside(end, &profile);
    tally_clear(&profile.sum);
    return status;
}

weft_status weft_profile_start(weft_profile_kind kind, weft_profile **result)
{
    weft_profile *profile = malloc(sizeof *profile);
    *result = NULL;
    if (!profile)
        return WEFT_NO_MEMORY;
    weft_status status = prepare(profile, kind);
    if (status == WEFT_OK && (status = run_aside(begin, profile)) == WEFT_OK) {
        *result = profile;
        return WEFT_OK;
    }
    tally_clear(&profile->sum);
    free(profile);
    return status;
}

weft_status weft_profile_stop(weft_profile *profile, FILE *out)
{
    if (!profile)
        return WEFT_INVALID;
    profile->out = out;
    weft_status status = run_aside(end, profile);
    if (status == WEFT_NO_THREADS)
        release_source(profile);
    tally_clear(&profile->sum);
    free(profile);
    return status;
}
