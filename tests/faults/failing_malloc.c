/* For LD_PRELOAD: allocations fail as the plan says, from main on. gnuplot's are spared.
 *
 * So are libdw's in a program on the runtime, unless FAULT_LIBDW is set: libdw crashes when some of
 * them fail, and only the CLI can stand between it and malloc. */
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
static bool spares_libdw;

static bool called_by_libdw(void)
{
    void *callers[8];
    Dl_info library;
    for (int i = backtrace(callers, 8); i--;)
        if (dladdr(callers[i], &library) && strstr(library.dli_fname, "/libdw"))
            return true;
    return false;
}

static int planned_main(int argc, char **argv, char **environment)
{
    called_by_libdw(); /* the first backtrace allocates */
    spares_libdw = strcmp(program_invocation_short_name, "weft") != 0 && !getenv("FAULT_LIBDW");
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
    if (!plan || !plan_fails_next(plan) || (spares_libdw && called_by_libdw()))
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
