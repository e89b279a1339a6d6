/* The bytes of a file that may be plain, gzip or zstd, and the frames of weft's container that lie
 * among its zstd frames. It only ever reads forward, so a pipe will do. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* Past the first UNPACK_FREE_BYTES, data may expand this many times. Traces expand 2 to 30 times.
 */
enum { UNPACK_MAX_RATIO = 500, UNPACK_FREE_BYTES = 16 << 20, UNPACK_MAX_FRAME_BYTES = 64 << 20 };

enum unpack_status {
    UNPACK_OK,      /* so far, or to the very end */
    UNPACK_CUT,     /* the file ends inside compressed data */
    UNPACK_DAMAGED, /* `detail` has the library's words */
    UNPACK_BOMB,    /* past one of the limits above */
    UNPACK_WIDE,    /* its first frame asks for a window past zstd's usual limit */
    UNPACK_FAILED,  /* `error_number` says why */
};

struct unpack_state {
    enum unpack_status status;
    const char *detail;
    int error_number;
    uint64_t file_bytes;   /* read so far */
    uint64_t unused_bytes; /* of those, how many gave nothing, once it has stopped */
};

/* A frame of the container. The payload of CONTAINER_EVENTS is already decompressed. */
struct unpack_frame {
    int kind;
    size_t size;
    uint8_t payload[]; /* followed by DECODE_PADDING zeros */
};

struct unpacker;

/* Whether data that begins so is gzip or zstd. */
bool unpack_is_packed(const uint8_t *bytes, size_t size);

/* Does not take over `fd`. */
struct unpacker *unpack_new(int fd);
void unpack_free(struct unpacker *unpacker);

/* Returns how many bytes it stored, which is 0 only once it has stopped. */
size_t unpack_read(struct unpacker *unpacker, void *buffer, size_t size);

/* The first bytes, up to UNPACK_PEEK_BYTES, which unpack_read will still give. Call it first. */
enum { UNPACK_PEEK_BYTES = 4096 };
const uint8_t *unpack_peek(struct unpacker *unpacker, size_t *size);

/* The oldest frame that has been passed and not yet taken, for g_free; or null. */
struct unpack_frame *unpack_take_frame(struct unpacker *unpacker);

const struct unpack_state *unpack_state(const struct unpacker *unpacker);
