#include "analyzer/report/wording.h"

#include <string.h>

#include "analyzer/base/output.h"
#include "analyzer/base/units.h"

static const struct {
    const char *noun, *advice;
} causes[CAUSE_COUNT] = {
    [CAUSE_RUNNING] = {"running longer",
                       "Take a CPU profile of the slow cases: they may have more to do. A trace "
                       "cannot tell computing from a thread that the kernel has set aside, so "
                       "check the host's load and the CPU quota too."},
    [CAUSE_TOO_FEW_PROCS] = {"too few Ps for the load",
                             "Raise GOMAXPROCS if there are cores to spare, or add cores. "
                             "Otherwise limit how much work is admitted at once."},
    [CAUSE_CPU_HOG] = {"a CPU hog that holds the Ps",
                       "Run fewer of the hogs at once than there are Ps, have them yield every "
                       "millisecond or so, or move that work to another process."},
    [CAUSE_HOST] = {"threads that the host was slow to run",
                    "Threads wait for a core. Look for a busy host, or a CPU quota "
                    "below GOMAXPROCS."},
    [CAUSE_ASSIST] = {"GC mark assists",
                      "Allocate less at the sites that pay, or make cycles rarer with a higher "
                      "GOGC. 'weft tune' gives the price in memory."},
    [CAUSE_MARKING] = {"GC workers that hold the Ps",
                       "Make cycles rarer with a higher GOGC, or shorter with fewer pointers in "
                       "the live heap. 'weft tune' gives the price in memory."},
    [CAUSE_PAUSE] = {"stop-the-world pauses",
                     "A pause lasts until the last goroutine stops. If the same one is always "
                     "last, break up its loop and check that GODEBUG does not hold "
                     "asyncpreemptoff=1. If any may be, threads are waiting for a core."},
    [CAUSE_MARK_PHASE] = {"waits drawn out by the GC's mark phase",
                          "Make mark phases rarer with a higher GOGC, or allocate less. 'weft "
                          "tune' gives the price in memory."},
    [CAUSE_LOCK] = {"a contended lock",
                    "Move slow work out from under the lock, or split the lock by key."},
    [CAUSE_CHANNEL] = {"a slow consumer behind a channel",
                       "Speed up the goroutine at the other end, or run more of it. A larger "
                       "buffer helps only with bursts."},
    [CAUSE_NETWORK] = {"a slow network peer",
                       "The time is spent outside this process. Look at the peer of that call, "
                       "and give the call a deadline."},
    [CAUSE_SYSCALL] = {"a blocking syscall",
                       "Take the call off the request's path or batch it, and look at the disk or "
                       "device behind it."},
    [CAUSE_SLEEP] = {"sleeps and timers", "Look for a retry, a backoff or a timeout at that site."},
    [CAUSE_UNKNOWN] = {"time that could not be traced",
                       "Narrow the recording to one slow case with --from and --to."},
};

const char *word_cause(enum cause cause)
{
    return causes[cause].noun;
}

const char *word_advice(enum cause cause)
{
    return causes[cause].advice;
}

const char *word_function(const char *function)
{
    const char *slash = memrchr(function, '/', strcspn(function, "[(< "));
    return slash ? slash + 1 : function;
}

const char *word_group(const struct symbols *symbols, string_id group)
{
    return word_function(group_name(symbols, group));
}

char *word_at(const struct symbols *symbols, stack_id stack)
{
    g_autofree char *site = symbols_describe_site(symbols, stack);
    return stack ? g_strconcat(" at ", word_function(site), NULL) : g_strdup("");
}

char *word_unit(const struct symbols *symbols, const struct work_unit *unit)
{
    g_autofree char *idle = word_at(symbols, unit->idle_stack);
    switch (unit->type) {
    case UNIT_GOROUTINE:
        return g_strdup_printf("%s goroutines", word_function(unit->name));
    case UNIT_LOOP:
        return g_strdup_printf("turns of %s between its waits%s", word_function(unit->name), idle);
    case UNIT_WAIT:
        return g_strdup(strcmp(unit->name, "sched") == 0  ? "scheduling delays"
                        : strcmp(unit->name, "lock") == 0 ? "waits for a lock"
                        : strcmp(unit->name, "send") == 0 ? "blocked sends"
                                                          : "overruns of timers and reads");
    default:
        return g_strdup_printf("\"%s\" %ss", unit->name, unit_type_name(unit->type));
    }
}

static void append_doing(GString *out, const struct symbols *symbols, struct actor actor)
{
    static const char *const phrases[DOINGS] = {
        [DOING_UNKNOWN] = "doing what the trace no longer shows",
        [DOING_RUN] = "running",
        [DOING_READY] = "waiting for a P",
        [DOING_ASSIST] = "assisting the GC",
        [DOING_MARK] = "marking",
        [DOING_GC_WAIT] = "waiting for the GC",
        [DOING_PAUSE] = "stopped by a pause",
        [DOING_LOCK] = "waiting for a lock",
        [DOING_SEND] = "queued at a channel",
        [DOING_RECEIVE] = "blocked on a channel",
        [DOING_JOIN] = "blocked",
        [DOING_NETWORK] = "waiting for the network",
        [DOING_SYSCALL] = "in a syscall",
        [DOING_SLEEP] = "asleep",
    };
    g_string_append(out, phrases[actor.doing]);
    if (actor.doing == DOING_SYSCALL && actor.stack)
        g_string_append_printf(out, " (%s)",
                               word_function(symbols_function(symbols, actor.stack, 0)));
    g_autofree char *at = word_at(symbols, actor.doing == DOING_READY ? 0 : actor.stack);
    g_string_append(out, at);
}

char *word_blame(const struct symbols *symbols, const struct blame *blame)
{
    GString *out =
        g_string_new(blame->cause == CAUSE_MARK_PHASE ? "while the GC was marking, " : "");
    append_doing(out, symbols, blame->own);
    bool by_edge = blame->cause == CAUSE_LOCK || blame->cause == CAUSE_CHANNEL;
    if (by_edge && blame->edge.g && blame->edge.stack != blame->own.stack) {
        g_string_append_printf(out, ", behind %s ", word_group(symbols, blame->edge.group));
        append_doing(out, symbols, blame->edge);
    }
    if (blame->last.g) {
        g_string_append_printf(out, ", %s %s, which was ",
                               blame->cause == CAUSE_LOCK ? "held by" : "waiting for",
                               word_group(symbols, blame->last.group));
        append_doing(out, symbols, blame->last);
    }
    enum doing waiting = (blame->last.g ? blame->last : blame->own).doing;
    if (blame->holder.g) {
        g_string_append_printf(out,
                               waiting == DOING_PAUSE ? " that %s held up, " : " that %s held, ",
                               word_group(symbols, blame->holder.group));
        append_doing(out, symbols, blame->holder);
    } else if (waiting == DOING_READY) {
        g_string_append(out, " though one was free");
    }
    return g_string_free(out, false);
}

char *word_window(int64_t begin, int64_t end)
{
    return g_strdup_printf("--from %s --to %s", MOMENT(MAX(begin - MICROSECOND, 0)),
                           MOMENT(end + MICROSECOND));
}

json_t *stack_json(const struct symbols *symbols, stack_id id)
{
    struct stack stack = symbols_stack(symbols, id);
    json_t *frames = json_array();
    for (size_t i = 0; i < stack.depth; i++) {
        const struct frame *frame = symbols_frame(symbols, stack.frames[i]);
        json_array_append_new(frames, json_pack("{ss ss sI}", "function",
                                                symbols_string(symbols, frame->function), "file",
                                                symbols_string(symbols, frame->file), "line",
                                                (json_int_t)frame->line));
    }
    return frames;
}

const char *text_in(const json_t *object, const char *key)
{
    const char *text = json_string_value(json_object_get(object, key));
    return text ? text : "";
}

double number_in(const json_t *object, const char *key)
{
    return json_number_value(json_object_get(object, key));
}

json_t *json_taking(char *text)
{
    json_t *json = json_text(text);
    g_free(text);
    return json;
}
