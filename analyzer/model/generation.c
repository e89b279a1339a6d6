#include "analyzer/model/generation.h"

#include "analyzer/base/compare.h"
#include "formats/container.h"
#include "formats/decode.h"

enum {
    READ_BYTES = 256 << 10,
    FIRST_VERSION_WITH_END_MARK = 26,
    USUAL_TICK_NS = 64, /* of Go on every system but Windows */
    MAX_GENERATIONS_LOST = 1000,
};

static void read_header_frame(struct loader *loader, const struct unpack_frame *frame)
{
    const uint8_t *at = frame->payload, *end = at + frame->size;
    uint64_t version = decode_number(&at);
    loader->is_weft = true;
    if (version > CONTAINER_VERSION)
        loader->faults->future_version = version;
    for (bool is_key = true, wanted = false; at < end; is_key = !is_key) {
        uint64_t length = decode_number(&at);
        if (at > end || length > (size_t)(end - at))
            return;
        g_autofree char *text = g_utf8_make_valid((const char *)at, (gssize)length);
        at += length;
        if (wanted && !loader->program)
            loader->program = g_strdup(text);
        wanted = is_key && strcmp(text, "program") == 0;
    }
}

static void collect_frames(struct loader *loader)
{
    for (struct unpack_frame *frame; (frame = unpack_take_frame(loader->unpacker));) {
        if (frame->kind == CONTAINER_HEADER)
            read_header_frame(loader, frame);
        if (frame->kind != CONTAINER_EVENTS && frame->kind != CONTAINER_INFO) {
            g_free(frame);
            continue;
        }
        g_queue_push_tail(&loader->frames, frame);
        loader->frame_bytes += frame->size + DECODE_PADDING;
    }
}

static bool reserve(struct loader *loader, struct generation *generation, size_t more)
{
    size_t needed = generation->size + more + DECODE_PADDING;
    if (needed + loader->frame_bytes > MAX_GENERATION_BYTES) {
        loader->faults->past_limit = "a generation of more than 1 GiB";
    } else if (needed > generation->capacity) {
        generation->capacity = needed + needed / 4;
        generation->bytes = g_realloc(generation->bytes, generation->capacity);
    }
    return !loader->faults->past_limit;
}

/* Reads until the generation's buffer holds `size` bytes. False if the input ends first. */
static bool read_up_to(struct loader *loader, struct generation *generation, size_t size)
{
    while (generation->size < size && reserve(loader, generation, READ_BYTES)) {
        size_t count =
            unpack_read(loader->unpacker, generation->bytes + generation->size, READ_BYTES);
        generation->size += count;
        memset(generation->bytes + generation->size, 0, DECODE_PADDING);
        collect_frames(loader);
        if (count == 0)
            break;
    }
    return generation->size >= size;
}

static void read_clock(struct generation *generation, const uint8_t *at, const uint8_t *end,
                       uint64_t ticks)
{
    while (at < end) {
        uint8_t code = *at++;
        if (code == WIRE_FREQUENCY) {
            uint64_t hertz = decode_number(&at);
            if (at <= end && hertz)
                generation->tick_ns = 1.0 / ((double)hertz / 1e9);
        } else if (code == WIRE_CLOCK_SNAPSHOT) {
            generation->clock_ticks = ticks + decode_number(&at);
            decode_number(&at); /* the monotonic clock */
            uint64_t seconds = decode_number(&at);
            uint64_t ns = seconds * 1000000000 + decode_number(&at);
            generation->wall_clock_ns = at <= end && ns < UINT64_C(1) << 62 ? ns : 0;
        } else if (code != WIRE_SYNC) {
            return;
        }
    }
}

static void read_samples(struct generation *generation, const uint8_t *at, const uint8_t *end)
{
    while (at < end && *at++ == WIRE_CPU_SAMPLE) {
        struct cpu_sample sample;
        sample.ticks = decode_number(&at);
        sample.thread = decode_number(&at);
        sample.p = decode_number(&at);
        sample.g = decode_number(&at);
        sample.stack = decode_number(&at);
        if (at <= end)
            g_array_append_val(generation->samples, sample);
    }
}

static void add_batch(struct loader *loader, struct generation *generation,
                      const struct batch_header *header, size_t offset, bool extra)
{
    struct batch batch = {header->thread, header->ticks, offset, header->size, extra};
    if (generation->batches->len < MAX_BATCHES)
        g_array_append_val(generation->batches, batch);
    else
        loader->faults->past_limit = "more than 1,048,576 batches in a generation";
}

static void sort_batch(struct loader *loader, struct generation *generation,
                       const struct batch_header *header, const uint8_t *data)
{
    if (header->ticks && (!generation->first_ticks || header->ticks < generation->first_ticks))
        generation->first_ticks = header->ticks;
    if (header->experimental || header->size == 0)
        return;
    switch (data[0]) {
    case WIRE_STRINGS:
        g_byte_array_append(generation->strings, data + 1, header->size - 1);
        break;
    case WIRE_STACKS:
        g_byte_array_append(generation->stacks, data + 1, header->size - 1);
        generation->has_tables = true;
        break;
    case WIRE_CPU_SAMPLES:
        read_samples(generation, data + 1, data + header->size);
        break;
    case WIRE_FREQUENCY:
    case WIRE_SYNC:
        read_clock(generation, data, data + header->size, header->ticks);
        break;
    default:
        add_batch(loader, generation, header, data - generation->bytes, false);
    }
}

/* Reads batches until the generation ends, and returns how many bytes belong to it. */
static size_t read_batches(struct loader *loader, struct generation *generation)
{
    struct faults *faults = loader->faults;
    bool has_end_mark = loader->version >= FIRST_VERSION_WITH_END_MARK;
    size_t used = 0;
    while (!faults->past_limit) {
        bool near_end = !read_up_to(loader, generation, used + DECODE_PADDING);
        if (used == generation->size) {
            generation->whole = !has_end_mark && generation->tick_ns > 0;
            return used;
        }
        if (generation->bytes[used] == WIRE_END_OF_GENERATION && generation->number) {
            generation->whole = true;
            return used + 1;
        }
        struct batch_header header;
        const uint8_t *data = decode_batch_header(generation->bytes + used, &header);
        if (data && header.generation == generation->number + 1 && generation->number) {
            generation->whole = !has_end_mark;
            faults->damaged |= has_end_mark;
            return used;
        }
        size_t offset = data ? (size_t)(data - generation->bytes) : 0;
        bool is_header = generation->bytes[used] == WIRE_BATCH || header.experimental;
        if (near_end && is_header && (!data || offset > generation->size)) {
            faults->cut = true;
            faults->dropped_bytes += generation->size - used;
            return generation->size;
        }
        if (!data || (generation->number && header.generation != generation->number)) {
            faults->damaged = loader->lost_place = true;
            return used;
        }
        generation->number = header.generation;
        bool is_whole = read_up_to(loader, generation, offset + header.size);
        header.size = MIN(header.size, generation->size - offset);
        sort_batch(loader, generation, &header, generation->bytes + offset);
        used = offset + header.size;
        if (!is_whole)
            break;
    }
    return used;
}

static bool could_follow(const struct loader *loader, const struct batch_header *header)
{
    double later_ns = (double)(header->ticks - loader->last_ticks) * loader->last_tick_ns;
    return header->generation > loader->last_number &&
           header->generation - loader->last_number <= MAX_GENERATIONS_LOST &&
           later_ns <= MAX_GENERATIONS_LOST * 1e10;
}

/* Two batch headers in a row, of one generation not far after the last in number and in time.
 * Events are full of small numbers, so without the time they would often pass for that. */
static bool starts_later_generation(struct loader *loader, struct generation *generation, size_t at)
{
    struct batch_header first, second;
    read_up_to(loader, generation, at + WIRE_MAX_BATCH_BYTES + 2 * DECODE_PADDING);
    const uint8_t *data = decode_batch_header(generation->bytes + at, &first);
    return data && could_follow(loader, &first) &&
           data - generation->bytes + first.size < generation->size &&
           decode_batch_header(data + first.size, &second) && could_follow(loader, &second) &&
           second.generation == first.generation;
}

static void discard(struct loader *loader, struct generation *generation, size_t count)
{
    loader->faults->dropped_bytes += count;
    generation->size -= count;
    memmove(generation->bytes, generation->bytes + count, generation->size + DECODE_PADDING);
}

/* After damage: drops bytes up to the next generation, or to the end. */
static void find_place(struct loader *loader, struct generation *generation)
{
    size_t at = 0;
    while (read_up_to(loader, generation, at + 1)) {
        const uint8_t *found = memchr(generation->bytes + at, WIRE_BATCH, generation->size - at);
        at = found ? (size_t)(found - generation->bytes) : generation->size;
        if (found && starts_later_generation(loader, generation, at))
            break;
        at += found != NULL;
        if (at >= READ_BYTES) {
            discard(loader, generation, at);
            at = 0;
        }
    }
    discard(loader, generation, at);
    loader->lost_place = false;
}

static void add_extras(struct loader *loader, struct generation *generation,
                       const struct unpack_frame *frame)
{
    struct batch_header header;
    for (const uint8_t *at = frame->payload, *end = at + frame->size; at < end; at += header.size) {
        at = decode_batch_header(at, &header);
        if (!at || at > end || header.size > (size_t)(end - at)) {
            loader->faults->damaged = true;
            return;
        }
        add_batch(loader, generation, &header, generation->extras->len, true);
        g_byte_array_append(generation->extras, at, header.size);
    }
}

/* Both kinds of frame name their generation first: EVENTS after the code of its first batch. */
static void claim_frames(struct loader *loader, struct generation *generation)
{
    for (struct unpack_frame *frame; (frame = g_queue_peek_head(&loader->frames));) {
        const uint8_t *at = frame->payload + (frame->kind == CONTAINER_EVENTS);
        uint64_t number = decode_number(&at);
        if (number > generation->number)
            return;
        if (number == generation->number && frame->kind == CONTAINER_EVENTS) {
            add_extras(loader, generation, frame);
        } else if (number == generation->number) {
            generation->lost_events += decode_number(&at);
            generation->flags |= decode_number(&at);
        }
        loader->frame_bytes -= frame->size + DECODE_PADDING;
        g_free(g_queue_pop_head(&loader->frames));
    }
}

static int compare_samples(const void *a, const void *b)
{
    const struct cpu_sample *x = a, *y = b;
    return COMPARE(x->ticks, y->ticks);
}

static void finish_generation(struct loader *loader, struct generation *generation)
{
    static const uint8_t padding[DECODE_PADDING];
    claim_frames(loader, generation);
    g_byte_array_append(generation->extras, padding, sizeof padding);
    g_byte_array_append(generation->strings, padding, sizeof padding);
    g_byte_array_append(generation->stacks, padding, sizeof padding);
    g_array_sort(generation->samples, compare_samples);
    if (generation->tick_ns == 0) {
        loader->faults->damaged |= generation->whole;
        loader->faults->guessed_clock |= loader->last_tick_ns == 0;
        generation->tick_ns = loader->last_tick_ns > 0 ? loader->last_tick_ns : USUAL_TICK_NS;
    }
    loader->faults->cut |= !generation->whole && loader->carry->len == 0;
    loader->last_tick_ns = generation->tick_ns;
    loader->last_number = generation->number;
    loader->last_ticks = generation->first_ticks;
}

static void drop_lists(struct generation *generation)
{
    g_clear_pointer(&generation->extras, g_byte_array_unref);
    g_clear_pointer(&generation->batches, g_array_unref);
    g_clear_pointer(&generation->samples, g_array_unref);
    g_clear_pointer(&generation->strings, g_byte_array_unref);
    g_clear_pointer(&generation->stacks, g_byte_array_unref);
}

static bool begin_generation(struct loader *loader, struct generation *generation)
{
    uint8_t *bytes = generation->bytes;
    size_t capacity = generation->capacity;
    drop_lists(generation);
    *generation = (struct generation){
        .extras = g_byte_array_new(),
        .batches = g_array_new(false, false, sizeof(struct batch)),
        .samples = g_array_new(false, false, sizeof(struct cpu_sample)),
        .strings = g_byte_array_new(),
        .stacks = g_byte_array_new(),
    };
    /* Set apart: in the literal, clang-tidy takes the buffer for one that was freed. */
    generation->bytes = bytes;
    generation->capacity = capacity;
    if (!reserve(loader, generation, loader->carry->len))
        return false;
    generation->size = loader->carry->len;
    if (generation->size)
        memcpy(generation->bytes, loader->carry->data, generation->size);
    memset(generation->bytes + generation->size, 0, DECODE_PADDING);
    g_byte_array_set_size(loader->carry, 0);
    return true;
}

bool loader_next(struct loader *loader, struct generation *generation)
{
    do {
        if (loader->faults->future_version || !begin_generation(loader, generation))
            return false;
        if (loader->lost_place)
            find_place(loader, generation);
        size_t used = generation->own_size = read_batches(loader, generation);
        g_byte_array_append(loader->carry, generation->bytes + used, generation->size - used);
    } while (!generation->number && loader->lost_place);
    if (generation->number)
        finish_generation(loader, generation);
    return generation->number && !loader->faults->past_limit;
}

void loader_start(struct loader *loader, struct unpacker *unpacker, int version,
                  struct faults *faults)
{
    *loader = (struct loader){
        .unpacker = unpacker, .version = version, .faults = faults, .carry = g_byte_array_new()};
    size_t size;
    uint8_t header[WIRE_HEADER_BYTES];
    unpack_peek(unpacker, &size);
    unpack_read(unpacker, header, sizeof header);
    collect_frames(loader);
}

void loader_clear(struct loader *loader)
{
    g_byte_array_unref(loader->carry);
    g_queue_clear_full(&loader->frames, g_free);
    g_free(loader->program);
}

void generation_clear(struct generation *generation)
{
    g_free(generation->bytes);
    drop_lists(generation);
}
