/* A trace in weft's container. A blind change to a compressed frame dies at its checksum, so most
 * changes here are made to what one frame holds, and the frame is then packed again. */
#include <glib.h>
#include <zstd.h>

#include "formats/container.h"
#include "tests/fuzz/bytes.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);
size_t LLVMFuzzerCustomMutator(uint8_t *data, size_t size, size_t max_size, unsigned seed);
size_t LLVMFuzzerMutate(uint8_t *data, size_t size, size_t max_size);

enum { LENGTH_OFFSET = 4, TAG_OFFSET = 8, PAYLOAD_OFFSET = 13 };
enum { MAX_CONTENT = 1 << 16, MAX_GROWTH = 64 };

struct extent {
    size_t start, size;
};

/* Has no size if `data` does not begin with a frame. */
static struct extent pick_frame(const uint8_t *data, size_t size, GRand *random)
{
    struct extent picked = {0};
    int seen = 0;
    for (size_t at = 0, bytes; at < size; at += bytes) {
        bytes = ZSTD_findFrameCompressedSize(data + at, size - at);
        if (ZSTD_isError(bytes))
            break;
        if (g_rand_int_range(random, 0, ++seen) == 0)
            picked = (struct extent){at, bytes};
    }
    return picked;
}

/* Appends to `out` a change of `bytes`, or of what they hold if they are a zstd frame. */
static void add_changed(GByteArray *out, const uint8_t *bytes, size_t size)
{
    static uint8_t content[MAX_CONTENT + MAX_GROWTH], packed[ZSTD_COMPRESSBOUND(sizeof content)];
    size_t unpacked = ZSTD_decompress(content, MAX_CONTENT, bytes, size);
    if (ZSTD_isError(unpacked)) {
        size = MIN(size, MAX_CONTENT);
        memcpy(content, bytes, size);
        g_byte_array_append(out, content, LLVMFuzzerMutate(content, size, size + MAX_GROWTH));
        return;
    }
    unpacked = LLVMFuzzerMutate(content, unpacked, unpacked + MAX_GROWTH);
    g_byte_array_append(out, packed, ZSTD_compress(packed, sizeof packed, content, unpacked, 1));
}

static void add_changed_frame(GByteArray *out, const uint8_t *frame, size_t size)
{
    if (size < PAYLOAD_OFFSET ||
        memcmp(frame, &(uint32_t){GUINT32_TO_LE(CONTAINER_MAGIC)}, 4) != 0) {
        add_changed(out, frame, size);
        return;
    }
    size_t start = out->len;
    g_byte_array_append(out, frame, PAYLOAD_OFFSET);
    add_changed(out, frame + PAYLOAD_OFFSET, size - PAYLOAD_OFFSET);
    uint32_t length = GUINT32_TO_LE(out->len - start - TAG_OFFSET);
    memcpy(out->data + start + LENGTH_OFFSET, &length, sizeof length);
}

size_t LLVMFuzzerCustomMutator(uint8_t *data, size_t size, size_t max_size, unsigned seed)
{
    enum { BLIND, DROP, INSERT, CHOICES = 10 };
    g_autoptr(GRand) random = g_rand_new_with_seed(seed);
    struct extent frame = pick_frame(data, size, random), other = pick_frame(data, size, random);
    int choice = g_rand_int_range(random, 0, CHOICES);
    if (choice == BLIND || !frame.size)
        return LLVMFuzzerMutate(data, size, max_size);

    g_autoptr(GByteArray) out = g_byte_array_append(g_byte_array_new(), data, frame.start);
    if (choice == INSERT) {
        g_byte_array_append(out, data + other.start, other.size);
        frame.size = 0;
    } else if (choice != DROP) {
        add_changed_frame(out, data + frame.start, frame.size);
    }
    g_byte_array_append(out, data + frame.start + frame.size, size - frame.start - frame.size);
    if (out->len == 0 || out->len > max_size)
        return size;
    memcpy(data, out->data, out->len);
    return out->len;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    exercise_bytes(data, size);
    return 0;
}
