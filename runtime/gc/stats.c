#include "runtime/gc/stats.h"

#include "runtime/base/print.h"
#include "runtime/base/settings.h"
#include "runtime/gc/limiter.h"
#include "runtime/gc/pace.h"
#include "runtime/gc/pages.h"
#include "runtime/os/os.h"
#include "runtime/os/reserve.h"
#include "runtime/sched/stack.h"

#include <inttypes.h>
#include <string.h>

static struct {
    alignas(ARCH_CACHE_LINE) _Atomic uint64_t cpu[CPU_KINDS], assists;

    /* Changed only with the world stopped. */
    alignas(ARCH_CACHE_LINE) bool gctrace;
    _Atomic uint32_t changes; /* odd during one, for readers that have no P */
    int64_t started;
    struct cycle_report last;
    double all_cpu; /* that the Ps had, up to the end of the last cycle */
    double cpu_fraction;
    uint64_t forced, doubts, pause_total;
    uint64_t pauses[WEFT_PAUSE_HISTORY], pause_ends[WEFT_PAUSE_HISTORY];
} stats;

void stats_init(void)
{
    stats.gctrace = settings_debug("gctrace") > 0;
    stats.started = stats.last.ended = os_now();
}

void stats_add_cpu(enum cpu_kind kind, int64_t nanoseconds)
{
    atomic_fetch_add_explicit(&stats.cpu[kind], nanoseconds, memory_order_relaxed);
}

void stats_count_assist(void)
{
    atomic_fetch_add_explicit(&stats.assists, 1, memory_order_relaxed);
}

uint64_t stats_cpu(enum cpu_kind kind)
{
    return load_relaxed(&stats.cpu[kind]);
}

void stats_read_cpu(uint64_t cpu[CPU_KINDS])
{
    for (int kind = 0; kind < CPU_KINDS; kind++)
        cpu[kind] = stats_cpu(kind);
}

struct allocated stats_allocated(void)
{
    struct allocated total = {0};
    for (int i = 0, count = load_relaxed(&sched.p_count); i < count; i++) {
        total.bytes += load_relaxed(&sched.ps[i].gc.allocator.bytes);
        total.objects += load_relaxed(&sched.ps[i].gc.allocator.objects);
    }
    return total;
}

void stats_record(const struct cycle_report *report)
{
    size_t slot = (report->number - 1) % WEFT_PAUSE_HISTORY;
    stats.changes++;
    stats.pauses[slot] = report->first_pause + report->last_pauses;
    stats.pause_ends[slot] = os_wall_time();
    stats.pause_total += stats.pauses[slot];
    stats.forced += report->trigger == GC_TRIGGER_FORCED;
    stats.doubts += report->doubts;
    stats.all_cpu += (double)(report->ended - stats.last.ended) * report->procs;
    stats.cpu_fraction =
        (double)(stats_cpu(CPU_PAUSE) + stats_cpu(CPU_ASSIST) + stats_cpu(CPU_BACKGROUND)) /
        stats.all_cpu;
    stats.last = *report;
    stats.changes++;
}

int64_t stats_last_cycle_time(void)
{
    return stats.last.ended;
}

struct figure {
    char text[24];
};

/* Milliseconds as gctrace has them: cut to two digits or three decimals, but whole from 10 up. */
static struct figure milliseconds(uint64_t nanoseconds)
{
    uint64_t digits = nanoseconds / MICROSECOND;
    int decimals = digits ? 3 : 0;
    for (; digits >= 100 && decimals; decimals--)
        digits /= 10;

    struct figure figure;
    char *end = figure.text + sizeof figure.text, *at = end;
    *--at = 0;
    for (int place = 0; digits || place <= decimals; place++, digits /= 10) {
        if (decimals && place == decimals)
            *--at = '.';
        *--at = (char)('0' + digits % 10);
    }
    memmove(figure.text, at, end - at);
    return figure;
}

void stats_print(const struct cycle_report *report)
{
    if (!stats.gctrace)
        return;
    int64_t at = (report->began - stats.started) / MILLISECOND;
    int64_t marking = report->ended - report->began - report->first_pause - report->last_pauses;
    print_error(
        "%sgc %" PRIu64 " @%" PRId64 ".%03" PRId64 "s %d%%: %s+%s+%s ms clock, "
        "%s+%s/%s/%s+%s ms cpu, %" PRIu64 "->%" PRIu64 "->%" PRIu64 " MB, %" PRIu64 " MB goal, "
        "%" PRIu64 " MB stacks, %" PRIu64 " MB globals, %d P%s\n",
        report->trigger == GC_TRIGGER_PERIODIC ? "GC forced\n" : "", report->number, at / 1000,
        at % 1000, (int)(stats.cpu_fraction * 100), milliseconds(report->first_pause).text,
        milliseconds(marking).text, milliseconds(report->last_pauses).text,
        milliseconds(report->first_pause * report->procs).text,
        milliseconds(report->cpu[CPU_ASSIST]).text, milliseconds(report->cpu[CPU_BACKGROUND]).text,
        milliseconds(report->cpu[CPU_IDLE]).text,
        milliseconds(report->last_pauses * report->procs).text, report->heap_at_start >> 20,
        report->heap_at_end >> 20, report->live_bytes >> 20, min_u64(report->goal, INT64_MAX) >> 20,
        report->stack_bytes >> 20, report->global_bytes >> 20, report->procs,
        report->trigger == GC_TRIGGER_FORCED ? " (forced)" : "");
    if (report->doubts)
        print_error("gccheckmark: %" PRIu64 " objects were reached only by conservative words\n",
                    report->doubts);
}

static void read_heap(weft_mem_stats *out)
{
    const struct cycle_report *last = &stats.last;
    struct allocated allocated = stats_allocated();
    out->total_alloc = allocated.bytes;
    out->mallocs = allocated.objects;
    /* A stale word can keep a slot that was never handed out, so the live count may run high. */
    out->frees = excess(last->allocated.objects, last->live_objects);
    out->heap_objects = out->mallocs - out->frees;
    out->heap_alloc = allocated.bytes - excess(last->allocated.bytes, last->live_bytes);
    out->heap_live = last->live_bytes;
    out->root_bytes = last->stack_bytes + last->global_bytes;

    out->heap_inuse = load_relaxed(&page_counts.used) * HEAP_PAGE;
    out->heap_sys = max_u64(load_relaxed(&page_counts.ever_used) * HEAP_PAGE, out->heap_inuse);
    out->heap_idle = out->heap_sys - out->heap_inuse;
    out->heap_released = excess(out->heap_sys, load_relaxed(&page_counts.resident) * HEAP_PAGE);
    out->stack_sys = stack_resident_bytes();
    out->gc_sys = table_bytes();
    out->sys = out->heap_sys + out->stack_sys + out->gc_sys;
}

static void read_all(weft_mem_stats *out)
{
    read_heap(out);
    pace_read_stats(out);
    out->num_gc = stats.last.number;
    out->num_forced_gc = stats.forced;
    out->last_gc = stats.pause_ends[(out->num_gc - 1) % WEFT_PAUSE_HISTORY];
    out->pause_total_ns = stats.pause_total;
    memcpy(out->pause_ns, stats.pauses, sizeof stats.pauses);
    memcpy(out->pause_end, stats.pause_ends, sizeof stats.pause_ends);
    out->gc_cpu_fraction = stats.cpu_fraction;
    out->pause_cpu_ns = stats_cpu(CPU_PAUSE);
    out->assist_cpu_ns = stats_cpu(CPU_ASSIST);
    out->background_cpu_ns = stats_cpu(CPU_BACKGROUND);
    out->idle_cpu_ns = stats_cpu(CPU_IDLE);
    out->limiter_last_cycle = limiter_last_cycle();
    out->checkmark_doubts = stats.doubts;
    out->assists = load_relaxed(&stats.assists);
}

void stats_read(weft_mem_stats *out)
{
    for (unsigned round = 0;; backoff(&round)) {
        uint32_t changes = load_acquire(&stats.changes);
        read_all(out);
        atomic_thread_fence(memory_order_acquire);
        if (changes % 2 == 0 && load_relaxed(&stats.changes) == changes)
            return;
    }
}

void weft_read_mem_stats(weft_mem_stats *out)
{
    struct m *m = runtime_enter();
    stats_read(out);
    runtime_leave(m);
}
