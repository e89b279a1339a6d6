/* A loaded executable or library, described so that another process can find its symbols later. */
#pragma once

#include <dlfcn.h>
#include <link.h>
#include <stdbool.h>
#include <stdint.h>

struct module {
    uint64_t start, end;
    uint64_t bias; /* an address in memory, less the same address in the file */
    uint8_t build_id_bytes, build_id[31];
    char path[968]; /* absolute; empty if it is too long */
};

/* Notes where the executable is. Call it outside the runtime, before module_find. */
void module_init(void);

/* Describes the module of this process that holds `address`. Lock-free and signal-safe. */
bool module_find(uint64_t address, struct module *module);

/* The program headers of a loaded module. */
const ElfW(Phdr) * module_segments(const struct dl_find_object *found, size_t *count);

static inline bool module_holds(const struct module *module, uint64_t address)
{
    return module->start <= address && address < module->end;
}
