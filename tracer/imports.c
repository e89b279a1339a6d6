#include "tracer/imports.h"

#include "tracer/module.h"

#include <dlfcn.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

struct library {
    struct dl_find_object found;
    const char *name;
    void (*replacement)(void);
};

/* glibc has added the library's bias to those values that are addresses. */
static uintptr_t dynamic_value(const struct library *library, int tag)
{
    const ElfW(Dyn) *entry = library->found.dlfo_link_map->l_ld;
    while (entry->d_tag != tag && entry->d_tag != DT_NULL)
        entry++;
    return entry->d_tag == tag ? entry->d_un.d_val : 0;
}

/* Whether the loader made the page read-only once it had bound the library. */
static bool is_sealed(const struct library *library, uintptr_t page, uintptr_t page_bytes)
{
    size_t count;
    const ElfW(Phdr) *segments = module_segments(&library->found, &count);
    for (size_t i = 0; i < count; i++) {
        uintptr_t start = library->found.dlfo_link_map->l_addr + segments[i].p_vaddr;
        if (segments[i].p_type == PT_GNU_RELRO)
            return page + page_bytes > start && page + page_bytes <= start + segments[i].p_memsz;
    }
    return false;
}

static bool replace_slot(const struct library *library, void (*_Atomic *slot)(void))
{
    uintptr_t page_bytes = getpagesize(), page = (uintptr_t)slot & -page_bytes;
    bool sealed = is_sealed(library, page, page_bytes);
    if (sealed && mprotect((void *)page, page_bytes, PROT_READ | PROT_WRITE) != 0)
        return false;
    *slot = library->replacement;
    if (sealed)
        mprotect((void *)page, page_bytes, PROT_READ);
    return true;
}

static bool replace_in(const struct library *library, int table_tag, int size_tag)
{
    const ElfW(Rela) *relocations = (const ElfW(Rela) *)dynamic_value(library, table_tag);
    const ElfW(Sym) *symbols = (const ElfW(Sym) *)dynamic_value(library, DT_SYMTAB);
    const char *names = (const char *)dynamic_value(library, DT_STRTAB);
    size_t count = dynamic_value(library, size_tag) / sizeof *relocations;
    for (size_t i = 0; relocations && symbols && names && i < count; i++) {
        const char *name = names + symbols[ELF64_R_SYM(relocations[i].r_info)].st_name;
        uintptr_t slot = library->found.dlfo_link_map->l_addr + relocations[i].r_offset;
        if (strcmp(name, library->name) == 0 && !replace_slot(library, (void *)slot))
            return false;
    }
    return true;
}

bool import_replace(uintptr_t inside, const char *name, void (*replacement)(void))
{
    struct library library = {.name = name, .replacement = replacement};
    struct dl_find_object own;
    if (_dl_find_object((void *)inside, &library.found) != 0 ||
        _dl_find_object((void *)import_replace, &own) != 0 ||
        own.dlfo_link_map == library.found.dlfo_link_map)
        return true;
    return replace_in(&library, DT_JMPREL, DT_PLTRELSZ) && replace_in(&library, DT_RELA, DT_RELASZ);
}
