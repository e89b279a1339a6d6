#include "tracer/bytes.h"

#include "tracer/batch.h"

#include <stdlib.h>
#include <zstd.h>
#include <zstd_errors.h>

/* More than any frame that the store writes. */
enum { MAX_UNPACKED = 16 << 20 };

uint8_t *bytes_reserve(struct bytes *bytes, size_t more)
{
    if (!bytes->data || more > bytes->capacity - bytes->size) {
        size_t capacity = bytes->size + bytes->size / 2 + more + 256;
        uint8_t *data = realloc(bytes->data, capacity);
        if (!data) {
            bytes->failed = true;
            return NULL;
        }
        bytes->data = data;
        bytes->capacity = capacity;
    }
    return bytes->data + bytes->size;
}

void bytes_add(struct bytes *bytes, const void *data, size_t size)
{
    uint8_t *to = size ? bytes_reserve(bytes, size) : NULL;
    if (to) {
        memcpy(to, data, size);
        bytes->size += size;
    }
}

void bytes_add_number(struct bytes *bytes, uint64_t value)
{
    uint8_t number[MAX_NUMBER_BYTES];
    bytes_add(bytes, number, put_number(number, value) - number);
}

bool bytes_add_unpacked(struct bytes *bytes, const void *frame, size_t frame_bytes)
{
    unsigned long long size = ZSTD_getFrameContentSize(frame, frame_bytes);
    uint8_t *to = size <= MAX_UNPACKED ? bytes_reserve(bytes, size) : NULL;
    if (!to)
        return false;
    size_t unpacked = ZSTD_decompress(to, size, frame, frame_bytes);
    bytes->failed |= ZSTD_getErrorCode(unpacked) == ZSTD_error_memory_allocation;
    if (unpacked != size)
        return false;
    bytes->size += size;
    return true;
}

void bytes_free(struct bytes *bytes)
{
    free(bytes->data);
    *bytes = (struct bytes){0};
}

static void end_batch(struct batcher *batcher)
{
    if (batcher->body.size) {
        uint8_t head[MAX_BATCH_HEAD_BYTES];
        uint8_t *end = put_batch_head(head, batcher->generation, batcher->thread, batcher->time,
                                      batcher->section, batcher->body.size);
        bytes_add(batcher->out, head, end - head);
        bytes_add(batcher->out, batcher->body.data, batcher->body.size);
    }
    batcher->out->failed |= batcher->body.failed;
    batcher->body.size = 0;
}

void batcher_add(struct batcher *batcher, const uint8_t *start, const uint8_t *end)
{
    if (batcher->body.size + (end - start) >= WIRE_MAX_BATCH_BYTES)
        end_batch(batcher);
    bytes_add(&batcher->body, start, end - start);
}

void batcher_finish(struct batcher *batcher)
{
    end_batch(batcher);
    bytes_free(&batcher->body);
}
