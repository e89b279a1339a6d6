#include "runtime/profile/render.h"

#include "runtime/profile/sources.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

enum { MAX_FRAMES = 2 * WIRE_MAX_FRAMES };

static bool is_heap(weft_profile_kind kind)
{
    return kind == WEFT_PROFILE_HEAP || kind == WEFT_PROFILE_ALLOCS;
}

static bool is_empty(const struct bucket *bucket)
{
    return !(bucket->values[0] | bucket->values[1] | bucket->values[2] | bucket->values[3]);
}

static bool is_ours(const struct symbol *frame)
{
    return frame->in_runtime || strncmp(frame->function, "weft_", strlen("weft_")) == 0;
}

/* An allocation is the doing of the function that asked for it, which a viewer should rank. */
static struct bucket *find_named(weft_profile_kind kind, const struct bucket *bucket,
                                 struct symbols *symbols, struct tally *named)
{
    struct symbol *frames[MAX_FRAMES];
    uint64_t words[MAX_FRAMES];
    size_t count =
        symbols_expand(symbols, bucket->flags, bucket->pcs, bucket->depth, frames, MAX_FRAMES);
    size_t leaf = 0;
    while (is_heap(kind) && leaf + 1 < count && is_ours(frames[leaf]))
        leaf++;
    for (size_t i = leaf; i < count; i++)
        words[i - leaf] = (uintptr_t)frames[i];
    return tally_find_stack(named, 0, words, count - leaf, bucket->origin);
}

/* Fills a tally whose stacks are of symbols, not of program counters. Stacks that differed only in
 * frames that are not shown become one. */
static void name_stacks(weft_profile_kind kind, const struct tally *tally, struct symbols *symbols,
                        struct tally *named)
{
    for (struct bucket *from = NULL; (from = tally_next(tally, from));) {
        struct bucket *to = is_empty(from) ? NULL : find_named(kind, from, symbols, named);
        for (size_t i = 0; to && i < PPROF_MAX_VALUES; i++)
            to->values[i] += from->values[i];
    }
}

static struct symbol *frame_of(const struct bucket *named, size_t index)
{
    return (struct symbol *)named->pcs[index];
}

static const char *stand_in(const struct bucket *bucket)
{
    return bucket->origin.name ? bucket->origin.name : "(no stack)";
}

static void add_sample(struct pprof *pprof, const struct bucket *bucket)
{
    uint64_t locations[MAX_FRAMES];
    for (size_t i = 0; i < bucket->depth; i++) {
        struct symbol *frame = frame_of(bucket, i);
        if (!frame->value)
            frame->value =
                pprof_add_location(pprof, frame->pc, frame->function, frame->file, frame->line);
        locations[i] = frame->value;
    }
    if (!bucket->depth)
        locations[0] = pprof_add_location(pprof, 0, stand_in(bucket), "", 0);

    const struct origin *origin = &bucket->origin;
    const struct pprof_label labels[] = {
        {"bytes", NULL, (int64_t)origin->bytes},
        {"type", origin->name, 0},
        {"boxed", origin->boxed ? "true" : "false", 0},
    };
    int64_t values[PPROF_MAX_VALUES];
    for (size_t i = 0; i < PPROF_MAX_VALUES; i++)
        values[i] = bucket->values[i];
    pprof_add_sample(pprof, locations, bucket->depth ? bucket->depth : 1, values, labels,
                     origin->bytes ? COUNT_OF(labels) : 0);
}

/* The symbols outlive this profile. */
static void forget_locations(const struct tally *named)
{
    for (struct bucket *bucket = NULL; (bucket = tally_next(named, bucket));)
        for (size_t i = 0; i < bucket->depth; i++)
            frame_of(bucket, i)->value = 0;
}

static bool write_pprof(const struct pprof_head *head, const struct tally *named, FILE *out)
{
    struct pprof *pprof = pprof_new(head);
    for (struct bucket *bucket = NULL; pprof && (bucket = tally_next(named, bucket));)
        if (!is_empty(bucket))
            add_sample(pprof, bucket);
    forget_locations(named);
    bool written = pprof && pprof_write(pprof, out);
    pprof_free(pprof);
    return written;
}

/* The last value is the one that people look for. */
static int compare_largest_first(const void *left, const void *right)
{
    const struct bucket *a = *(struct bucket *const *)left, *b = *(struct bucket *const *)right;
    for (size_t i = PPROF_MAX_VALUES; i-- > 0;)
        if (a->values[i] != b->values[i])
            return a->values[i] < b->values[i] ? 1 : -1;
    return 0;
}

static void print_values(weft_profile_kind kind, const struct bucket *bucket, FILE *out)
{
    const _Atomic int64_t *values = bucket->values;
    if (is_heap(kind))
        fprintf(out, "%" PRId64 ": %" PRId64 " [%" PRId64 ": %" PRId64 "]", values[INUSE_OBJECTS],
                values[INUSE_SPACE], values[ALLOC_OBJECTS], values[ALLOC_SPACE]);
    else if (kind == WEFT_PROFILE_BLOCK || kind == WEFT_PROFILE_MUTEX)
        fprintf(out, "%" PRId64 " %" PRId64, values[1], values[0]);
    else
        fprintf(out, "%" PRId64, values[0]);
}

/* The figures are scaled already, so each heading gives a rate at which a reader leaves them be. */
static void print_heading(weft_profile_kind kind, const struct bucket *total, FILE *out)
{
    if (kind == WEFT_PROFILE_BLOCK || kind == WEFT_PROFILE_MUTEX) {
        fprintf(out, "--- %s:\ncycles/second=%d\n%s",
                kind == WEFT_PROFILE_MUTEX ? "mutex" : "contention", SECOND,
                kind == WEFT_PROFILE_MUTEX ? "sampling period=1\n" : "");
        return;
    }
    fputs(is_heap(kind)                    ? "heap profile: "
          : kind == WEFT_PROFILE_GOROUTINE ? "goroutine profile: total "
                                           : "threadcreate profile: total ",
          out);
    print_values(kind, total, out);
    fputs(is_heap(kind) ? " @ heap/2\n" : "\n", out);
}

static void print_entry(weft_profile_kind kind, const struct bucket *bucket, FILE *out)
{
    print_values(kind, bucket, out);
    fputs(" @", out);
    for (size_t i = 0; i < bucket->depth; i++)
        fprintf(out, " %#" PRIx64, frame_of(bucket, i)->pc);
    fputs(bucket->depth ? "\n" : " 0x0\n", out);
    if (bucket->origin.bytes)
        fprintf(out, "# type: %s%s\n", bucket->origin.name, bucket->origin.boxed ? ", boxed" : "");
    else if (!bucket->depth)
        fprintf(out, "#\t%s\n", stand_in(bucket));
    for (size_t i = 0; i < bucket->depth; i++) {
        const struct symbol *frame = frame_of(bucket, i);
        fprintf(out, "#\t%#" PRIx64 "\t%s\t%s:%" PRIu32 "\n", frame->pc, frame->function,
                frame->file, frame->line);
    }
    fputc('\n', out);
}

static bool write_text(weft_profile_kind kind, const struct tally *tally, FILE *out)
{
    size_t count = 0;
    struct bucket total = {0};
    for (struct bucket *bucket = NULL; (bucket = tally_next(tally, bucket)); count++)
        for (size_t i = 0; i < PPROF_MAX_VALUES; i++)
            total.values[i] += bucket->values[i];
    struct bucket **sorted = calloc(count + 1, sizeof *sorted);
    if (!sorted)
        return false;
    for (size_t i = 0; i < count; i++)
        sorted[i] = tally_next(tally, i ? sorted[i - 1] : NULL);
    qsort(sorted, count, sizeof *sorted, compare_largest_first);

    print_heading(kind, &total, out);
    for (size_t i = 0; i < count && !ferror(out); i++)
        if (!is_empty(sorted[i]))
            print_entry(kind, sorted[i], out);
    free(sorted);
    return true;
}

bool render_profile(weft_profile_kind kind, const struct pprof_head *head,
                    const struct tally *tally, struct symbols *symbols, FILE *out)
{
    struct tally named = {NULL};
    if (!tally_prepare(&named))
        return false;
    name_stacks(kind, tally, symbols, &named);
    bool had_memory = head ? write_pprof(head, &named, out) : write_text(kind, &named, out);
    tally_clear(&named);
    return had_memory;
}

weft_status render_finish(FILE *out)
{
    if (fflush(out) == 0 && !ferror(out))
        return WEFT_OK;
    return errno ? errno : EIO;
}
