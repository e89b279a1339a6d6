#include "runtime/os/reserve.h"

#include "runtime/os/os.h"

#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <sys/sysinfo.h>
#include <time.h>

size_t os_reservable_bytes(void)
{
    struct sysinfo machine = {0};
    os_syscall(SYS_sysinfo, (long)&machine, 0, 0, 0, 0, 0);
    /* Twice the memory, since objects never move and free pages may lie between them. */
    size_t bytes = 2 * (machine.totalram + machine.totalswap) * machine.mem_unit;

    struct rlimit limit = {RLIM_INFINITY, RLIM_INFINITY};
    os_syscall(SYS_prlimit64, 0, RLIMIT_AS, 0, (long)&limit, 0, 0);
    return bytes < limit.rlim_cur / 2 ? bytes : limit.rlim_cur / 2;
}

void *os_reserve(size_t bytes, size_t alignment)
{
    bytes += alignment;
    long address = OS_CALL(SYS_mmap, 0, bytes, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1);
    if (address < 0)
        return NULL;
    os_refuse_huge_pages((void *)address, bytes);
    return (void *)((address + alignment - 1) & -alignment);
}

bool os_commit(void *memory, size_t bytes)
{
    return !os_syscall(SYS_mprotect, (long)memory, (long)bytes, PROT_READ | PROT_WRITE, 0, 0, 0);
}

void os_refuse_huge_pages(void *memory, size_t bytes)
{
    OS_CALL(SYS_madvise, memory, bytes, MADV_NOHUGEPAGE);
}

int64_t os_wall_time(void)
{
    return os_read_clock(CLOCK_REALTIME);
}
