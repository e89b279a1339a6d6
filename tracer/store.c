#include "tracer/store.h"

#include "tracer/batch.h"
#include "tracer/table.h"

#include <stdlib.h>
#define ZSTD_STATIC_LINKING_ONLY /* for a compressor that never allocates */
#include <zstd.h>

enum { MAX_FRAME_BYTES = 512 << 10, INDEX_BITS = 20, WINDOW_LOG = 16, HASH_LOG = 12 };

/* Go's wire format is short numbers, which only the positive levels pack well. The others trade
 * nearly all of that for keeping up with the writers. */
enum { LEVEL_USUAL = 1, LEVEL_BEHIND = -10, LEVEL_FAR_BEHIND = -200 };

/* It cannot fail: the compressor has its memory, and there is room for the worst case. */
static size_t compress(struct store *store, size_t offset, size_t bytes, int level)
{
    ZSTD_CCtx_setParameter(store->compressor, ZSTD_c_compressionLevel, level);
    size_t packed = ZSTD_compress2(store->compressor, store->packed + offset,
                                   store->packed_bytes - offset, store->staged, bytes);
    return ZSTD_isError(packed) ? 0 : packed;
}

bool store_open(struct store *store, struct recording *recording)
{
    const struct geometry *geometry = &recording->geometry;
    size_t frame = geometry->ring_bytes / 16;
    frame = frame < MAX_FRAME_BYTES ? frame : MAX_FRAME_BYTES;
    size_t staged = frame > geometry->table_bytes ? frame : geometry->table_bytes;
    size_t workspace_bytes = ZSTD_estimateCCtxSize(LEVEL_USUAL);
    *store = (struct store){
        .recording = recording,
        .last = ring_last(recording),
        .position = recording->header->head,
        .frame_bytes = frame,
        .packed_bytes = sizeof(struct closing) + ZSTD_compressBound(staged),
        .workspace = malloc(workspace_bytes),
        .staged = malloc(staged),
        .order = calloc(geometry->buffer_count, sizeof *store->order),
    };
    store->packed = malloc(store->packed_bytes);
    if (store->workspace)
        store->compressor = ZSTD_initStaticCCtx(store->workspace, workspace_bytes);
    if (!store->compressor || !store->staged || !store->packed || !store->order) {
        store_close(store);
        return false;
    }
    ZSTD_CCtx_setParameter(store->compressor, ZSTD_c_contentSizeFlag, 1); /* off in a static one */
    ZSTD_CCtx_setParameter(store->compressor, ZSTD_c_checksumFlag, 1);
    ZSTD_CCtx_setParameter(store->compressor, ZSTD_c_windowLog, WINDOW_LOG);
    ZSTD_CCtx_setParameter(store->compressor, ZSTD_c_hashLog, HASH_LOG);
    return true;
}

void store_close(struct store *store)
{
    free(store->workspace);
    free(store->staged);
    free(store->packed);
    free(store->order);
    *store = (struct store){0};
}

static struct record next_record(const struct store *store, enum record_kind kind,
                                 uint64_t generation, size_t bytes, uint64_t events)
{
    struct record record = store->last;
    if (record.generation == generation) {
        record.index++;
    } else {
        record = (struct record){.generation = generation};
        record.events_before = store->last.events_before + store->last.events;
    }
    record.kind = kind;
    record.bytes = bytes;
    record.events += events;
    return record;
}

static struct buffer *buffer_at(const struct store *store, size_t place)
{
    return &store->recording->buffers[store->order[place] & ((1 << INDEX_BITS) - 1)];
}

/* Shell's sort, since qsort calls malloc. */
static void sort(uint64_t *keys, size_t count)
{
    for (size_t gap = count / 3 + 1;; gap = gap / 3 + 1) {
        for (size_t i = gap; i < count; i++) {
            uint64_t key = keys[i];
            size_t j = i;
            for (; j >= gap && keys[j - gap] > key; j -= gap)
                keys[j] = keys[j - gap];
            keys[j] = key;
        }
        if (gap == 1)
            return;
    }
}

/* Lists the buffers to store: Go's lanes first, and each thread's in the order it wrote them.
 *
 * A writer seals one buffer before it takes the next. So if a buffer was taken before this search
 * began, the search sees all of that writer's earlier ones as sealed. */
static size_t collect(struct store *store, uint64_t generation, bool all, size_t *held)
{
    struct recording *recording = store->recording;
    uint64_t taken = recording->header->serial, head = recording->header->head;
    uint32_t used = recording->header->buffers_used;
    size_t count = 0;
    for (uint32_t i = 0; i < used && i < recording->geometry.buffer_count; i++) {
        const struct buffer *buffer = &recording->buffers[i];
        if (buffer->generation != generation || (buffer->stored_at && buffer->stored_at <= head))
            continue;
        if (all || (buffer->sealed && buffer->serial < taken))
            store->order[count++] = (uint64_t)(buffer->lane == LANE_WEFT) << 63 |
                                    (buffer->serial << INDEX_BITS & INT64_MAX) | i;
        else
            ++*held;
    }
    sort(store->order, count);
    return count;
}

static int choose_level(const struct store *store, size_t backlog)
{
    size_t pool = store->recording->geometry.buffer_count;
    if (!store->recording->alert) /* its writers are dead */
        return LEVEL_USUAL;
    return backlog > pool / 2 ? LEVEL_FAR_BEHIND : backlog > pool / 4 ? LEVEL_BEHIND : LEVEL_USUAL;
}

static uint8_t *stage(const struct recording *recording, const struct buffer *buffer, uint8_t *at)
{
    size_t bytes = (uint32_t)buffer->committed;
    if (!bytes || bytes > recording->geometry.buffer_bytes)
        return at;
    uint8_t section = buffer->lane == LANE_STRINGS   ? WIRE_STRINGS
                      : buffer->lane == LANE_SAMPLES ? WIRE_CPU_SAMPLES
                                                     : 0;
    uint64_t thread = section ? NO_THREAD : buffer->thread;
    at = put_batch_head(at, buffer->generation, thread, buffer->time, section, bytes);
    memcpy(at, buffer_data(recording, buffer), bytes);
    return at + bytes;
}

/* Makes one record of the listed buffers from `first` on, and returns the place of the next. */
static size_t store_frame(struct store *store, struct generation *generation, size_t first,
                          size_t count, int level)
{
    struct recording *recording = store->recording;
    size_t last_start =
        store->frame_bytes - recording->geometry.buffer_bytes - MAX_BATCH_HEAD_BYTES;
    uint64_t is_weft = store->order[first] >> 63, events = 0;
    size_t bytes = 0, end = first;
    for (; end < count && bytes <= last_start && store->order[end] >> 63 == is_weft; end++) {
        bytes = stage(recording, buffer_at(store, end), store->staged + bytes) - store->staged;
        events += buffer_at(store, end)->committed >> 32;
        if (buffer_at(store, end)->last_time > store->last_time)
            store->last_time = buffer_at(store, end)->last_time;
    }
    struct record record = next_record(store, is_weft ? RECORD_WEFT : RECORD_GO, generation->number,
                                       compress(store, 0, bytes, level), events);
    for (size_t i = first; i < end; i++)
        buffer_at(store, i)->stored_at = recording->header->head + record_span(&record);
    ring_append(recording, &record, store->packed);
    store->last = record;
    store->raw_bytes += bytes;
    for (size_t i = first; i < end; i++)
        buffer_release(recording, buffer_at(store, i));
    return end;
}

static size_t store_buffers(struct store *store, struct generation *generation, uint64_t limit,
                            bool all)
{
    size_t held = 0, count = collect(store, generation->number, all, &held);
    uint64_t taken = store->recording->header->serial;
    for (size_t done = 0;
         done < count && store->recording->header->head - store->position <= limit;) {
        size_t backlog = count - done + (store->recording->header->serial - taken);
        done = store_frame(store, generation, done, count, choose_level(store, backlog));
    }
    return held;
}

size_t store_drain(struct store *store, struct generation *generation, uint64_t limit)
{
    return store_buffers(store, generation, limit, false);
}

void store_end_generation(struct store *store, struct generation *generation, bool recovered)
{
    struct recording *recording = store->recording;
    store_buffers(store, generation, UINT64_MAX, true);
    struct closing closing = {
        .opening = generation->opening,
        .last_time = store->last_time,
        .gc_state = generation->gc_state_kept,
        .dropped = generation->dropped,
        .strings = generation->strings,
        .broken = generation->broken,
        .recovered = recovered,
        .has_regions = recording->header->has_regions,
    };
    if (closing.last_time < closing.opening.time)
        closing.last_time = closing.opening.time;
    if (!closing.gc_state)
        closing.gc_state = closing.opening.gc_state;
    recording_slot(recording, generation->number + 1)->opening.gc_state =
        generation->gc_state ? generation->gc_state : closing.opening.gc_state;

    memcpy(store->packed, &closing, sizeof closing);
    size_t entries = table_export(recording, generation, store->staged);
    size_t bytes = sizeof closing + compress(store, sizeof closing, entries, LEVEL_USUAL);
    store->last = next_record(store, RECORD_END, generation->number, bytes, closing.dropped);
    ring_append(recording, &store->last, store->packed);
    store->raw_bytes = 0;
    store->position = recording->header->head;
}

bool store_recover(struct recording *recording)
{
    struct store store;
    if (!store_open(&store, recording))
        return false;
    struct generation *slots = recording->header->generations;
    int older = slots[1].number < slots[0].number;
    for (int i = 0; i < 2 && !recording->header->stopped; i++) {
        struct generation *generation = &slots[older ^ i];
        if (generation->number >= store.last.generation + (store.last.kind == RECORD_END) &&
            generation->number)
            store_end_generation(&store, generation, true);
    }
    store_close(&store);
    return true;
}
