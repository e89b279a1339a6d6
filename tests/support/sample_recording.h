/* A small recording, made without the runtime, as a program would leave it if it were killed. */
#pragma once

#include "tracer/finisher.h"
#include "tracer/store.h"
#include "tracer/symbols.h"
#include "tracer/table.h"
#include "tracer/writer.h"

enum { SAMPLE_DROPPED = 3 };

/* Goroutine 1 runs on P 0, makes goroutine `child` and logs `message`. `child` - 1 is runnable. */
static inline void sample_generation(struct writer *writer, struct recording *recording,
                                     uint64_t number, uint64_t child, const char *message)
{
    struct opening opening = {1000 * number, 16000 * number, 16000 * number, 2};
    writer_join(writer, recording, recording_prepare(recording, number, opening), 77);
    uint64_t words[] = {STACK_HAS_START, 0x10000, 0x20000};
    uint32_t stack = table_stack(recording, writer->generation, words, 3);
    WRITE(writer, PROC_STATUS, 0, WIRE_P_RUNNING);
    WRITE(writer, GO_STATUS, 1, 77, WIRE_G_RUNNING);
    for (uint64_t g = 2; g < child; g++)
        WRITE(writer, GO_STATUS, g, NO_THREAD, WIRE_G_RUNNABLE);
    writer->time += 10;
    WRITE(writer, GO_CREATE, child, stack, stack);
    WRITE(writer, GC_LIMITER, 0);
    uint32_t category = table_string(recording, writer->generation, "sample");
    WRITE(writer, LOG, 0, category, writer_unique_string(writer, message), stack);
}

/* Generation 1 is whole, 2 broke after its log, and 5 is still open. */
static inline bool sample_recording(struct recording *recording)
{
    struct store store;
    struct writer writer;
    if (recording_create(recording, RING_MIN_BYTES, -1) != 0 || !store_open(&store, recording))
        return false;
    recording->header->pid = 1;
    sample_generation(&writer, recording, 1, 2, "first");
    store_end_generation(&store, writer.generation, false);

    sample_generation(&writer, recording, 2, 3, "second");
    writer_break(&writer);
    for (int i = 0; i < SAMPLE_DROPPED; i++)
        WRITE(&writer, GO_CREATE, 4 + i, 0, 0);
    store_end_generation(&store, writer.generation, false);

    sample_generation(&writer, recording, 5, 4 + SAMPLE_DROPPED, "third");
    store_close(&store);
    return true;
}
