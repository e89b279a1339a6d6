/* A growing array of bytes, for the parts of the tracer that may call malloc. Zero is empty. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

struct bytes {
    uint8_t *data;
    size_t size, capacity;
    bool failed; /* memory ran out at some point; check once, when done */
};

/* Makes room for `more` and returns where it begins, leaving `size` to the caller; or null. */
uint8_t *bytes_reserve(struct bytes *bytes, size_t more);

void bytes_add(struct bytes *bytes, const void *data, size_t size);
void bytes_add_number(struct bytes *bytes, uint64_t value);
void bytes_free(struct bytes *bytes);

/* Adds what the zstd frame holds. Returns false if it is damaged, or memory ran out. */
bool bytes_add_unpacked(struct bytes *bytes, const void *frame, size_t frame_bytes);

/* Collects items into batches of a size that Go's parser takes. Set the first five fields. */
struct batcher {
    struct bytes *out;
    uint64_t generation, thread, time;
    uint8_t section; /* see put_batch_head */
    struct bytes body;
};

void batcher_add(struct batcher *batcher, const uint8_t *start, const uint8_t *end);

/* Ends the last batch and frees the body. */
void batcher_finish(struct batcher *batcher);
