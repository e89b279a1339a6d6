#include "runtime/os/process.h"

#include "runtime/os/os.h"

#include <dirent.h>
#include <stdlib.h>
#include <sys/resource.h>
#include <time.h>
#include <unistd.h>

enum { START_FIELD = 22 }; /* of /proc/self/stat; the virtual and resident sizes follow it */

int64_t process_cpu_time(void)
{
    return os_read_clock(CLOCK_PROCESS_CPUTIME_ID);
}

static void visit_numbers(const char *path, void (*visit)(void *state, int number), void *state)
{
    DIR *folder = opendir(path);
    if (!folder)
        return;
    for (const struct dirent *entry; (entry = readdir(folder));)
        if (entry->d_name[0] != '.')
            visit(state, (int)strtol(entry->d_name, NULL, 10));
    closedir(folder);
}

void process_visit_threads(void (*visit)(void *state, int thread), void *state)
{
    visit_numbers("/proc/self/task", visit, state);
}

static void count_one(void *count, int number)
{
    (void)number;
    ++*(double *)count;
}

static double limit_of(int resource)
{
    struct rlimit limit = {0};
    getrlimit(resource, &limit);
    return (double)limit.rlim_cur;
}

/* Kept, since a start that moved would pass for a restart. */
static double boot_seconds(void)
{
    static _Atomic int64_t boot;
    int64_t unknown = 0;
    atomic_compare_exchange_strong(&boot, &unknown,
                                   os_read_clock(CLOCK_REALTIME) - os_read_clock(CLOCK_BOOTTIME));
    return (double)boot / SECOND;
}

struct process_figures process_read_figures(void)
{
    struct process_figures figures = {
        .cpu_seconds = (double)process_cpu_time() / SECOND,
        .max_virtual_bytes = limit_of(RLIMIT_AS),
        .max_files = limit_of(RLIMIT_NOFILE),
    };
    visit_numbers("/proc/self/fd", count_one, &figures.open_files);
    figures.open_files -= figures.open_files > 0; /* the folder's own */
    char text[1024], *end;
    const char *start = os_stat_field("/proc/self/stat", START_FIELD, text, sizeof text);
    if (start) {
        figures.start_seconds =
            boot_seconds() + (double)strtoull(start, &end, 10) / (double)sysconf(_SC_CLK_TCK);
        figures.virtual_bytes = (double)strtoull(end, &end, 10);
        figures.resident_bytes = (double)strtoull(end, NULL, 10) * getpagesize();
    }
    return figures;
}
