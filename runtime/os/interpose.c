#include "runtime/os/interpose.h"

#include "runtime/base/print.h"
#include "runtime/debug/fatal.h"

#include <dlfcn.h>
#include <errno.h>
#include <stdio.h>

__attribute__((weak)) void __interceptor_read(void);

/* A sanitizer that is a shared library comes before or after us in the search order, and either way
 * a call passes through both. One that is linked into the same file loses its name to ours. */
static void *find_displaced_interceptor(const char *name)
{
    Dl_info theirs, ours;
    if (!__interceptor_read || !dladdr((void *)__interceptor_read, &theirs) ||
        !dladdr((void *)hidden_find, &ours) || theirs.dli_fbase != ours.dli_fbase)
        return NULL;
    char alias[64];
    snprintf(alias, sizeof alias, "__interceptor_%s", name);
    return dlsym(RTLD_DEFAULT, alias);
}

static long not_in_this_libc(void)
{
    errno = ENOSYS;
    return -1;
}

void *hidden_find(struct hidden *function)
{
    void *address = find_displaced_interceptor(function->name);
    if (!address)
        address = dlsym(RTLD_NEXT, function->name);
    if (!address && !dlsym(RTLD_NEXT, "read")) { /* libc comes before us, if anywhere */
        if (!dlsym(RTLD_DEFAULT, "gnu_get_libc_version"))
            fatal("weft needs libc as a shared library: link with libweft.a, but without -static");
        address = dlsym(RTLD_DEFAULT, function->name);
    }
    if (!address)
        address = (void *)not_in_this_libc;
    store_relaxed(&function->address, address);
    return address;
}

/* A constructor, for the sake of signal handlers that run before weft_run. */
__attribute__((constructor)) static void find_all(void)
{
    interpose_waits_init();
    interpose_signals_init();
}

void interpose_init(void)
{
    find_all();
    struct hidden probe = {"thrd_sleep", NULL}; /* one that no sanitizer defines */
    if (hidden_find(&probe) == dlsym(RTLD_DEFAULT, probe.name))
        print_error("weft: libweft was loaded after libc, so its signals can cut sleeps and reads "
                    "short: link the program itself with -lweft, or name it in LD_PRELOAD\n");
}
