/* For LD_PRELOAD: allocations fail as the plan says, from main on. gnuplot's are spared. */
#include "tests/faults/plan.h"

#include <dlfcn.h>
#include <errno.h>
#include <execinfo.h>
#include <string.h>

// NOLINTBEGIN(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp): glibc's names
void *__libc_malloc(size_t size);
void *__libc_calloc(size_t nmemb, size_t size);
void *__libc_realloc(void *ptr, size_t size);
void *__libc_memalign(size_t alignment, size_t size);

typedef int main_function(int argc, char **argv, char **environment);
typedef int start_function(main_function *program, int argc, char **argv, void *init, void *fini,
                           void *loader_fini, void *stack_end);
start_function __libc_start_main;
// NOLINTEND(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp)

static struct plan *plan;
static main_function *real_main;

/* Of offsets within modules, which are the same in every run. */
static uint64_t hash_callers(void)
{
    void *callers[64];
    uint64_t hash = 0;
    for (int i = backtrace(callers, sizeof callers / sizeof *callers); i--;) {
        struct dl_find_object module;
        if (_dl_find_object(callers[i], &module) == 0)
            hash += (char *)callers[i] - (char *)module.dlfo_map_start;
        hash = (hash ^ hash >> 29) * 0x9e3779b97f4a7c15;
    }
    return hash ^ hash >> 32;
}

static int planned_main(int argc, char **argv, char **environment)
{
    hash_callers(); /* the first backtrace allocates */
    if (strcmp(program_invocation_short_name, "gnuplot") != 0)
        plan = plan_open();
    return real_main(argc, argv, environment);
}

int __libc_start_main(main_function *program, int argc, char **argv, void *init, void *fini,
                      void *loader_fini, void *stack_end)
{
    start_function *start = (start_function *)dlsym(RTLD_NEXT, "__libc_start_main");
    real_main = program;
    return start(planned_main, argc, argv, init, fini, loader_fini, stack_end);
}

static bool fails(void)
{
    if (!plan || !plan_fails(plan, plan_needs_site(plan) ? hash_callers() : 0))
        return false;
    errno = ENOMEM;
    return true;
}

void *malloc(size_t size)
{
    return fails() ? NULL : __libc_malloc(size);
}

void *calloc(size_t nmemb, size_t size)
{
    return fails() ? NULL : __libc_calloc(nmemb, size);
}

void *realloc(void *ptr, size_t size)
{
    return size && fails() ? NULL : __libc_realloc(ptr, size);
}

void *aligned_alloc(size_t alignment, size_t size)
{
    return fails() ? NULL : __libc_memalign(alignment, size);
}

int posix_memalign(void **memptr, size_t alignment, size_t size)
{
    *memptr = aligned_alloc(alignment, size);
    return *memptr ? 0 : ENOMEM;
}
