/* What the runtime needs from Linux. Unless it says otherwise, a function here takes no lock, makes
 * its system calls directly and keeps errno, so a signal handler may call it. */
#pragma once

#include <stdatomic.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <time.h>

/* Times are nanoseconds of CLOCK_MONOTONIC. */
#define NEVER INT64_MAX
enum { MICROSECOND = 1000, MILLISECOND = 1000 * MICROSECOND, SECOND = 1000 * MILLISECOND };

/* Returns the kernel's own result: a negated errno value on failure. */
long os_syscall(long number, long a, long b, long c, long d, long e, long f);

/* os_syscall with one to six arguments of any type. */
#define OS_CALL(number, ...) OS_CALL_PADDED(number, __VA_ARGS__, 0, 0, 0, 0, 0, 0)
#define OS_CALL_PADDED(number, a, b, c, d, e, f, ...) \
    os_syscall(number, (long)(a), (long)(b), (long)(c), (long)(d), (long)(e), (long)(f))

static inline struct timespec os_timespec(int64_t nanoseconds)
{
    return (struct timespec){nanoseconds / SECOND, nanoseconds % SECOND};
}

int64_t os_read_clock(int clock);
int64_t os_now(void);
void os_nap(int64_t nanoseconds);
void os_yield(void);

/* Sleeps while `*word` holds `value`, until `deadline` at the latest. May return early. */
void os_wait(_Atomic uint32_t *word, uint32_t value, int64_t deadline);
void os_wake(_Atomic uint32_t *word, int threads);

/* Acts as a full fence in every running thread of the process; see light_fence. Costs a few
 * microseconds. */
void os_fence_all_threads(void);

/* Zeroed, lazily committed memory, or null. */
void *os_map(size_t bytes);
void *os_remap(void *memory, size_t old_bytes, size_t new_bytes);
void os_unmap(void *memory, size_t bytes);

/* Gives pages back to the system. They read as zeros afterwards. */
void os_release(void *memory, size_t bytes);

size_t os_resident_bytes(void *memory, size_t bytes);

/* Reads up to `size` - 1 bytes of a small file and ends them with a zero. */
bool os_read_file(const char *path, char *text, size_t size);

/* Starts a detached thread of the runtime's own, with asynchronous signals blocked. It never counts
 * as one that could end a deadlock. Calls malloc, so never call it inside the runtime. */
bool os_thread_start(const char *name, void (*fn)(void *), void *arg);

/* How many threads os_thread_start has running, and how many the whole process has. */
int os_own_thread_count(void);
int os_process_thread_count(void);

int os_thread_id(void);

/* Where the kernel keeps the number of the CPU on which the calling thread last ran, for as long as
 * the thread lives. Without restartable sequences it holds the same value for every thread. */
const volatile uint32_t *os_cpu_location(void);

/* The text of a stat file in /proc from the given field on, counted as proc(5) does; or null. */
const char *os_stat_field(const char *path, int field, char *text, size_t size);
const char *os_thread_stat_field(int thread, int field, char *text, size_t size);

/* The id of a thread's CPU clock. */
int os_thread_clock(int thread);

/* The CPU time that a thread of this process has used, or -1 if it is gone. */
int64_t os_thread_cpu_time(int thread);

/* Whether the thread waits in the kernel for something other than a CPU. */
bool os_thread_is_asleep(int thread);

/* The CPUs in the affinity mask, and the cgroup's quota in CPUs, rounded up (0 if it has none).
 * `root` goes before /proc and /sys. These two use stdio and malloc. */
int os_cpu_count(void);
int os_cpu_quota(const char *root);

/* Prepares the calls above. Returns false if the kernel lacks what they need. */
bool os_init(void);
