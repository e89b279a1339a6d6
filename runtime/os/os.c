/* System calls: time, futexes, fences and memory. */
#include "runtime/os/os.h"

#include "runtime/arch/arch.h"

#include <errno.h>
#include <fcntl.h>
#include <linux/futex.h>
#include <linux/membarrier.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <time.h>

long os_syscall(long number, long a, long b, long c, long d, long e, long f)
{
    return arch_syscall(number, a, b, c, d, e, f);
}

int64_t os_read_clock(int clock)
{
    struct timespec now = {0};
    clock_gettime(clock, &now);
    return now.tv_sec * SECOND + now.tv_nsec;
}

int64_t os_now(void)
{
    return os_read_clock(CLOCK_MONOTONIC);
}

void os_nap(int64_t nanoseconds)
{
    struct timespec length = os_timespec(nanoseconds);
    OS_CALL(SYS_nanosleep, &length);
}

void os_yield(void)
{
    OS_CALL(SYS_sched_yield, 0);
}

void os_wait(_Atomic uint32_t *word, uint32_t value, int64_t deadline)
{
    struct timespec until = os_timespec(deadline);
    OS_CALL(SYS_futex, word, FUTEX_WAIT_BITSET_PRIVATE, value, deadline == NEVER ? NULL : &until, 0,
            FUTEX_BITSET_MATCH_ANY);
}

void os_wake(_Atomic uint32_t *word, int threads)
{
    OS_CALL(SYS_futex, word, FUTEX_WAKE_PRIVATE, threads);
}

void os_fence_all_threads(void)
{
    /* Once registered, it fails only while the kernel is short of memory. */
    while (OS_CALL(SYS_membarrier, MEMBARRIER_CMD_PRIVATE_EXPEDITED) == -ENOMEM)
        os_nap(MILLISECOND);
}

bool os_init(void)
{
    return OS_CALL(SYS_membarrier, MEMBARRIER_CMD_REGISTER_PRIVATE_EXPEDITED) == 0;
}

static void *address_or_null(long result)
{
    return result < 0 ? NULL : (void *)result;
}

void *os_map(size_t bytes)
{
    return address_or_null(OS_CALL(SYS_mmap, 0, bytes, PROT_READ | PROT_WRITE,
                                   MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1));
}

void *os_remap(void *memory, size_t old_bytes, size_t new_bytes)
{
    if (!memory)
        return os_map(new_bytes);
    return address_or_null(OS_CALL(SYS_mremap, memory, old_bytes, new_bytes, MREMAP_MAYMOVE));
}

void os_unmap(void *memory, size_t bytes)
{
    OS_CALL(SYS_munmap, memory, bytes);
}

void os_release(void *memory, size_t bytes)
{
    if (OS_CALL(SYS_madvise, memory, bytes, MADV_DONTNEED) < 0)
        memset(memory, 0, bytes); /* locked pages are refused, as after mlockall */
}

size_t os_resident_bytes(void *memory, size_t bytes)
{
    unsigned char present[256] = {0};
    size_t resident = 0;
    for (size_t done = 0; done < bytes; done += sizeof present * ARCH_PAGE) {
        size_t pages = (bytes - done) / ARCH_PAGE;
        pages = pages < sizeof present ? pages : sizeof present;
        if (OS_CALL(SYS_mincore, (char *)memory + done, pages * ARCH_PAGE, present) < 0)
            break;
        for (size_t i = 0; i < pages; i++)
            resident += present[i] & 1;
    }
    return resident * ARCH_PAGE;
}

bool os_read_file(const char *path, char *text, size_t size)
{
    long file = OS_CALL(SYS_openat, AT_FDCWD, path, O_RDONLY | O_CLOEXEC);
    if (file < 0)
        return false;
    size_t length = 0;
    long got;
    while ((got = OS_CALL(SYS_read, file, text + length, size - 1 - length)) > 0)
        length += got;
    OS_CALL(SYS_close, file);
    text[length] = '\0';
    return got == 0;
}
