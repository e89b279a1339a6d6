#include "formats/unpack.h"

#include <errno.h>
#include <glib.h>
#include <unistd.h>
#include <zlib.h>
#include <zstd.h>
#include <zstd_errors.h>

#include "formats/container.h"
#include "formats/decode.h"

enum packing { PACKING_PLAIN, PACKING_GZIP, PACKING_ZSTD };

enum { READ_BYTES = 128 << 10, MAGIC_BYTES = 4, SKIPPABLE_HEADER_BYTES = 8 };

struct unpacker {
    int fd;
    enum packing packing;
    struct unpack_state state;
    bool stopped, in_frame;
    uint64_t produced;
    uint64_t fruitful; /* how much of the file had been consumed at the last output */
    z_stream gzip;
    ZSTD_DCtx *zstd;
    GQueue frames;
    size_t queued_bytes;
    size_t peek_at, peek_size, at, size;
    uint8_t peek[UNPACK_PEEK_BYTES];
    uint8_t in[READ_BYTES];
};

static size_t stop(struct unpacker *u, enum unpack_status status, const char *detail)
{
    if (!u->stopped) {
        u->state.status = status;
        u->state.detail = detail;
        u->state.unused_bytes = status == UNPACK_OK ? 0 : u->state.file_bytes - u->fruitful;
    }
    u->stopped = true;
    return 0;
}

static size_t stop_for_errno(struct unpacker *u, int error_number)
{
    u->state.error_number = error_number;
    return stop(u, UNPACK_FAILED, NULL);
}

static size_t stop_for_zstd(struct unpacker *u, size_t result)
{
    ZSTD_ErrorCode code = ZSTD_getErrorCode(result);
    if (code == ZSTD_error_memory_allocation)
        return stop_for_errno(u, ENOMEM);
    bool wide = code == ZSTD_error_frameParameter_windowTooLarge && u->produced == 0;
    return stop(u, wide ? UNPACK_WIDE : UNPACK_DAMAGED, ZSTD_getErrorName(result));
}

static size_t read_file(struct unpacker *u, void *buffer, size_t size)
{
    ssize_t count = TEMP_FAILURE_RETRY(read(u->fd, buffer, size));
    if (count < 0)
        return stop_for_errno(u, errno);
    u->state.file_bytes += count;
    return count;
}

/* Tries to have `wanted` bytes at hand. */
static bool fill(struct unpacker *u, size_t wanted)
{
    while (u->size - u->at < wanted) {
        memmove(u->in, u->in + u->at, u->size - u->at);
        u->size -= u->at;
        u->at = 0;
        size_t count = read_file(u, u->in + u->size, READ_BYTES - u->size);
        if (count == 0)
            return false;
        u->size += count;
    }
    return true;
}

static uint32_t word_at(const uint8_t *bytes)
{
    uint32_t word;
    memcpy(&word, bytes, sizeof word);
    return le32toh(word);
}

static enum packing packing_of(const uint8_t *bytes, size_t size)
{
    uint32_t magic = size >= MAGIC_BYTES ? word_at(bytes) : 0;
    if (magic == ZSTD_MAGICNUMBER ||
        (magic & ZSTD_MAGIC_SKIPPABLE_MASK) == ZSTD_MAGIC_SKIPPABLE_START)
        return PACKING_ZSTD;
    return (magic & 0xffff) == 0x8b1f ? PACKING_GZIP : PACKING_PLAIN;
}

bool unpack_is_packed(const uint8_t *bytes, size_t size)
{
    return packing_of(bytes, size) != PACKING_PLAIN;
}

/* Notes that `size` more bytes have come out, and stops if that is too many. */
static bool account(struct unpacker *u, size_t size)
{
    u->produced += size;
    u->fruitful = u->state.file_bytes - (u->size - u->at);
    if (u->produced > UNPACK_FREE_BYTES + u->fruitful * UNPACK_MAX_RATIO)
        stop(u, UNPACK_BOMB, NULL);
    return u->state.status != UNPACK_BOMB;
}

static void queue_frame(struct unpacker *u, int kind, const uint8_t *payload, size_t size)
{
    unsigned long long unpacked =
        kind == CONTAINER_EVENTS ? ZSTD_getFrameContentSize(payload, size) : size;
    if (unpacked == ZSTD_CONTENTSIZE_UNKNOWN || unpacked == ZSTD_CONTENTSIZE_ERROR) {
        stop(u, UNPACK_DAMAGED, "a frame of weft's events is malformed");
        return;
    }
    if (unpacked > UNPACK_MAX_FRAME_BYTES || u->queued_bytes > UNPACK_MAX_FRAME_BYTES ||
        !account(u, unpacked)) {
        stop(u, UNPACK_BOMB, NULL);
        return;
    }
    struct unpack_frame *frame = g_malloc0(sizeof *frame + unpacked + DECODE_PADDING);
    frame->kind = kind;
    frame->size = unpacked;
    if (kind != CONTAINER_EVENTS) {
        memcpy(frame->payload, payload, size);
    } else if (ZSTD_decompressDCtx(u->zstd, frame->payload, unpacked, payload, size) != unpacked) {
        stop(u, UNPACK_DAMAGED, "a frame of weft's events is corrupt");
        g_free(frame);
        return;
    }
    u->queued_bytes += frame->size + DECODE_PADDING;
    g_queue_push_tail(&u->frames, frame);
}

/* The buffer grows with what arrives, never with what the header promises. */
static void read_container_frame(struct unpacker *u)
{
    size_t size = word_at(u->in + u->at + MAGIC_BYTES), tag = strlen(CONTAINER_TAG);
    u->at += SKIPPABLE_HEADER_BYTES;
    if (size > UNPACK_MAX_FRAME_BYTES) {
        stop(u, UNPACK_DAMAGED, "a frame is too long");
        return;
    }
    g_autoptr(GByteArray) bytes = g_byte_array_new();
    while (bytes->len < size && fill(u, 1)) {
        size_t count = MIN(size - bytes->len, u->size - u->at);
        g_byte_array_append(bytes, u->in + u->at, count);
        u->at += count;
    }
    if (bytes->len < size)
        stop(u, UNPACK_CUT, NULL);
    else if (size > tag && memcmp(bytes->data, CONTAINER_TAG, tag) == 0)
        queue_frame(u, bytes->data[tag], bytes->data + tag + 1, size - tag - 1);
}

/* Each step returns how many bytes it stored, and may return 0 without having stopped. */
static size_t step_zstd(struct unpacker *u, void *buffer, size_t size)
{
    if (!u->in_frame && fill(u, SKIPPABLE_HEADER_BYTES) &&
        word_at(u->in + u->at) == CONTAINER_MAGIC) {
        read_container_frame(u);
        return 0;
    }
    bool more = fill(u, 1);
    if (!more && !u->in_frame)
        return stop(u, UNPACK_OK, NULL);
    ZSTD_inBuffer in = {u->in, u->size, u->at};
    ZSTD_outBuffer out = {buffer, size, 0};
    size_t result = ZSTD_decompressStream(u->zstd, &out, &in);
    if (ZSTD_isError(result))
        return stop_for_zstd(u, result);
    u->at = in.pos;
    u->in_frame = result != 0;
    return more || out.pos || !u->in_frame ? out.pos : stop(u, UNPACK_CUT, NULL);
}

static size_t step_gzip(struct unpacker *u, void *buffer, size_t size)
{
    bool more = fill(u, 1);
    if (!more && !u->in_frame)
        return stop(u, UNPACK_OK, NULL);
    u->gzip.next_in = u->in + u->at;
    u->gzip.avail_in = u->size - u->at;
    u->gzip.next_out = buffer;
    u->gzip.avail_out = MIN(size, UINT_MAX);
    int result = inflate(&u->gzip, Z_NO_FLUSH);
    u->at = u->gzip.next_in - u->in;
    u->in_frame = result != Z_STREAM_END;
    if (result == Z_STREAM_END)
        inflateReset(&u->gzip);
    else if (result == Z_BUF_ERROR)
        stop(u, UNPACK_CUT, NULL);
    else if (result == Z_MEM_ERROR)
        stop_for_errno(u, ENOMEM);
    else if (result != Z_OK)
        stop(u, UNPACK_DAMAGED, u->gzip.msg ? u->gzip.msg : zError(result));
    return u->gzip.next_out - (uint8_t *)buffer;
}

static size_t step_plain(struct unpacker *u, void *buffer, size_t size)
{
    size_t count = MIN(size, u->size - u->at);
    memcpy(buffer, u->in + u->at, count);
    u->at += count;
    if (count == 0)
        count = read_file(u, buffer, size);
    return count ? count : stop(u, UNPACK_OK, NULL);
}

static size_t produce(struct unpacker *u, void *buffer, size_t size)
{
    size_t count = 0;
    while (count == 0 && !u->stopped)
        count = u->packing == PACKING_ZSTD   ? step_zstd(u, buffer, size)
                : u->packing == PACKING_GZIP ? step_gzip(u, buffer, size)
                                             : step_plain(u, buffer, size);
    return count && account(u, count) ? count : 0;
}

struct unpacker *unpack_new(int fd)
{
    struct unpacker *u = g_new0(struct unpacker, 1);
    u->fd = fd;
    fill(u, MAGIC_BYTES);
    u->packing = packing_of(u->in, u->size);
    if ((u->packing == PACKING_ZSTD && !(u->zstd = ZSTD_createDCtx())) ||
        (u->packing == PACKING_GZIP && inflateInit2(&u->gzip, 16 + MAX_WBITS) != Z_OK))
        stop_for_errno(u, ENOMEM);
    return u;
}

void unpack_free(struct unpacker *u)
{
    if (!u)
        return;
    if (u->packing == PACKING_GZIP)
        inflateEnd(&u->gzip);
    ZSTD_freeDCtx(u->zstd);
    g_queue_clear_full(&u->frames, g_free);
    g_free(u);
}

const uint8_t *unpack_peek(struct unpacker *u, size_t *size)
{
    while (u->peek_size < sizeof u->peek && !u->stopped)
        u->peek_size += produce(u, u->peek + u->peek_size, sizeof u->peek - u->peek_size);
    *size = u->peek_size;
    return u->peek;
}

size_t unpack_read(struct unpacker *u, void *buffer, size_t size)
{
    size_t count = MIN(size, u->peek_size - u->peek_at);
    memcpy(buffer, u->peek + u->peek_at, count);
    u->peek_at += count;
    return count || size == 0 ? count : produce(u, buffer, size);
}

struct unpack_frame *unpack_take_frame(struct unpacker *u)
{
    struct unpack_frame *frame = g_queue_pop_head(&u->frames);
    if (frame)
        u->queued_bytes -= frame->size + DECODE_PADDING;
    return frame;
}

const struct unpack_state *unpack_state(const struct unpacker *u)
{
    return &u->state;
}
