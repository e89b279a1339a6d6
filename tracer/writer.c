#include "tracer/writer.h"

#include "tracer/table.h"

#include <string.h>

static void seal(struct lane *lane)
{
    if (lane->buffer)
        lane->buffer->sealed = true;
    *lane = (struct lane){0};
}

void writer_seal(struct writer *writer)
{
    for (int kind = 0; kind < LANE_COUNT; kind++)
        seal(&writer->lanes[kind]);
}

void writer_break(struct writer *writer)
{
    if (writer->dropping)
        return;
    writer->dropping = true;
    writer->generation->broken = true;
    writer_seal(writer);
    if (writer->recording->alert)
        writer->recording->alert();
}

bool writer_refill(struct writer *writer, enum lane_kind kind)
{
    struct recording *recording = writer->recording;
    struct lane *lane = &writer->lanes[kind];
    seal(lane);
    if (!writer->dropping)
        lane->buffer =
            buffer_take(recording, writer->generation->number, kind, writer->thread, writer->time);
    if (!lane->buffer) {
        writer_break(writer);
        writer->generation->dropped += kind != LANE_STRINGS;
        return false;
    }
    lane->at = buffer_data(recording, lane->buffer);
    lane->limit = lane->at + recording->geometry.buffer_bytes;
    lane->time = writer->time;
    return true;
}

uint32_t writer_unique_string(struct writer *writer, const char *text)
{
    size_t length = string_length(text);
    if (!length || !writer_reserve(writer, LANE_STRINGS, MAX_EVENT_BYTES + length))
        return 0;
    struct lane *lane = &writer->lanes[LANE_STRINGS];
    uint32_t id = ++writer->generation->strings;
    lane_commit(lane, put_string(lane->at, id, text, length), 0);
    return id;
}

void writer_sample(struct writer *writer, uint64_t thread, uint64_t p, uint64_t g, uint32_t stack)
{
    if (!writer_reserve(writer, LANE_SAMPLES, MAX_EVENT_BYTES))
        return;
    struct lane *lane = &writer->lanes[LANE_SAMPLES];
    uint64_t args[] = {thread, p, g, stack};
    lane_commit(lane, put_event(lane->at, WIRE_CPU_SAMPLE, writer->time, args, 4), 1);
}
