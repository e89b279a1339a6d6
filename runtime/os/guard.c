#include "runtime/os/guard.h"

#include "runtime/arch/arch.h"
#include "runtime/base/settings.h"
#include "runtime/os/os.h"
#include "runtime/os/reserve.h"

#include <fcntl.h>
#include <linux/userfaultfd.h>
#include <stdlib.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <sys/syscall.h>

enum { ADVICE_GUARD_INSTALL = 102, PIDFD_OWN_THREAD = -10000, DEFAULT_MAX_MAP_COUNT = 65530 };

static struct {
    bool probed, markers, unguarded_allowed;
    size_t mapping_guards_left;
    long userfault; /* a descriptor, or negative */
} guards;

static long open_userfault(void)
{
    /* Faults in user mode are all that we need, and need no privilege from Linux 5.11 on. */
    long file = OS_CALL(SYS_userfaultfd, O_CLOEXEC | UFFD_USER_MODE_ONLY);
    if (file == -EINVAL)
        file = OS_CALL(SYS_userfaultfd, O_CLOEXEC);
    struct uffdio_api api = {.api = UFFD_API, .features = UFFD_FEATURE_SIGBUS};
    if (file >= 0 && OS_CALL(SYS_ioctl, file, UFFDIO_API, &api) < 0) {
        OS_CALL(SYS_close, file);
        return -1;
    }
    return file;
}

static void probe(void)
{
    guards.probed = true;
    /* The kernel checks the advice before it looks at the range. */
    guards.markers = OS_CALL(SYS_madvise, 0, 0, ADVICE_GUARD_INSTALL) == 0;
    if (guards.markers)
        return;
    char text[32];
    size_t mappings = os_read_file("/proc/sys/vm/max_map_count", text, sizeof text)
                          ? strtoul(text, NULL, 10)
                          : DEFAULT_MAX_MAP_COUNT;
    guards.mapping_guards_left = mappings / 2 / 2; /* a stack and its guard are two */
    guards.userfault = open_userfault();
    guards.unguarded_allowed = settings_debug("unguardedstacks");
}

static enum guard_kind choose_kind(char *memory, size_t bytes, size_t stacks)
{
    if (guards.markers)
        return GUARD_MARKER;
    if (guards.mapping_guards_left >= stacks) {
        guards.mapping_guards_left -= stacks;
        return GUARD_MAPPING;
    }
    struct uffdio_register request = {{(uintptr_t)memory, bytes}, UFFDIO_REGISTER_MODE_WP, 0};
    if (guards.userfault >= 0 &&
        OS_CALL(SYS_ioctl, guards.userfault, UFFDIO_REGISTER, &request) == 0)
        return GUARD_USERFAULT;
    return GUARD_NONE;
}

weft_status guard_map(size_t bytes, size_t stacks, char **memory, enum guard_kind *kind)
{
    if (!guards.probed)
        probe();
    *memory = os_map(bytes);
    if (!*memory)
        return WEFT_NO_MEMORY;
    os_refuse_huge_pages(*memory, bytes);
    *kind = choose_kind(*memory, bytes, stacks);
    if (*kind == GUARD_NONE && !guards.unguarded_allowed) {
        os_unmap(*memory, bytes);
        return WEFT_NO_STACKS;
    }
    return WEFT_OK;
}

static bool write_protect(char *start, size_t bytes)
{
    /* Only a page that is present can be protected. A read maps the shared zero page. */
    for (size_t offset = 0; offset < bytes; offset += ARCH_PAGE)
        (void)*(volatile char *)(start + offset);
    struct uffdio_writeprotect request = {{(uintptr_t)start, bytes}, UFFDIO_WRITEPROTECT_MODE_WP};
    return OS_CALL(SYS_ioctl, guards.userfault, UFFDIO_WRITEPROTECT, &request) == 0;
}

bool guard_install(enum guard_kind kind, char *start, size_t bytes)
{
    if (kind == GUARD_NONE)
        return true;
    if (kind == GUARD_USERFAULT)
        return write_protect(start, bytes);
    /* A marker is refused in locked memory, as after mlockall. */
    return (kind == GUARD_MARKER &&
            OS_CALL(SYS_madvise, start, bytes, ADVICE_GUARD_INSTALL) == 0) ||
           OS_CALL(SYS_mprotect, start, bytes, PROT_NONE) == 0;
}

bool guard_install_markers(const struct iovec *ranges, const struct iovec *pages, size_t count)
{
    static _Atomic bool refused;
    if (refused)
        return false;
    long bytes = 0;
    for (size_t i = 0; i < count; i++)
        bytes += (long)ranges[i].iov_len;
    if (OS_CALL(SYS_process_madvise, PIDFD_OWN_THREAD, ranges, count, ADVICE_GUARD_INSTALL) !=
        bytes) {
        refused = true;
        return false;
    }
    OS_CALL(SYS_process_madvise, PIDFD_OWN_THREAD, pages, count, MADV_POPULATE_WRITE);
    return true;
}
