#include "formats/pprof.h"

#include <stdlib.h>
#include <zlib.h>

enum { GZIP_WINDOW_BITS = 16 + MAX_WBITS, MEMORY_LEVEL = 8 };

static bool write_gzipped(uint8_t *bytes, size_t size, FILE *out)
{
    z_stream gzip = {.next_in = bytes, .avail_in = size};
    if (deflateInit2(&gzip, Z_BEST_SPEED, Z_DEFLATED, GZIP_WINDOW_BITS, MEMORY_LEVEL,
                     Z_DEFAULT_STRATEGY) != Z_OK)
        return false;
    int result = Z_OK;
    while (result == Z_OK) {
        uint8_t chunk[16 << 10];
        gzip.next_out = chunk;
        gzip.avail_out = sizeof chunk;
        result = deflate(&gzip, Z_FINISH);
        fwrite(chunk, 1, sizeof chunk - gzip.avail_out, out);
    }
    deflateEnd(&gzip);
    return result == Z_STREAM_END;
}

bool pprof_write(const Pprof__Profile *profile, FILE *out)
{
    uint8_t *packed = malloc(pprof__profile__get_packed_size(profile) + 1);
    bool written = packed && write_gzipped(packed, pprof__profile__pack(profile, packed), out);
    free(packed);
    return written;
}
