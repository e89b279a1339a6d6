#include "tracer/symbols.h"

#include "tracer/source.h"
#include "tracer/unwind.h"

#include <errno.h>
#include <inttypes.h>
#include <search.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

/* A module is opened anew if memory ran out in it, but not for every frame. */
enum { MAX_EXPANDED = 1024, MAX_OPENINGS = 3 };

/* Tells a system goroutine's start from the same address anywhere else. */
#define SYSTEM_START (UINT64_C(1) << 62)

/* The frames at one program counter, innermost first. */
struct site {
    uint64_t pc;
    size_t count;
    struct symbol frames[];
};

struct loaded {
    struct module module;
    struct source *source; /* null if its file is gone */
    int openings;
    struct loaded *next;
};

struct symbols {
    int pid; /* 0 for this process */
    uint64_t landmark;
    char *tree; /* the folder that libweft was built in; null if that is unknown */
    bool sought_tree;
    bool starved; /* of memory or descriptors, so some names may be missing */
    struct loaded *modules;
    void *sites;           /* a tsearch tree */
    struct symbol unnamed; /* stands for a frame that there was no memory to name */
};

uint64_t symbols_landmark(void)
{
    return (uintptr_t)symbols_landmark;
}

struct symbols *symbols_open(int pid, uint64_t landmark)
{
    struct symbols *symbols = calloc(1, sizeof *symbols);
    if (symbols)
        *symbols = (struct symbols){
            .pid = pid, .landmark = landmark, .unnamed = {1, "<out of memory>", "?"}};
    return symbols;
}

struct symbols *symbols_open_self(void)
{
    module_init();
    return symbols_open(0, symbols_landmark());
}

static void free_site(void *item)
{
    struct site *site = item;
    for (size_t i = 0; i < site->count; i++) {
        free(site->frames[i].function);
        free(site->frames[i].file);
    }
    free(site);
}

static void drop_sites(struct symbols *symbols)
{
    tdestroy(symbols->sites, free_site);
    symbols->sites = NULL;
}

static void drop_module(struct symbols *symbols, struct loaded **link)
{
    struct loaded *loaded = *link;
    *link = loaded->next;
    source_close(loaded->source);
    free(loaded);
    drop_sites(symbols);
}

void symbols_close(struct symbols *symbols)
{
    if (!symbols)
        return;
    while (symbols->modules)
        drop_module(symbols, &symbols->modules);
    drop_sites(symbols);
    free(symbols->tree);
    free(symbols);
}

void symbols_add_module(struct symbols *symbols, const struct module *module)
{
    for (struct loaded **link = &symbols->modules; *link;) {
        const struct module *old = &(*link)->module;
        if (memcmp(old, module, sizeof *module) == 0)
            return;
        if (old->start < module->end && module->start < old->end)
            drop_module(symbols, link);
        else
            link = &(*link)->next;
    }
    struct loaded *loaded = malloc(sizeof *loaded);
    if (!loaded)
        return;
    *loaded = (struct loaded){.module = *module, .next = symbols->modules};
    symbols->modules = loaded;
}

void symbols_rest(struct symbols *symbols)
{
    for (struct loaded **link = &symbols->modules, *loaded; (loaded = *link);) {
        struct module present;
        if (!module_find(loaded->module.start, &present) ||
            memcmp(&present, &loaded->module, sizeof present) != 0) {
            drop_module(symbols, link);
            continue;
        }
        source_close(loaded->source);
        *loaded = (struct loaded){.module = present, .next = loaded->next};
        link = &loaded->next;
    }
    if (symbols->starved) {
        drop_sites(symbols);
        symbols->sought_tree = symbols->tree;
        symbols->starved = false;
    }
}

bool symbols_were_starved(const struct symbols *symbols)
{
    return symbols->starved;
}

static struct loaded *find_module(const struct symbols *symbols, uint64_t address)
{
    struct loaded *loaded = symbols->modules;
    while (loaded && !module_holds(&loaded->module, address))
        loaded = loaded->next;
    return loaded;
}

static struct loaded *open_module(struct symbols *symbols, uint64_t address)
{
    struct module module;
    if (!symbols->pid && !find_module(symbols, address) && module_find(address, &module))
        symbols_add_module(symbols, &module);
    struct loaded *loaded = find_module(symbols, address);
    if (loaded && (!loaded->openings ||
                   (source_is_spoiled(loaded->source) && loaded->openings < MAX_OPENINGS))) {
        loaded->openings++;
        source_close(loaded->source);
        loaded->source = source_open(&loaded->module, symbols->pid);
    }
    return loaded;
}

static void seek_tree(struct symbols *symbols)
{
    struct place places[MAX_INLINED];
    struct loaded *loaded = open_module(symbols, symbols->landmark);
    symbols->sought_tree = loaded != NULL;
    if (!loaded || !source_find(loaded->source, symbols->landmark, places))
        return;
    char *path = place_path(&places[0]);
    char *name = path ? strstr(path, __FILE__) : NULL;
    if (name)
        symbols->tree = strndup(path, name - path);
    free(path);
}

static bool starts_with(const char *text, const char *prefix)
{
    return strncmp(text, prefix, strlen(prefix)) == 0;
}

static bool is_runtime_file(const struct symbols *symbols, const char *path)
{
    if (!symbols->tree || !starts_with(path, symbols->tree))
        return false;
    path += strlen(symbols->tree);
    path += starts_with(path, "./") ? 2 : 0;
    return starts_with(path, "runtime/") || starts_with(path, "tracer/");
}

static char *name_of(const struct place *place, const struct loaded *loaded, uint64_t pc)
{
    const char *prefix = pc & SYSTEM_START ? "runtime." : "";
    char *name;
    int length;
    pc &= ~SYSTEM_START;
    if (place->function) /* less what compilers add to a copy: ".part.0", ".cold" */
        length =
            asprintf(&name, "%s%.*s", prefix, (int)strcspn(place->function, ".@"), place->function);
    else if (pc == SIGNAL_FRAME_PC)
        length = asprintf(&name, "<signal handler>");
    else if (loaded)
        length = asprintf(&name, "%s%s+0x%" PRIx64, prefix, basename(loaded->module.path),
                          pc - 1 - loaded->module.bias);
    else
        length = asprintf(&name, "%s0x%" PRIx64, prefix, pc - 1);
    return length < 0 ? NULL : name;
}

static struct site *make_site(struct symbols *symbols, uint64_t pc)
{
    if (!symbols->sought_tree)
        seek_tree(symbols);
    uint64_t address = (pc & ~SYSTEM_START) - 1;
    struct place places[MAX_INLINED];
    struct loaded *loaded = open_module(symbols, address);
    size_t count = loaded ? source_find(loaded->source, address, places) : 0;
    if (!count)
        places[count++] = (struct place){0};

    struct site *site = calloc(1, sizeof *site + count * sizeof *site->frames);
    if (!site)
        return NULL;
    *site = (struct site){pc, count};
    bool in_runtime = false;
    for (size_t i = count; i-- > 0;) {
        struct symbol *frame = &site->frames[i];
        frame->pc = pc | (count - 1 - i) << 48;
        frame->function = name_of(&places[i], loaded, pc);
        frame->file =
            places[i].file ? place_path(&places[i]) : strdup(loaded ? loaded->module.path : "?");
        frame->line = places[i].line;
        if (!frame->function || !frame->file) {
            free_site(site);
            return NULL;
        }
        frame->in_runtime = in_runtime |= is_runtime_file(symbols, frame->file);
    }
    return site;
}

static int compare_sites(const void *left, const void *right)
{
    uint64_t a = *(const uint64_t *)left, b = *(const uint64_t *)right;
    return (a > b) - (a < b);
}

static struct site *find_site(struct symbols *symbols, uint64_t pc)
{
    struct site **known = tfind(&pc, &symbols->sites, compare_sites);
    if (known)
        return *known;
    errno = 0;
    struct site *site = make_site(symbols, pc);
    symbols->starved |= errno == ENOMEM || errno == EMFILE || errno == ENFILE;
    if (site && !tsearch(site, &symbols->sites, compare_sites)) {
        free_site(site);
        return NULL;
    }
    return site;
}

/* The index of the frame by which the program entered the runtime. */
static size_t find_leaf(struct symbol *const *frames, size_t count)
{
    size_t inside = 0;
    while (inside < count && frames[inside]->in_runtime)
        inside++;
    if (inside + 1 < count && frames[inside]->pc == SIGNAL_FRAME_PC)
        return inside + 1; /* it was preempted */
    if (inside && inside < count)
        return inside - 1;

    /* The runtime has no lines, or the program has no frame here. */
    for (size_t i = 0; i < count; i++)
        if (starts_with(frames[i]->function, "weft_"))
            return i;
    for (size_t i = inside; i-- > 0;)
        if (starts_with(frames[i]->function, "trace_"))
            return i + 1;
    return 0;
}

/* Returns the new count of `frames`, which has room for one more. */
static size_t root_at(struct symbol *start, struct symbol **frames, size_t count)
{
    if (start->in_runtime && !(start->pc & SYSTEM_START)) {
        /* It only wraps a function of the program's, which makes the better name. */
        for (size_t i = count; i-- > 0;)
            if (!frames[i]->in_runtime)
                return i + 1;
    }
    const char *name = start->function + (start->pc & SYSTEM_START ? strlen("runtime.") : 0);
    for (size_t i = count; i-- > 0;) {
        if (strcmp(frames[i]->function, name) == 0) {
            if (start->pc & SYSTEM_START)
                frames[i] = start;
            return i + 1;
        }
    }
    frames[count] = start;
    return count + 1;
}

size_t symbols_expand(struct symbols *symbols, unsigned flags, const uint64_t *pcs, size_t count,
                      struct symbol **frames, size_t limit)
{
    struct site *start = NULL;
    if (flags & STACK_HAS_START && count)
        start = find_site(symbols, pcs[--count] | (flags & STACK_SYSTEM ? SYSTEM_START : 0));

    struct symbol *all[MAX_EXPANDED + 1];
    size_t total = 0;
    for (size_t i = 0; i < count; i++) {
        struct site *site = find_site(symbols, pcs[i]);
        if (!site && total < MAX_EXPANDED)
            all[total++] = &symbols->unnamed;
        for (size_t j = 0; site && j < site->count && total < MAX_EXPANDED; j++)
            all[total++] = &site->frames[j];
    }
    size_t leaf = flags & STACK_IN_RUNTIME ? find_leaf(all, total) : 0;
    total -= leaf;
    if (start)
        total = root_at(&start->frames[start->count - 1], all + leaf, total);

    size_t kept = total < limit ? total : limit;
    memcpy(frames, all + leaf, kept * sizeof *frames);
    if (start && kept)
        frames[kept - 1] = all[leaf + total - 1];
    return kept;
}
