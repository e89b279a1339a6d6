/* The runtime's figures, under the names that Prometheus's Go client gives Go's, so that dashboards
 * made for Go work. What Go does not count begins with weft_. */
#include "runtime/gc/stats.h"
#include "runtime/os/process.h"
#include "runtime/profile/render.h"
#include "runtime/profile/sources.h"
#include "runtime/sched/internal.h"

#include <inttypes.h>
#include <locale.h>
#include <stdlib.h>
#include <string.h>

void weft_read_metrics(weft_metrics *metrics)
{
    *metrics = (weft_metrics){0};
    const struct m *m = current_m();
    if (m && !m_is_asked(m, M_FOREIGN))
        weft_read_mem_stats(&metrics->memory);
    else if (sched_init() == WEFT_OK)
        stats_read(&metrics->memory);
    metrics->goroutines = weft_goroutine_count();
    metrics->goroutines_created = sched.main_fn != NULL; /* no P made the first */
    metrics->procs = load_relaxed(&sched.procs);
    int threads = os_process_thread_count();
    metrics->threads = threads > 0 ? threads : 0;
    FOR_EACH_P (p) {
        metrics->goroutines_created += load_relaxed(&p->created);
        metrics->steals += load_relaxed(&p->steals);
        metrics->preemptions += load_relaxed(&p->preemptions);
    }
    latencies_read(metrics);
}

/* One whose name ends in _total is a counter, and any other a gauge. */
struct figure {
    const char *name, *help;
    double value;
};

static double seconds(uint64_t nanoseconds)
{
    return (double)nanoseconds / SECOND;
}

static void print_heading(const char *name, const char *help, const char *type, FILE *out)
{
    fprintf(out, "# HELP %s %s\n# TYPE %s %s\n", name, help, name, type);
}

static void print_figures(const struct figure *figures, size_t count, FILE *out)
{
    for (const struct figure *figure = figures; figure < figures + count; figure++) {
        bool is_counter = strcmp(strrchr(figure->name, '_'), "_total") == 0;
        print_heading(figure->name, figure->help, is_counter ? "counter" : "gauge", out);
        fprintf(out, "%s %.15g\n", figure->name, figure->value);
    }
}

static void print_scheduler(const weft_metrics *m, FILE *out)
{
    const struct figure figures[] = {
        {"go_goroutines", "Goroutines that exist.", m->goroutines},
        {"go_threads", "Threads of the process.", m->threads},
        {"go_sched_gomaxprocs_threads", "GOMAXPROCS, the number of Ps.", m->procs},
        {"go_sched_goroutines_goroutines", "Goroutines that exist.", m->goroutines},
        {"go_sched_goroutines_created_goroutines_total", "Goroutines started.",
         m->goroutines_created},
        {"weft_sched_steals_total", "Takings from another P's run queue.", m->steals},
        {"weft_sched_preemptions_total", "Goroutines stopped by a preemption or a pause.",
         m->preemptions},
    };
    print_figures(figures, COUNT_OF(figures), out);
}

static void print_latencies(const weft_metrics *metrics, FILE *out)
{
    const char *name = "go_sched_latencies_seconds";
    print_heading(name, "How long runnable goroutines waited to run, from a sample.", "histogram",
                  out);
    uint64_t count = 0;
    for (int i = 0; i < WEFT_LATENCY_BUCKETS - 1; i++) {
        count += metrics->latencies[i];
        fprintf(out, "%s_bucket{le=\"%.15g\"} %" PRIu64 "\n", name,
                seconds((uint64_t)WEFT_LATENCY_FLOOR << i), count);
    }
    count += metrics->latencies[WEFT_LATENCY_BUCKETS - 1];
    fprintf(out, "%s_bucket{le=\"+Inf\"} %" PRIu64 "\n%s_sum %.15g\n%s_count %" PRIu64 "\n", name,
            count, name, seconds(metrics->latency_total_ns), name, count);
}

static int compare_pauses(const void *left, const void *right)
{
    uint64_t a = *(const uint64_t *)left, b = *(const uint64_t *)right;
    return (a > b) - (a < b);
}

static void print_pauses(weft_mem_stats *stats, FILE *out)
{
    const char *name = "go_gc_duration_seconds";
    print_heading(name, "The time that each recent cycle stopped the world for.", "summary", out);
    size_t count = stats->num_gc < WEFT_PAUSE_HISTORY ? stats->num_gc : WEFT_PAUSE_HISTORY;
    qsort(stats->pause_ns, count, sizeof *stats->pause_ns, compare_pauses);
    for (size_t quarter = 0; quarter <= 4; quarter++) {
        size_t rank = count * quarter / 4;
        fprintf(out, "%s{quantile=\"%g\"} %.15g\n", name, (double)quarter / 4,
                seconds(stats->pause_ns[rank && rank == count ? rank - 1 : rank]));
    }
    fprintf(out, "%s_sum %.15g\n%s_count %" PRIu64 "\n", name, seconds(stats->pause_total_ns), name,
            stats->num_gc);
}

static void print_collector(const weft_mem_stats *s, FILE *out)
{
    const struct figure figures[] = {
        {"go_gc_gogc_percent", "GOGC; negative if it is off.", s->gc_percent},
        {"go_gc_gomemlimit_bytes", "GOMEMLIMIT.", s->memory_limit},
        {"go_gc_cycles_total_gc_cycles_total", "Cycles finished.", s->num_gc},
        {"go_gc_cycles_forced_gc_cycles_total", "Cycles that the program asked for.",
         s->num_forced_gc},
        {"go_gc_heap_goal_bytes", "The heap size at which the next cycle should end.", s->next_gc},
        {"go_gc_heap_live_bytes", "What the last cycle marked.", s->heap_live},
        {"go_gc_limiter_last_enabled_gc_cycle", "The last cycle with the CPU limiter on, or 0.",
         s->limiter_last_cycle},
        {"go_cpu_classes_gc_mark_assist_cpu_seconds_total", "Time in mark assists.",
         seconds(s->assist_cpu_ns)},
        {"go_cpu_classes_gc_mark_dedicated_cpu_seconds_total", "Time in background marking.",
         seconds(s->background_cpu_ns)},
        {"go_cpu_classes_gc_mark_idle_cpu_seconds_total", "Time in marking on idle Ps.",
         seconds(s->idle_cpu_ns)},
        {"go_cpu_classes_gc_pause_cpu_seconds_total", "Time in pauses, times the Ps.",
         seconds(s->pause_cpu_ns)},
        {"weft_gc_assists_total", "Allocations that had to help with marking.", s->assists},
    };
    print_figures(figures, COUNT_OF(figures), out);
}

static void print_memory(const weft_mem_stats *s, FILE *out)
{
    const struct figure figures[] = {
        {"go_memstats_alloc_bytes", "Objects live at the last cycle, or allocated since.",
         s->heap_alloc},
        {"go_memstats_alloc_bytes_total", "All that was ever allocated.", s->total_alloc},
        {"go_memstats_mallocs_total", "Objects allocated.", s->mallocs},
        {"go_memstats_frees_total", "Objects found dead.", s->frees},
        {"go_memstats_sys_bytes", "The heap, the stacks and the collector's tables.", s->sys},
        {"go_memstats_heap_alloc_bytes", "The same as go_memstats_alloc_bytes.", s->heap_alloc},
        {"go_memstats_heap_objects", "Objects not yet found dead.", s->heap_objects},
        {"go_memstats_heap_sys_bytes", "Heap pages that were ever used.", s->heap_sys},
        {"go_memstats_heap_inuse_bytes", "Heap pages with objects.", s->heap_inuse},
        {"go_memstats_heap_idle_bytes", "Heap pages with no objects.", s->heap_idle},
        {"go_memstats_heap_released_bytes", "Idle pages given back to the system.",
         s->heap_released},
        {"go_memstats_stack_inuse_bytes", "Resident goroutine stacks, estimated.", s->stack_sys},
        {"go_memstats_stack_sys_bytes", "The same as go_memstats_stack_inuse_bytes.", s->stack_sys},
        {"go_memstats_gc_sys_bytes", "The collector's tables.", s->gc_sys},
        {"go_memstats_next_gc_bytes", "The same as go_gc_heap_goal_bytes.", s->next_gc},
        {"go_memstats_last_gc_time_seconds", "When the last cycle ended, since 1970.",
         seconds(s->last_gc)},
        {"go_memstats_gc_cpu_fraction", "The collector's share of the Ps' time.",
         s->gc_cpu_fraction},
    };
    print_figures(figures, COUNT_OF(figures), out);
}

static void print_process(FILE *out)
{
    struct process_figures p = process_read_figures();
    const struct figure figures[] = {
        {"process_cpu_seconds_total", "User and system CPU time.", p.cpu_seconds},
        {"process_start_time_seconds", "When the process began, since 1970.", p.start_seconds},
        {"process_resident_memory_bytes", "Resident memory.", p.resident_bytes},
        {"process_virtual_memory_bytes", "Address space.", p.virtual_bytes},
        {"process_virtual_memory_max_bytes", "The limit on address space.", p.max_virtual_bytes},
        {"process_open_fds", "Open file descriptors.", p.open_files},
        {"process_max_fds", "The limit on file descriptors.", p.max_files},
    };
    print_figures(figures, COUNT_OF(figures), out);
}

weft_status weft_metrics_write(FILE *out)
{
    /* The program's locale may write 0.5 as 0,5. */
    locale_t plain = newlocale(LC_ALL_MASK, "C", (locale_t)0);
    if (!plain)
        return WEFT_NO_MEMORY;
    weft_metrics metrics;
    weft_read_metrics(&metrics);
    locale_t programs = uselocale(plain);
    print_heading("go_info", "The runtime and its version.", "gauge", out);
    fputs("go_info{version=\"weft" WEFT_VERSION "\"} 1\n", out);
    print_scheduler(&metrics, out);
    print_latencies(&metrics, out);
    print_pauses(&metrics.memory, out);
    print_collector(&metrics.memory, out);
    print_memory(&metrics.memory, out);
    print_process(out);
    uselocale(programs);
    freelocale(plain);
    return render_finish(out);
}
