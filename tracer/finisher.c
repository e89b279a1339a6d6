#include "tracer/finisher.h"

#include "formats/container.h"
#include "tracer/batch.h"
#include "tracer/bridge.h"
#include "tracer/spell.h"

#include <endian.h>
#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <zstd.h>

/* No loss spans this many of the collector's events; a ring that says so is damaged. */
#define MAX_GC_GAP (UINT64_C(1) << 22)

struct finisher {
    const struct recording *recording;
    struct sink sink;
    struct symbols *symbols;
    ZSTD_CCtx *compressor;
    struct bytes plain, packed, spare;
    int error;
    struct finished progress;
    uint64_t next_event, began;

    /* What a bridge needs: the last generation written and, if that broke, the one before. */
    struct bytes last, before_last;
    uint64_t last_number;
    struct closing last_closing;
};

struct finisher *finisher_open(const struct recording *recording, struct sink sink, uint64_t after,
                               uint64_t first_event)
{
    struct finisher *finisher = calloc(1, sizeof *finisher);
    if (!finisher)
        return NULL;
    finisher->recording = recording;
    finisher->sink = sink;
    finisher->progress.last_generation = after;
    finisher->next_event = first_event;
    finisher->compressor = ZSTD_createCCtx();
    if (!finisher->compressor) {
        finisher_close(finisher);
        return NULL;
    }
    ZSTD_CCtx_setParameter(finisher->compressor, ZSTD_c_checksumFlag, 1);
    return finisher;
}

void finisher_close(struct finisher *finisher)
{
    if (!finisher)
        return;
    symbols_close(finisher->symbols);
    ZSTD_freeCCtx(finisher->compressor);
    struct bytes *all[] = {&finisher->plain, &finisher->packed, &finisher->spare, &finisher->last,
                           &finisher->before_last};
    for (size_t i = 0; i < sizeof all / sizeof *all; i++)
        bytes_free(all[i]);
    free(finisher);
}

struct finished finisher_progress(const struct finisher *finisher)
{
    return finisher->progress;
}

static void fail(struct finisher *finisher, int error)
{
    if (!finisher->error)
        finisher->error = error;
}

static void put(struct finisher *finisher, const void *data, size_t bytes, bool whole)
{
    if (finisher->plain.failed || finisher->packed.failed)
        fail(finisher, ENOMEM);
    if (finisher->error)
        return;
    finisher->error = finisher->sink.write(finisher->sink.state, data, bytes, whole);
    finisher->progress.bytes += bytes;
}

/* Writes finisher->plain, which holds Go's format, and empties it. */
static void put_plain(struct finisher *finisher, bool whole)
{
    struct bytes *plain = &finisher->plain;
    size_t room = ZSTD_compressBound(plain->size);
    uint8_t *frame;
    if (finisher->sink.format == FORMAT_GO) {
        put(finisher, plain->data, plain->size, whole);
    } else if ((frame = bytes_reserve(&finisher->packed, room))) {
        size_t bytes = ZSTD_compress2(finisher->compressor, frame, room, plain->data, plain->size);
        if (ZSTD_isError(bytes))
            fail(finisher, ENOMEM);
        put(finisher, frame, bytes, whole);
    } else {
        fail(finisher, ENOMEM);
    }
    plain->size = 0;
}

static void put_skippable(struct finisher *finisher, enum container_frame kind, const void *payload,
                          size_t bytes)
{
    if (finisher->sink.format != FORMAT_WEFT)
        return;
    uint32_t head[] = {htole32(CONTAINER_MAGIC), htole32(sizeof CONTAINER_TAG + bytes)};
    struct bytes *frame = &finisher->packed;
    bytes_add(frame, head, sizeof head);
    bytes_add(frame, CONTAINER_TAG, sizeof CONTAINER_TAG - 1);
    bytes_add_number(frame, kind);
    bytes_add(frame, payload, bytes);
    put(finisher, frame->data, frame->size, false);
    frame->size = 0;
}

static void add_text(struct bytes *bytes, const char *text, size_t limit)
{
    bytes_add_number(bytes, strnlen(text, limit));
    bytes_add(bytes, text, strnlen(text, limit));
}

static void put_header(struct finisher *finisher)
{
    const struct recording_header *header = finisher->recording->header;
    char pid[16];
    snprintf(pid, sizeof pid, "%d", header->pid);
    const char *pairs[] = {"program", header->program, "pid", pid, "weft", WEFT_VERSION};
    struct bytes *plain = &finisher->plain;
    bytes_add_number(plain, CONTAINER_VERSION);
    for (size_t i = 0; i < sizeof pairs / sizeof *pairs; i++)
        add_text(plain, pairs[i], sizeof header->program);
    put_skippable(finisher, CONTAINER_HEADER, plain->data, plain->size);
    plain->size = 0;
    bytes_add(plain, CONTAINER_GO_HEADER, sizeof CONTAINER_GO_HEADER - 1);
    put_plain(finisher, false);
    if (!(finisher->symbols = symbols_open(header->pid, header->landmark)))
        fail(finisher, ENOMEM);
}

static void add_batch(struct finisher *finisher, uint64_t generation, uint64_t time,
                      uint8_t section, const uint8_t *start, const uint8_t *end)
{
    struct batcher batcher = {&finisher->plain, generation, NO_THREAD, time, section, {0}};
    batcher_add(&batcher, start, end);
    batcher_finish(&batcher);
}

static void add_clock(struct finisher *finisher, uint64_t generation, struct opening opening)
{
    const uint64_t second = 1000000000;
    uint64_t clocks[] = {opening.monotonic_ns, opening.wall_ns / second, opening.wall_ns % second};
    uint8_t body[2 * MAX_EVENT_BYTES];
    uint8_t *end = put_event(body, WIRE_FREQUENCY, second / TICK_NS, NULL, 0);
    end = put_event(end, WIRE_CLOCK_SNAPSHOT, 0, clocks, 3);
    add_batch(finisher, generation, opening.time, WIRE_SYNC, body, end);
}

/* Only a running goroutine can say that the collector is marking, and a brief generation may have
 * had none. In a trace's first, where it matters, Go's parser takes it from anybody. */
static void add_gc_active(struct finisher *finisher, uint64_t generation, struct opening opening)
{
    uint8_t body[MAX_EVENT_BYTES];
    uint8_t *end = put_event(body, EV_GC_ACTIVE, 0, &(uint64_t){opening.gc_state / 2}, 1);
    add_batch(finisher, generation, opening.time, 0, body, end);
}

/* finisher->plain holds the generation's last batches. */
static void end_generation(struct finisher *finisher, uint64_t generation, uint64_t lost,
                           unsigned flags)
{
    uint8_t info[3 * MAX_NUMBER_BYTES];
    uint8_t *end = put_number(put_number(put_number(info, generation), lost), flags);
    put_skippable(finisher, CONTAINER_INFO, info, end - info);
    bytes_add_number(&finisher->plain, WIRE_END_OF_GENERATION);
    put_plain(finisher, true);
}

static void put_bridge(struct finisher *finisher, const struct bytes *records,
                       const struct closing *next)
{
    struct census before = {0}, after = {0};
    census_add(&before, &finisher->before_last);
    census_add(&before, &finisher->last);
    census_add(&after, records);
    struct opening opening = finisher->last_closing.opening;
    uint64_t elapsed = finisher->last_closing.last_time - opening.time;
    opening.time += elapsed;
    opening.monotonic_ns += elapsed * TICK_NS;
    opening.wall_ns += elapsed * TICK_NS;
    struct bridge bridge = {
        .generation = finisher->last_number + 1,
        .before = &before,
        .after = &after,
        .gc_before = finisher->last_closing.gc_state,
        .gc_after = next->opening.gc_state,
        .begins = opening.time,
        .ends = next->opening.time,
        .has_regions = next->has_regions,
    };
    if (before.error || after.error) {
        fail(finisher, before.error ? before.error : after.error);
    } else if (bridge.gc_after - bridge.gc_before > MAX_GC_GAP) {
        fail(finisher, EBADMSG);
    } else {
        add_clock(finisher, bridge.generation, opening);
        bridge_write(&bridge, &finisher->plain);
        end_generation(finisher, bridge.generation, 0, CONTAINER_BRIDGE);
    }
    census_free(&before);
    census_free(&after);
}

static void put_events(struct finisher *finisher, const struct bytes *records)
{
    const struct record *record;
    for (size_t offset = 0; (record = record_next(records, &offset));) {
        if (record->kind == RECORD_WEFT)
            put_skippable(finisher, CONTAINER_EVENTS, record + 1, record->bytes);
        else if (record->kind == RECORD_GO && finisher->sink.format == FORMAT_WEFT)
            put(finisher, record + 1, record->bytes, false);
        else if (record->kind == RECORD_GO &&
                 bytes_add_unpacked(&finisher->plain, record + 1, record->bytes))
            put_plain(finisher, false);
        else if (record->kind != RECORD_END)
            fail(finisher, finisher->plain.failed ? ENOMEM : EBADMSG);
    }
}

static void add_tables(struct finisher *finisher, const struct record *end)
{
    const struct closing *closing = (const struct closing *)(end + 1);
    struct bytes entries = {0};
    if (bytes_add_unpacked(&entries, closing + 1, end->bytes - sizeof *closing))
        spell_table(finisher->symbols, &entries, end->generation, closing, &finisher->plain);
    else
        fail(finisher, entries.failed ? ENOMEM : EBADMSG);
    bytes_free(&entries);
}

static void swap(struct bytes *a, struct bytes *b)
{
    struct bytes kept = *a;
    *a = *b;
    *b = kept;
}

static void put_generation(struct finisher *finisher, struct bytes *records,
                           const struct record *end)
{
    const struct closing *closing = (const struct closing *)(end + 1);
    bool first = !finisher->progress.generations;
    bool follows = !finisher->last_closing.broken && end->generation == finisher->last_number + 1;
    if (first) {
        finisher->progress.began_wall_ns = closing->opening.wall_ns;
        finisher->began = closing->opening.time;
        put_header(finisher);
    } else if (!follows) {
        put_bridge(finisher, records, closing);
    }
    if (finisher->error)
        return;
    add_clock(finisher, end->generation, closing->opening);
    if (first && closing->gc_state & GC_STATE_MARKING &&
        closing->gc_state == closing->opening.gc_state)
        add_gc_active(finisher, end->generation, closing->opening);
    put_plain(finisher, false);
    put_events(finisher, records);
    add_tables(finisher, end);

    uint64_t lost = closing->dropped;
    if (end->events_before > finisher->next_event)
        lost += end->events_before - finisher->next_event;
    end_generation(finisher, end->generation, lost, closing->recovered ? CONTAINER_RECOVERED : 0);
    if (finisher->error)
        return;
    finisher->progress.generations++;
    finisher->progress.span_ns = (closing->last_time - finisher->began) * TICK_NS;
    finisher->progress.lost_events += lost;
    finisher->progress.lacks_names = symbols_were_starved(finisher->symbols);
    finisher->progress.events += end->events - closing->dropped;
    finisher->next_event = end->events_before + end->events;
    finisher->last_number = end->generation;
    finisher->last_closing = *closing;

    if (closing->broken && follows)
        swap(&finisher->before_last, &finisher->last);
    else
        finisher->before_last.size = 0;
    swap(&finisher->last, records);
}

int finisher_write(struct finisher *finisher, struct bytes *records)
{
    const struct record *end = NULL;
    size_t offset = 0;
    for (const struct record *record; (record = record_next(records, &offset));)
        end = record;
    if (!end || end->kind != RECORD_END || end->bytes < sizeof(struct closing)) {
        fail(finisher, EBADMSG);
    } else if (!finisher->error && end->generation > finisher->progress.last_generation) {
        finisher->progress.last_generation = end->generation;
        /* A generation that broke as it was ending has left no number for its bridge but this. */
        if (!finisher->last_closing.broken || end->generation != finisher->last_number + 1)
            put_generation(finisher, records, end);
    }
    records->size = 0;
    return finisher->error;
}

int finisher_follow(struct finisher *finisher, _Atomic uint64_t *cursor, uint64_t last)
{
    uint64_t position = *cursor;
    while (!finisher->error && finisher->progress.last_generation < last &&
           ring_read_generation(finisher->recording, &position, &finisher->spare)) {
        *cursor = position;
        finisher_write(finisher, &finisher->spare);
    }
    if (finisher->spare.failed)
        fail(finisher, ENOMEM);
    return finisher->error;
}
