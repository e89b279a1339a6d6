/* One module's file, as libdw reads it. Only symbols.c uses this. */
#pragma once

#include "tracer/module.h"

#include <stddef.h>

enum { MAX_INLINED = 32 };

/* Any of the texts may be null. They last until source_close. */
struct place {
    const char *function, *folder, *file;
    int line;
};

struct source;

/* Null if no file with the module's build id can be found. `pid` is 0 for this process. */
struct source *source_open(const struct module *module, int pid);
void source_close(struct source *source);

/* Stores the functions that `address` is in, innermost first, and returns how many. `source` may be
 * null. */
size_t source_find(struct source *source, uint64_t address, struct place places[MAX_INLINED]);

/* Whether memory ran out in it, after which it finds nothing. */
bool source_is_spoiled(const struct source *source);

/* The place's file, with its folder if it needs one, in memory from malloc; or null. */
char *place_path(const struct place *place);
