/* Recovers a ring that has been written over, as a program with a wild pointer may leave it.
 *
 * A ring is a megabyte of which little matters, so the input is not the ring but the damage: edits
 * of four bytes each, a place among the parts in use and a value, made to a small real recording.
 */
#include "tests/support/sample_recording.h"
#include "tracer/store.h"

#include <stdlib.h>

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

static int discard(void *state, const void *data, size_t bytes, bool whole)
{
    (void)state, (void)data, (void)bytes, (void)whole;
    return 0;
}

static void damage(struct recording *recording, const uint8_t edit[4])
{
    struct recording_header *header = recording->header;
    size_t index_bytes = recording->geometry.table_bytes / 32;
    const struct {
        void *start;
        size_t bytes;
    } parts[] = {
        {header, sizeof *header},
        {recording->buffers, 8 * sizeof *recording->buffers},
        {recording->tables, index_bytes + 2048},
        {recording->tables + recording->geometry.table_bytes, index_bytes + 2048},
        {recording->buffer_data, 8 * (size_t)recording->geometry.buffer_bytes},
        {recording->ring, 4096},
    };
    size_t part = edit[0] % (sizeof parts / sizeof *parts);
    ((uint8_t *)parts[part].start)[(edit[1] << 8 | edit[2]) % parts[part].bytes] = edit[3];
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    struct recording recording;
    if (!sample_recording(&recording))
        abort();
    for (size_t at = 1; at + 4 <= size; at += 4)
        damage(&recording, data + at);

    struct sink sink = {discard, NULL, size && data[0] % 2 ? FORMAT_GO : FORMAT_WEFT};
    struct finisher *finisher = finisher_open(&recording, sink, 0, 0);
    _Atomic uint64_t cursor = 0;
    if (finisher && store_recover(&recording))
        finisher_follow(finisher, &cursor, UINT64_MAX);
    finisher_close(finisher);
    recording_close(&recording);
    return 0;
}
