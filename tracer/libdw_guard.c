#include "tracer/libdw_guard.h"

#include "tracer/imports.h"

#include <elfutils/libdwfl.h>
#include <errno.h>
#include <pthread.h>
#include <setjmp.h>
#include <stdlib.h>

/* Any other model of thread-local storage may allocate. */
static _Thread_local jmp_buf *escape __attribute__((tls_model("initial-exec")));

static void *or_escape(void *memory, bool wanted)
{
    if (!memory && wanted && escape)
        longjmp(*escape, 1);
    return memory;
}

static void *guarded_malloc(size_t size)
{
    return or_escape(malloc(size), size);
}

static void *guarded_calloc(size_t count, size_t size)
{
    return or_escape(calloc(count, size), count && size);
}

static void *guarded_realloc(void *memory, size_t size)
{
    return or_escape(realloc(memory, size), size);
}

/* Where the kernel forbids it for good, libdw is used as it is. */
static bool install(void)
{
    static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;
    static _Atomic bool installed;
    if (installed)
        return true;
    uintptr_t libdw = (uintptr_t)dwfl_version(NULL);
    pthread_mutex_lock(&mutex);
    installed = installed ||
                (import_replace(libdw, "malloc", (void (*)(void))guarded_malloc) &&
                 import_replace(libdw, "calloc", (void (*)(void))guarded_calloc) &&
                 import_replace(libdw, "realloc", (void (*)(void))guarded_realloc)) ||
                errno != ENOMEM;
    pthread_mutex_unlock(&mutex);
    return installed;
}

bool libdw_guarded(void (*use)(void *state), void *state)
{
    jmp_buf here;
    if (!install())
        return false;
    if (setjmp(here)) {
        escape = NULL;
        return false;
    }
    escape = &here;
    use(state);
    escape = NULL;
    return true;
}
