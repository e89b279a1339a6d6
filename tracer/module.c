#include "tracer/module.h"

#include <dlfcn.h>
#include <limits.h>
#include <link.h>
#include <string.h>
#include <sys/auxv.h>
#include <unistd.h>

static char executable[PATH_MAX], folder[PATH_MAX];

void module_init(void)
{
    if (readlink("/proc/self/exe", executable, sizeof executable - 1) < 0)
        executable[0] = 0;
    if (!getcwd(folder, sizeof folder))
        folder[0] = 0;
}

static size_t padded(size_t bytes)
{
    return (bytes + 3) & ~(size_t)3;
}

static void find_build_id(struct module *module, const uint8_t *notes, size_t bytes)
{
    for (size_t at = 0; at + sizeof(ElfW(Nhdr)) <= bytes;) {
        const ElfW(Nhdr) *note = (const ElfW(Nhdr) *)(notes + at);
        size_t id = at + sizeof *note + padded(note->n_namesz);
        at = id + padded(note->n_descsz);
        if (note->n_type == NT_GNU_BUILD_ID && note->n_descsz <= sizeof module->build_id &&
            at <= bytes) {
            module->build_id_bytes = note->n_descsz;
            memcpy(module->build_id, notes + id, note->n_descsz);
        }
    }
}

static void read_segments(struct module *module, bool is_executable)
{
    const ElfW(Phdr) *segments = (const ElfW(Phdr) *)getauxval(AT_PHDR);
    size_t count = getauxval(AT_PHNUM);
    if (!is_executable) {
        const ElfW(Ehdr) *elf = (const ElfW(Ehdr) *)module->start;
        if (memcmp(elf->e_ident, ELFMAG, SELFMAG) != 0)
            return;
        segments = (const ElfW(Phdr) *)(module->start + elf->e_phoff);
        count = elf->e_phnum;
    }
    for (size_t i = 0; i < count; i++)
        if (segments[i].p_type == PT_NOTE)
            find_build_id(module, (const uint8_t *)(module->bias + segments[i].p_vaddr),
                          segments[i].p_memsz);
}

bool module_find(uint64_t address, struct module *module)
{
    struct dl_find_object found;
    if (_dl_find_object((void *)address, &found) != 0)
        return false;
    *module = (struct module){
        .start = (uintptr_t)found.dlfo_map_start,
        .end = (uintptr_t)found.dlfo_map_end,
        .bias = found.dlfo_link_map->l_addr,
    };
    const char *name = found.dlfo_link_map->l_name;
    read_segments(module, !*name);
    if (!*name)
        name = executable;
    const char *prefix = *name == '/' ? "" : folder;
    if (strlen(prefix) + strlen(name) + 2 <= sizeof module->path)
        stpcpy(stpcpy(stpcpy(module->path, prefix), *prefix ? "/" : ""), name);
    return true;
}
