/* Any bytes are a trace: plain, compressed or in weft's container. */
#include "tests/fuzz/bytes.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    exercise_bytes(data, size);
    return 0;
}
