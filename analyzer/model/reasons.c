#include "analyzer/model/reasons.h"

#include <string.h>

struct clue {
    const char *text;
    enum why why;
};

const char *g_state_name(enum g_state state)
{
    static const char *const names[] = {"runnable", "running", "syscall", "waiting", "gone"};
    return names[state];
}

const char *why_name(enum why why)
{
    static const char *const names[WHY_COUNT] = {
        [WHY_UNKNOWN] = "unknown",
        [WHY_CREATED] = "created",
        [WHY_WOKEN] = "woken",
        [WHY_PREEMPTED] = "preempted",
        [WHY_YIELDED] = "yielded",
        [WHY_SYSCALL_RETURNED] = "back from a syscall",
        [WHY_MARK_DEDICATED] = "GC (dedicated)",
        [WHY_MARK_FRACTIONAL] = "GC (fractional)",
        [WHY_MARK_IDLE] = "GC (idle)",
        [WHY_CHAN_SEND] = "chan send",
        [WHY_CHAN_RECEIVE] = "chan receive",
        [WHY_SELECT] = "select",
        [WHY_SYNC] = "sync",
        [WHY_COND] = "sync.(*Cond).Wait",
        [WHY_NETWORK] = "network",
        [WHY_SLEEP] = "sleep",
        [WHY_ASSIST] = "GC mark assist wait for work",
        [WHY_GC] = "wait until GC ends",
        [WHY_SYSTEM] = "system goroutine wait",
        [WHY_COROUTINE] = "coroutine",
        [WHY_FOREVER] = "forever",
        [WHY_OTHER] = "other",
    };
    return names[why];
}

const char *group_name(const struct symbols *symbols, string_id group)
{
    return group ? symbols_string(symbols, group) : "(unknown)";
}

enum why why_from_reason(const char *reason)
{
    /* The last three are how Go's tools decide what belongs in the sync profile. */
    static const struct clue parts[] = {
        {"GC background", WHY_SYSTEM},
        {"GC weak", WHY_GC},
        {"Cond", WHY_COND},
        {"chan send", WHY_CHAN_SEND},
        {"select", WHY_SELECT},
        {"chan", WHY_CHAN_RECEIVE},
        {"sync", WHY_SYNC},
    };
    for (enum why why = WHY_PREEMPTED; why < WHY_OTHER; why++)
        if (strcmp(reason, why_name(why)) == 0)
            return why;
    for (size_t i = 0; i < G_N_ELEMENTS(parts); i++)
        if (strstr(reason, parts[i].text))
            return parts[i].why;
    return *reason ? WHY_OTHER : WHY_UNKNOWN;
}

enum why why_from_stack(const struct symbols *symbols, stack_id stack)
{
    enum { FRAMES_TO_SEE = 6 };
    static const struct clue prefixes[] = {
        {"runtime.chanrecv", WHY_CHAN_RECEIVE},
        {"runtime.chansend", WHY_CHAN_SEND},
        {"runtime.selectgo", WHY_SELECT},
        {"runtime.block", WHY_FOREVER},
        {"runtime.semacquire", WHY_SYNC},
        {"runtime.netpollblock", WHY_NETWORK},
        {"runtime.coroswitch", WHY_COROUTINE},
        {"runtime.corostart", WHY_COROUTINE},
        {"runtime.gcParkAssist", WHY_ASSIST},
        {"runtime.gcWaitOnMark", WHY_GC},
        {"sync.runtime_notifyListWait", WHY_COND},
        {"time.Sleep", WHY_SLEEP},
        {"weft_chan_recv", WHY_CHAN_RECEIVE},
        {"weft_chan_send", WHY_CHAN_SEND},
        {"weft_select", WHY_SELECT},
        {"weft_cond_", WHY_COND},
        {"weft_mutex_", WHY_SYNC},
        {"weft_rw", WHY_SYNC},
        {"weft_wait", WHY_SYNC},
        {"weft_sem", WHY_SYNC},
        {"weft_sleep", WHY_SLEEP},
    };
    for (size_t depth = 0; depth < FRAMES_TO_SEE; depth++)
        for (size_t i = 0; i < G_N_ELEMENTS(prefixes); i++)
            if (g_str_has_prefix(symbols_function(symbols, stack, depth), prefixes[i].text))
                return prefixes[i].why;
    size_t depth = symbols_stack(symbols, stack).depth;
    bool is_system = depth && is_system_function(symbols_function(symbols, stack, depth - 1));
    return is_system ? WHY_SYSTEM : WHY_UNKNOWN;
}

bool is_system_function(const char *name)
{
    if (strcmp(name, "runtime.main") == 0 || strcmp(name, "runtime.corostart") == 0)
        return false;
    return g_str_has_prefix(name, "runtime.") || g_str_has_prefix(name, "runtime/trace.") ||
           g_str_has_prefix(name, "unique.") || strcmp(name, "os/signal.loop") == 0;
}

bool is_forced_cycle(const struct symbols *symbols, stack_id stack)
{
    for (size_t depth = 0; depth < 3; depth++)
        if (g_strv_contains((const char *[]){"runtime.GC", "weft_gc", NULL},
                            symbols_function(symbols, stack, depth)))
            return true;
    return false;
}
