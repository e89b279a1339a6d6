/* Interned strings, frames and stacks. Equal contents have equal ids: in every generation, in every
 * pass, and in every input that shares the table. Ids are small and dense, so they can index
 * arrays. Id 0 is the empty string, and the empty stack. */
#pragma once

#include <stddef.h>
#include <stdint.h>

typedef uint32_t string_id;
typedef uint32_t frame_id;
typedef uint32_t stack_id;

struct frame {
    uint64_t pc;
    string_id function, file;
    uint64_t line;
};

/* Leaf first. */
struct stack {
    const frame_id *frames;
    size_t depth;
};

struct symbols;

struct symbols *symbols_new(void);
struct symbols *symbols_ref(struct symbols *symbols);
void symbols_unref(struct symbols *symbols);

/* What these return lasts as long as the table. Strings are valid UTF-8 and may hold anything
 * else, escapes and markup included. */
const char *symbols_string(const struct symbols *symbols, string_id id);
const struct frame *symbols_frame(const struct symbols *symbols, frame_id id);
struct stack symbols_stack(const struct symbols *symbols, stack_id id);

/* The name of the function `depth` frames above the leaf, or "" past the root. */
const char *symbols_function(const struct symbols *symbols, stack_id id, size_t depth);

/* The frame to show a person: the innermost one outside the runtime and its sync, time and I/O
 * primitives, or the root if there is none. Null for the empty stack. */
const struct frame *symbols_site(const struct symbols *symbols, stack_id id);

/* Equal for stacks whose sites are the same line of the same function. */
uint64_t symbols_site_key(const struct symbols *symbols, stack_id stack);

/* The site as "function (file.go:12)", or "(no stack)". For g_free; not yet terminal-safe. */
char *symbols_describe_site(const struct symbols *symbols, stack_id id);

/* `text` need not be UTF-8 or end in a null. */
string_id symbols_intern_string(struct symbols *symbols, const char *text, size_t length);
frame_id symbols_intern_frame(struct symbols *symbols, struct frame frame);
stack_id symbols_intern_stack(struct symbols *symbols, struct stack stack);
