#include "tracer/ring.h"

#include <string.h>
#include <sys/mman.h>

enum { RELEASE_STEP = 1 << 20 };

/* How much of `bytes` from `position` comes before the ring wraps. */
static size_t before_wrap(const struct recording *recording, uint64_t position, size_t bytes)
{
    size_t room = recording->geometry.ring_bytes - position % recording->geometry.ring_bytes;
    return bytes < room ? bytes : room;
}

static uint8_t *address_of(const struct recording *recording, uint64_t position)
{
    return recording->ring + position % recording->geometry.ring_bytes;
}

static void copy_in(struct recording *recording, uint64_t position, const void *from, size_t bytes)
{
    size_t first = before_wrap(recording, position, bytes);
    memcpy(address_of(recording, position), from, first);
    memcpy(recording->ring, (const uint8_t *)from + first, bytes - first);
}

/* Returns false if the appender overtook the copy. */
static bool copy_out(const struct recording *recording, uint64_t position, void *to, size_t bytes)
{
    size_t first = before_wrap(recording, position, bytes);
    memcpy(to, address_of(recording, position), first);
    memcpy((uint8_t *)to + first, recording->ring, bytes - first);
    atomic_thread_fence(memory_order_acquire); /* the copy comes before the check */
    return recording->header->tail <= position;
}

static bool read_record(const struct recording *recording, uint64_t position, uint64_t head,
                        struct record *record)
{
    return position < head && head - position <= recording->geometry.ring_bytes &&
           copy_out(recording, position, record, sizeof *record) && record->kind >= RECORD_GO &&
           record->kind <= RECORD_END && record_span(record) <= head - position;
}

uint64_t ring_newest(const struct recording *recording, uint64_t bytes)
{
    uint64_t position = recording->header->tail, head = recording->header->head;
    while (position < head && head - position > bytes) {
        struct record record;
        if (read_record(recording, position, head, &record))
            position += record_span(&record);
        else /* it was overwritten, or is damaged */
            position = recording->header->tail > position ? recording->header->tail : head;
    }
    return position;
}

void ring_append(struct recording *recording, const struct record *record, const void *payload)
{
    struct recording_header *header = recording->header;
    uint64_t head = header->head, end = head + record_span(record);
    uint64_t tail = ring_newest(recording, recording->geometry.ring_bytes - record_span(record));
    atomic_exchange(&header->tail, tail); /* a full barrier: readers see it before the new bytes */
    copy_in(recording, head, record, sizeof *record);
    copy_in(recording, head + sizeof *record, payload, record->bytes);
    header->head = end;
}

void ring_release(struct recording *recording, uint64_t position)
{
    struct recording_header *header = recording->header;
    uint64_t head = header->head, tail = header->tail, ring_bytes = recording->geometry.ring_bytes;
    if (position > head || position < tail + RELEASE_STEP)
        return;
    header->tail = position;

    /* Whole pages only, and none that the head has come round to. */
    uint64_t page = 4096, from = tail / page * page, to = position / page * page;
    if (head > from + ring_bytes)
        from += page;
    while (from < to) {
        size_t bytes = before_wrap(recording, from, to - from);
        if (madvise(address_of(recording, from), bytes, MADV_REMOVE) != 0)
            madvise(address_of(recording, from), bytes, MADV_DONTNEED);
        from += bytes;
    }
}

/* Returns where the records end: at the head, or at damage. */
static uint64_t find_last(const struct recording *recording, struct record *last)
{
    uint64_t position = recording->header->tail;
    for (struct record record; read_record(recording, position, recording->header->head, &record);
         position += record_span(&record))
        *last = record;
    return position;
}

bool ring_is_whole(const struct recording *recording)
{
    return find_last(recording, &(struct record){0}) == recording->header->head;
}

struct record ring_last(struct recording *recording)
{
    struct record last = {0};
    recording->header->head = find_last(recording, &last);
    return last;
}

/* Moves `*start` to where a whole generation begins, and returns where it ends; or 0. */
static uint64_t find_generation(const struct recording *recording, uint64_t *start)
{
    uint64_t head = recording->header->head, position = *start;
    bool whole = false;
    for (;;) {
        struct record record;
        if (!read_record(recording, position, head, &record)) {
            uint64_t tail = recording->header->tail;
            if (tail <= position)
                return 0;
            *start = position = tail;
            head = recording->header->head;
            whole = false;
            continue;
        }
        if (record.index == 0) {
            whole = true;
            *start = position;
        }
        position += record_span(&record);
        if (whole && record.kind == RECORD_END)
            return position;
    }
}

bool ring_read_generation(const struct recording *recording, uint64_t *cursor, struct bytes *out)
{
    for (;;) {
        uint64_t end = find_generation(recording, cursor);
        uint8_t *to = end ? bytes_reserve(out, end - *cursor) : NULL;
        if (!to)
            return false;
        if (copy_out(recording, *cursor, to, end - *cursor)) {
            out->size += end - *cursor;
            *cursor = end;
            return true;
        }
    }
}

const struct record *record_next(const struct bytes *records, size_t *offset)
{
    if (*offset + sizeof(struct record) > records->size)
        return NULL;
    const struct record *record = (const struct record *)(records->data + *offset);
    *offset += record_span(record);
    return *offset <= records->size ? record : NULL;
}
