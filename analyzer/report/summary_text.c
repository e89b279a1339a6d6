#include "analyzer/report/summary_text.h"

#include "analyzer/base/text.h"
#include "analyzer/base/units.h"
#include "analyzer/report/page.h"

G_GNUC_PRINTF(3, 4) static void row(FILE *out, const char *label, const char *format, ...)
{
    va_list args;
    va_start(args, format);
    fprintf(out, "  %-16s ", label);
    vfprintf(out, format, args);
    fputc('\n', out);
    va_end(args);
}

static void distribution_row(FILE *out, const char *label, const struct histogram *histogram)
{
    if (histogram->count == 0)
        row(out, label, "none");
    else
        row(out, label, "%s, %s in all; p50 %s, p99 %s, max %s", COUNT(histogram->count),
            DURATION(histogram->total), DURATION(histogram_quantile(histogram, 0.5)),
            DURATION(histogram_quantile(histogram, 0.99)), DURATION(histogram->max));
}

static void print_recording(const struct summary *summary, FILE *out)
{
    const struct trace *trace = summary->trace;
    g_autofree char *name = text_safe(trace->name);
    g_autofree char *program = text_safe(trace->program ? trace->program : "a program");
    if (trace->is_weft)
        fprintf(out, "%s: weft trace of %s", name, program);
    else
        fprintf(out, "%s: Go trace (format 1.%d)", name, trace->version);
    fprintf(out, ", %s", DURATION(summary->duration_ns));
    if (trace->begin)
        fprintf(out, " from %s", MOMENT(trace->begin));
    if (trace->procs)
        fprintf(out, " on %d P%s", trace->procs, trace->procs == 1 ? "" : "s");
    fprintf(out, ", %s events\n", COUNT(trace->events));
    if (!trace->complete)
        fprintf(out, "Incomplete: the file is cut or damaged.\n");
    if (trace->recovered)
        fprintf(out, "Recovered from the ring after the program died.\n");
    if (trace->lost_events)
        fprintf(out, "%s events were lost while recording.\n", COUNT(trace->lost_events));
}

static void print_scheduler(const struct summary *summary, FILE *out)
{
    page_heading(&(struct page){.out = out}, "Scheduler");
    distribution_row(out, "Waits for a P", &summary->sched.latency);
    if (summary->capacity_ns)
        row(out, "Running", "%s of the Ps' time",
            PERCENT(share_of(summary->goroutines.state_ns[G_RUNNING], summary->capacity_ns)));
    row(out, "Preemptions", "%s", COUNT(summary->sched.preemptions));
    if (summary->sched.steals == NOT_RECORDED)
        row(out, "Steals", "not recorded by Go");
    else
        row(out, "Steals", "%s, of %s goroutines", COUNT(summary->sched.steals),
            COUNT(summary->sched.stolen_goroutines));
    row(out, "Syscalls", "%s, %s in all", COUNT(summary->sched.syscalls),
        DURATION(summary->goroutines.state_ns[G_SYSCALL]));
}

static void print_collector(const struct summary *summary, FILE *out)
{
    page_heading(&(struct page){.out = out}, "Garbage collector");
    if (summary->gc.mark_ns == 0) {
        row(out, "Cycles", "none");
    } else {
        row(out, "Cycles", "%s (%s forced); marking %s of the time", COUNT(summary->gc.cycles),
            COUNT(summary->gc.forced),
            PERCENT(share_of(summary->gc.mark_ns, summary->duration_ns)));
        distribution_row(out, "Pauses", &summary->gc.pauses);
        distribution_row(out, "Assists", &summary->gc.assists);
        row(out, "CPU", "%s, %s of the Ps' time", DURATION(summary->gc.cpu_ns),
            PERCENT(share_of(summary->gc.cpu_ns, summary->capacity_ns)));
    }
    /* Every Go trace has the one that starts it. */
    if (summary->gc.other_pauses.count > 1)
        distribution_row(out, "Other pauses", &summary->gc.other_pauses);
    if (summary->gc.heap_max_bytes != NOT_RECORDED)
        row(out, "Heap", "up to %s; %s/s allocated", BYTES(summary->gc.heap_max_bytes),
            BYTES(share_of(summary->gc.allocated_bytes, summary->duration_ns) * SECOND));
    if (summary->gc.live_max_bytes != NOT_RECORDED)
        row(out, "Live heap", "up to %s", BYTES(summary->gc.live_max_bytes));
}

static void print_goroutines(const struct summary *summary, FILE *out)
{
    page_heading(&(struct page){.out = out}, "Goroutines");
    row(out, "Alive", "%s at the start, %s at the end, %s at most",
        COUNT(summary->goroutines.alive_at_start), COUNT(summary->goroutines.alive_at_end),
        COUNT(summary->goroutines.alive_max));
    row(out, "Created", "%s; %s ended", COUNT(summary->goroutines.created),
        COUNT(summary->goroutines.ended));
    if (summary->annotations.tasks || summary->annotations.regions || summary->annotations.logs)
        row(out, "Annotations", "%s tasks, %s regions, %s logs", COUNT(summary->annotations.tasks),
            COUNT(summary->annotations.regions), COUNT(summary->annotations.logs));
    if (summary->cpu_samples)
        row(out, "CPU samples", "%s", COUNT(summary->cpu_samples));
}

void summary_print(const struct summary *summary, FILE *out)
{
    print_recording(summary, out);
    print_scheduler(summary, out);
    print_collector(summary, out);
    print_goroutines(summary, out);
}
