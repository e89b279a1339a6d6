#include "tracer/spell.h"

#include "tracer/batch.h"
#include "tracer/table.h"

struct spelling {
    struct symbols *symbols;
    struct batcher strings, stacks;
    uint64_t last_string;
};

static void add_string(struct spelling *spelling, uint64_t id, const char *text, size_t length)
{
    uint8_t item[MAX_EVENT_BYTES + WIRE_MAX_STRING_BYTES];
    length = length < WIRE_MAX_STRING_BYTES ? length : WIRE_MAX_STRING_BYTES;
    batcher_add(&spelling->strings, item, put_string(item, id, text, length));
}

/* The id of the frame's function; that of its file is the next. */
static uint64_t name_frame(struct spelling *spelling, struct symbol *frame)
{
    if (frame->mark != spelling->strings.generation) {
        frame->mark = spelling->strings.generation;
        frame->value = spelling->last_string + 1;
        add_string(spelling, frame->value, frame->function, string_length(frame->function));
        add_string(spelling, frame->value + 1, frame->file, string_length(frame->file));
        spelling->last_string += 2;
    }
    return frame->value;
}

static void add_stack(struct spelling *spelling, const struct entry *entry)
{
    struct symbol *frames[WIRE_MAX_FRAMES];
    size_t count = symbols_expand(spelling->symbols, entry->words[0], entry->words + 1,
                                  entry->word_count - 1, frames, WIRE_MAX_FRAMES);
    uint8_t item[MAX_EVENT_BYTES + WIRE_MAX_FRAMES * 4 * MAX_NUMBER_BYTES];
    uint8_t *at = put_event(item, WIRE_STACK, entry->id, &(uint64_t){count}, 1);
    for (size_t i = 0; i < count; i++) {
        uint64_t name = name_frame(spelling, frames[i]);
        at = put_number(put_number(at, frames[i]->pc), name);
        at = put_number(put_number(at, name + 1), frames[i]->line);
    }
    batcher_add(&spelling->stacks, item, at);
}

static void add_module(struct symbols *symbols, const struct entry *entry)
{
    struct module module = {0};
    size_t bytes = entry->word_count * sizeof *entry->words;
    memcpy(&module, entry->words, bytes < sizeof module ? bytes : sizeof module - 1);
    symbols_add_module(symbols, &module);
}

void spell_table(struct symbols *symbols, const struct bytes *entries, uint64_t generation,
                 const struct closing *closing, struct bytes *out)
{
    uint64_t time = closing->opening.time;
    struct spelling spelling = {
        .symbols = symbols,
        .strings = {out, generation, NO_THREAD, time, WIRE_STRINGS, {0}},
        .stacks = {out, generation, NO_THREAD, time, WIRE_STACKS, {0}},
        .last_string = closing->strings,
    };
    const struct entry *entry;
    for (size_t offset = 0; (entry = table_next(entries->data, entries->size, &offset));)
        if (entry->kind == ENTRY_MODULE)
            add_module(symbols, entry);
    for (size_t offset = 0; (entry = table_next(entries->data, entries->size, &offset));) {
        const char *text = (const char *)entry->words;
        if (entry->kind == ENTRY_STACK)
            add_stack(&spelling, entry);
        else if (entry->kind == ENTRY_STRING)
            add_string(&spelling, entry->id, text,
                       strnlen(text, entry->word_count * sizeof *entry->words));
    }
    batcher_finish(&spelling.strings);
    batcher_finish(&spelling.stacks);
}
