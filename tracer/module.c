#include "tracer/module.h"

#include <limits.h>
#include <pthread.h>
#include <string.h>
#include <sys/auxv.h>
#include <unistd.h>

static char executable[PATH_MAX], folder[PATH_MAX];

static void note_paths(void)
{
    if (readlink("/proc/self/exe", executable, sizeof executable - 1) < 0)
        executable[0] = 0;
    if (!getcwd(folder, sizeof folder))
        folder[0] = 0;
}

void module_init(void)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, note_paths);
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
            at <= bytes && note->n_namesz == sizeof ELF_NOTE_GNU &&
            memcmp(note + 1, ELF_NOTE_GNU, sizeof ELF_NOTE_GNU) == 0) {
            module->build_id_bytes = note->n_descsz;
            memcpy(module->build_id, notes + id, note->n_descsz);
        }
    }
}

const ElfW(Phdr) * module_segments(const struct dl_find_object *found, size_t *count)
{
    if (!*found->dlfo_link_map->l_name) {
        *count = getauxval(AT_PHNUM);
        return (const ElfW(Phdr) *)getauxval(AT_PHDR);
    }
    const ElfW(Ehdr) *elf = found->dlfo_map_start;
    *count = memcmp(elf->e_ident, ELFMAG, SELFMAG) == 0 ? elf->e_phnum : 0;
    return (const ElfW(Phdr) *)((uintptr_t)elf + elf->e_phoff);
}

static void read_notes(struct module *module, const struct dl_find_object *found)
{
    size_t count;
    const ElfW(Phdr) *segments = module_segments(found, &count);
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
    read_notes(module, &found);
    if (!*name)
        name = executable;
    const char *prefix = *name == '/' ? "" : folder;
    if (strlen(prefix) + strlen(name) + 2 <= sizeof module->path)
        stpcpy(stpcpy(stpcpy(module->path, prefix), *prefix ? "/" : ""), name);
    return true;
}
