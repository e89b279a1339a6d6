/* Reads the lines that GODEBUG=gctrace=1 prints, from Go 1.6 on and from weft, out of a log as
 * people bring it: behind any prefix, inside JSON, torn by other output, or mixed with other
 * processes' lines. One streaming pass, in bounded memory.
 *
 *   text.c     undoes escapes, and tells from a line's prefix who wrote it
 *   record.c   matches one record, and can stop and resume anywhere in it
 *   mend.c     joins the pieces of torn records
 *   runs.c     decides which run of which process a record belongs to
 *   gctrace.c  cuts the input into lines and drives the others */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* One line. Sizes are in bytes, but the log rounded each of them down to a whole MiB. */
struct gctrace_cycle {
    uint32_t run; /* from 0, in order of first appearance */
    uint32_t number;
    uint32_t procs;
    bool forced;
    bool has_roots;   /* the line gives stacks and globals, as it does since Go 1.18 */
    int64_t start_ns; /* since the process began */
    int64_t first_pause_ns, mark_ns, last_pause_ns;
    int64_t pause_cpu_ns, assist_cpu_ns, background_cpu_ns, idle_cpu_ns;
    uint64_t start_bytes, end_bytes, live_bytes, root_bytes;
    uint64_t goal_bytes; /* PACER_OFF if collection is off */
};

struct gctrace_totals {
    uint64_t cycles;
    uint64_t runs;
    uint64_t damaged_lines;  /* gc lines of which a part is missing */
    uint64_t repeated_lines; /* left out, because two copies of the log overlap */
};

/* Takes each cycle in the order of the log, which within a run need not be that of time: some log
 * viewers put the newest line first. `source` is what the line's prefix says of the process, or
 * empty; it is printable ASCII and valid during the call. */
typedef void gctrace_sink(void *context, const struct gctrace_cycle *cycle, const char *source);

struct gctrace_reader *gctrace_begin(gctrace_sink *sink, void *context);

/* Takes the next bytes of the log, cut anywhere. The sink may get their cycles in a later call. */
void gctrace_feed(struct gctrace_reader *reader, const void *bytes, size_t size);

/* Hands the sink the remaining cycles and frees the reader. */
struct gctrace_totals gctrace_end(struct gctrace_reader *reader);
