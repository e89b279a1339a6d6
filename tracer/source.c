#include "tracer/source.h"

#include "tracer/libdw_guard.h"

#include <dwarf.h>
#include <elfutils/libdwfl.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

enum { MAX_SCOPE_DEPTH = 256 };

struct source {
    Dwfl *session;
    Dwfl_Module *module;
    bool names_only, spoiled;
};

/* Separate debug files are sought by build id on this machine. libdw's standard search would also
 * ask a debuginfod server, from inside the traced program. */
static const Dwfl_Callbacks callbacks = {
    .find_elf = dwfl_build_id_find_elf,
    .find_debuginfo = dwfl_build_id_find_debuginfo,
};

static bool has_build_id(Dwfl_Module *candidate, const struct module *module)
{
    const unsigned char *id = NULL;
    GElf_Addr where;
    int bytes = dwfl_module_build_id(candidate, &id, &where);
    return bytes == module->build_id_bytes && bytes <= (int)sizeof module->build_id &&
           (!bytes || memcmp(id, module->build_id, bytes) == 0);
}

struct report {
    struct source *source;
    const struct module *module;
    const char *path;
    int fd; /* -1 once the session owns it */
    bool matches;
};

static void report_file(void *state)
{
    struct report *report = state;
    struct source *source = report->source;
    if (!(source->session = dwfl_begin(&callbacks)) ||
        !(source->module = dwfl_report_elf(source->session, report->path, report->path, report->fd,
                                           report->module->bias, true)))
        return;
    report->fd = -1;
    dwfl_report_end(source->session, NULL, NULL);
    report->matches = has_build_id(source->module, report->module);
}

static struct source *open_file(const char *path, const struct module *module)
{
    struct stat file;
    if (stat(path, &file) != 0 || !S_ISREG(file.st_mode))
        return NULL;
    struct source *source = calloc(1, sizeof *source);
    struct report report = {source, module, path, open(path, O_RDONLY | O_CLOEXEC), false};
    if (source && report.fd >= 0 && libdw_guarded(report_file, &report) && report.matches) {
        /* libc's lines, where they are installed, take 0.1 s to unpack and tell a user little. */
        source->names_only = strncmp(basename(path), "libc.so", strlen("libc.so")) == 0;
        return source;
    }
    if (report.fd >= 0)
        close(report.fd);
    source_close(source);
    return NULL;
}

struct source *source_open(const struct module *module, int pid)
{
    struct source *source = open_file(module->path, module);
    if (source || !module->build_id_bytes)
        return source;

    /* An upgrade may have replaced the file of a program that still runs. */
    char path[32];
    snprintf(path, sizeof path, "/proc/%d/exe", pid ? pid : getpid());
    return open_file(path, module);
}

void source_close(struct source *source)
{
    if (source)
        dwfl_end(source->session);
    free(source);
}

/* libdw's own look-up needs an index that clang leaves out by default. */
static Dwarf_Die *find_unit(Dwfl_Module *module, uint64_t address, Dwarf_Addr *bias)
{
    Dwarf_Die *unit = dwfl_module_addrdie(module, address, bias);
    if (unit && dwarf_haspc(unit, address - *bias) > 0)
        return unit;
    unit = NULL;
    while ((unit = dwfl_module_nextcu(module, unit, bias)))
        if (dwarf_haspc(unit, address - *bias) > 0)
            break;
    return unit;
}

/* Collects the functions under `scope` that hold `pc`, outermost first. Returns the new count. */
static size_t find_functions(Dwarf_Die *scope, Dwarf_Addr pc, Dwarf_Die *found, size_t count,
                             int depth)
{
    Dwarf_Die child;
    if (count == MAX_INLINED || depth == MAX_SCOPE_DEPTH || dwarf_child(scope, &child) != 0)
        return count;
    do {
        int tag = dwarf_tag(&child);
        bool is_function = tag == DW_TAG_subprogram || tag == DW_TAG_inlined_subroutine;
        if (tag == DW_TAG_namespace) {
            size_t more = find_functions(&child, pc, found, count, depth + 1);
            if (more > count)
                return more;
        } else if ((is_function || tag == DW_TAG_lexical_block) && dwarf_haspc(&child, pc) > 0) {
            if (is_function)
                found[count++] = child;
            return find_functions(&child, pc, found, count, depth + 1);
        }
    } while (dwarf_siblingof(&child, &child) == 0);
    return count;
}

static Dwarf_Word number_of(Dwarf_Die *die, unsigned name)
{
    Dwarf_Attribute attribute;
    Dwarf_Word value = 0;
    dwarf_formudata(dwarf_attr(die, name, &attribute), &value);
    return value;
}

static size_t describe(Dwarf_Die *unit, Dwarf_Addr pc, struct place *places)
{
    Dwarf_Attribute attribute;
    struct place place = {.folder = dwarf_formstring(dwarf_attr(unit, DW_AT_comp_dir, &attribute))};
    Dwarf_Line *line = dwarf_getsrc_die(unit, pc);
    if (line) {
        place.file = dwarf_linesrc(line, NULL, NULL);
        dwarf_lineno(line, &place.line);
    }
    places[0] = place;

    Dwarf_Files *files = NULL;
    dwarf_getsrcfiles(unit, &files, NULL);
    Dwarf_Die functions[MAX_INLINED];
    size_t count = find_functions(unit, pc, functions, 0, 0);
    for (size_t i = 0; i < count; i++) {
        Dwarf_Die *function = &functions[count - 1 - i];
        place.function = dwarf_diename(function);
        places[i] = place;
        place.file = dwarf_filesrc(files, number_of(function, DW_AT_call_file), NULL, NULL);
        place.line = (int)number_of(function, DW_AT_call_line);
    }
    return count ? count : 1;
}

struct search {
    const struct source *source;
    uint64_t address;
    struct place *places;
    size_t count;
};

static void find_places(void *state)
{
    struct search *search = state;
    Dwfl_Module *module = search->source->module;
    Dwarf_Addr bias = 0;
    Dwarf_Die *unit = search->source->names_only ? NULL : find_unit(module, search->address, &bias);
    search->places[0] = (struct place){0};
    search->count = unit ? describe(unit, search->address - bias, search->places) : 1;
    struct place *outermost = &search->places[search->count - 1];
    if (!outermost->function)
        outermost->function = dwfl_module_addrname(module, search->address);
}

size_t source_find(struct source *source, uint64_t address, struct place places[MAX_INLINED])
{
    struct search search = {source, address, places, 0};
    if (source && !source->spoiled)
        source->spoiled = !libdw_guarded(find_places, &search);
    return source && !source->spoiled ? search.count : 0;
}

bool source_is_spoiled(const struct source *source)
{
    return source && source->spoiled;
}

char *place_path(const struct place *place)
{
    char *path;
    if (!place->file)
        return NULL;
    if (place->file[0] == '/' || !place->folder || place->folder[0] != '/')
        return strdup(place->file);
    const char *file = place->file + (strncmp(place->file, "./", 2) == 0 ? 2 : 0);
    return asprintf(&path, "%s/%s", place->folder, file) < 0 ? NULL : path;
}
