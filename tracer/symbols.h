/* From program counters to functions, files and lines, through libdw. Calls malloc and reads files,
 * so never use it inside the runtime; one thread at a time may use a struct symbols. */
#pragma once

#include "tracer/module.h"

#include <stddef.h>

/* What the runtime knows of a stack that it took. */
enum stack_flags {
    /* Taken inside the runtime: its leaf is to be the call by which the program entered. */
    STACK_IN_RUNTIME = 1,
    /* Of a goroutine, with its start function plus one added as a last program counter. Its root is
     * to be that function, even if a tail call has taken it off the stack. */
    STACK_HAS_START = 2,
    /* Of one of the runtime's goroutines, whose names begin with "runtime." as Go's do. */
    STACK_SYSTEM = 4,
};

/* Lasts until symbols_close, or until a module is added in the place of another. */
struct symbol {
    /* The program counter. Go's tools know a frame by it, so an inlined one adds high bits. */
    uint64_t pc;
    char *function; /* "libc.so.6+0x1234" if it has no name */
    char *file;     /* the module's path if it has no lines */
    uint32_t line;
    bool in_runtime;
    uint64_t mark, value; /* the caller's; 0 at first */
};

struct symbols;

/* An address in libweft, by whose source file the runtime's frames are told from the program's. */
uint64_t symbols_landmark(void);

/* For the modules that will be added, of process `pid`, which may be gone. Null without memory. */
struct symbols *symbols_open(int pid, uint64_t landmark);

/* For this process, whose modules are found as needed. */
struct symbols *symbols_open_self(void);

void symbols_close(struct symbols *symbols);

/* For this process's: closes the files but keeps the names, unless a module has been unloaded or
 * some could not be read for want of memory or descriptors. */
void symbols_rest(struct symbols *symbols);

/* Whether some names could not be read for want of memory or descriptors. */
bool symbols_were_starved(const struct symbols *symbols);

/* A file whose build id is no longer the module's gives no names, rather than wrong ones. */
void symbols_add_module(struct symbols *symbols, const struct module *module);

/* Turns what unwind gave into at most `limit` frames, leaf first, with inlined calls spelled out
 * and the runtime's own frames trimmed as `flags` says. Returns how many. */
size_t symbols_expand(struct symbols *symbols, unsigned flags, const uint64_t *pcs, size_t count,
                      struct symbol **frames, size_t limit);
