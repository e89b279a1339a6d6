#include "runtime/trace/triggers.h"

#include "runtime/base/print.h"
#include "runtime/sched/sched.h"
#include "runtime/trace/flusher.h"
#include "runtime/trace/recorder.h"

#include <dirent.h>
#include <fcntl.h>
#include <limits.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <time.h>
#include <unistd.h>

#define SNAPSHOT_SUFFIX ".snapshot.trace"
#define DEFAULT_INTERVAL (30 * (int64_t)SECOND)
#define DEFAULT_BUDGET (UINT64_C(256) << 20)

enum { COUNT_PERIOD = 20 * MILLISECOND, SIGNAL_INTERVAL = 100 * MILLISECOND };

_Atomic int64_t trigger_limits[TRIGGER_DELAY + 1] = {INT64_MAX, INT64_MAX, INT64_MAX, INT64_MAX};

static const char *const causes[] = {"slow-task",  "slow-region", "long-pause",
                                     "long-delay", "goroutines",  "signal"};

static struct {
    weft_ring_options options;
    char *folder;
    struct sigaction displaced;
    struct note bell;
    _Atomic uint32_t fired; /* a bit for each enum trigger */
    _Atomic bool stop_wanted;
    _Atomic uint32_t running;
} triggers;

void trigger_fire(enum trigger trigger)
{
    if (load_relaxed(&triggers.fired) & 1u << trigger)
        return;
    triggers.fired |= 1u << trigger;
    note_post(&triggers.bell);
}

static void on_signal(int signal)
{
    (void)signal;
    trigger_fire(TRIGGER_SIGNAL);
}

static void arm(bool on)
{
    const weft_ring_options *options = &triggers.options;
    int64_t limits[] = {options->task_ns, options->region_ns, options->pause_ns, options->delay_ns};
    for (size_t i = 0; i < COUNT_OF(limits); i++)
        trigger_limits[i] = on && limits[i] ? limits[i] / TICK_NS : INT64_MAX;
}

/* This program's, from any run: PROGRAM-20270102T150405.000Z-PID-CAUSE.snapshot.trace. */
static int is_snapshot(const struct dirent *entry)
{
    size_t program = strlen(program_invocation_short_name), length = strlen(entry->d_name);
    size_t suffix = strlen(SNAPSHOT_SUFFIX);
    const char *stamp = entry->d_name + program;
    return length > program + suffix &&
           strncmp(entry->d_name, program_invocation_short_name, program) == 0 && *stamp == '-' &&
           strspn(stamp + 1, "0123456789") == 8 && stamp[9] == 'T' &&
           strcmp(entry->d_name + length - suffix, SNAPSHOT_SUFFIX) == 0;
}

static int newest_first(const struct dirent **a, const struct dirent **b)
{
    return strcmp((*b)->d_name, (*a)->d_name);
}

/* Removes the oldest snapshots that are over the budget, but never the newest. */
static void keep_budget(void)
{
    int folder = open(triggers.folder, O_DIRECTORY | O_CLOEXEC);
    if (folder < 0)
        return;
    struct dirent **entries = NULL;
    int count = scandirat(folder, ".", &entries, is_snapshot, newest_first);
    uint64_t total = 0;
    for (int i = 0; i < count; i++) {
        struct stat file;
        if (fstatat(folder, entries[i]->d_name, &file, AT_SYMLINK_NOFOLLOW) == 0)
            total += file.st_size;
        if (i > 0 && total > triggers.options.budget_bytes)
            unlinkat(folder, entries[i]->d_name, 0);
        free(entries[i]);
    }
    free(entries);
    close(folder);
}

static void save(enum trigger trigger)
{
    struct timespec now;
    struct tm date;
    char stamp[32], path[PATH_MAX];
    clock_gettime(CLOCK_REALTIME, &now);
    strftime(stamp, sizeof stamp, "%Y%m%dT%H%M%S", gmtime_r(&now.tv_sec, &date));
    snprintf(path, sizeof path, "%s/%s-%s.%03ldZ-%d-%s" SNAPSHOT_SUFFIX, triggers.folder,
             program_invocation_short_name, stamp, now.tv_nsec / MILLISECOND, getpid(),
             causes[trigger]);
    weft_status status = snapshot_save(path, causes[trigger]);
    keep_budget();
    if (status == WEFT_OK)
        print_error("weft: wrote the snapshot %s\n", path);
    else if (status == ENOBUFS)
        print_error("weft: the ring is too small for a snapshot; give it more room\n");
    else
        print_error("weft: cannot write the snapshot %s: %s; check the folder and its disk\n", path,
                    weft_status_text(status));
}

/* Fires as the count passes its limit, and not again until it has been under it. */
static void count_goroutines(bool *over)
{
    bool was_over = *over;
    *over = weft_goroutine_count() > triggers.options.goroutines;
    if (*over && !was_over)
        trigger_fire(TRIGGER_GOROUTINES);
}

static void watch(void *unused)
{
    (void)unused;
    int64_t resting_until = 0;
    for (bool over = false, last_round = false; !last_round;) {
        last_round = triggers.stop_wanted;
        bool resting = os_now() < resting_until;
        arm(!resting);
        if (triggers.options.goroutines && !resting)
            count_goroutines(&over);
        uint32_t fired = atomic_exchange(&triggers.fired, 0);
        if (fired & 1u << TRIGGER_SIGNAL) {
            save(TRIGGER_SIGNAL); /* somebody asked, so it comes even while the others rest */
            os_nap(SIGNAL_INTERVAL);
        } else if (fired && !resting) {
            arm(false);
            save(__builtin_ctz(fired));
            resting_until = os_now() + triggers.options.interval_ns;
        } else if (!last_round) {
            int64_t next_count = triggers.options.goroutines ? os_now() + COUNT_PERIOD : NEVER;
            note_wait(&triggers.bell, resting ? resting_until : next_count);
        }
    }
    arm(false);
    triggers.running = false;
    os_wake(&triggers.running, INT_MAX);
}

static weft_status make_folders(const char *name)
{
    for (size_t end = 0; name[end];) {
        end += 1 + strcspn(name + end + 1, "/");
        char path[PATH_MAX];
        if (snprintf(path, sizeof path, "%.*s", (int)end, name) >= PATH_MAX)
            return ENAMETOOLONG;
        if (mkdir(path, 0700) != 0 && errno != EEXIST)
            return errno;
    }
    return WEFT_OK;
}

static weft_status find_folder(const char *name)
{
    weft_status status = make_folders(name);
    if (status != WEFT_OK)
        return status;
    triggers.folder = realpath(name, NULL);
    return triggers.folder ? WEFT_OK : errno;
}

weft_status triggers_start(const weft_ring_options *options)
{
    if (!options->task_ns && !options->region_ns && !options->pause_ns && !options->delay_ns &&
        !options->goroutines && !options->signal)
        return WEFT_OK;
    triggers.options = *options;
    triggers.options.interval_ns = options->interval_ns ? options->interval_ns : DEFAULT_INTERVAL;
    triggers.options.budget_bytes = options->budget_bytes ? options->budget_bytes : DEFAULT_BUDGET;
    triggers.options.signal = 0;
    triggers.fired = 0;
    triggers.stop_wanted = false;
    weft_status status = find_folder(options->snapshot_folder ? options->snapshot_folder : ".");

    struct sigaction action = {.sa_handler = on_signal, .sa_flags = SA_RESTART | SA_ONSTACK};
    if (status == WEFT_OK && options->signal) {
        if (sigaction(options->signal, &action, &triggers.displaced) == 0)
            triggers.options.signal = options->signal;
        else
            status = WEFT_INVALID;
    }
    if (status == WEFT_OK) {
        arm(true);
        triggers.running = true;
        if (os_thread_start("weft-triggers", watch, NULL))
            return WEFT_OK;
        arm(false);
        triggers.running = false;
        status = WEFT_NO_THREADS;
    }
    triggers_stop();
    return status;
}

void triggers_stop(void)
{
    triggers.stop_wanted = true;
    note_post(&triggers.bell);
    while (triggers.running)
        blocking_wait(&triggers.running, true, NEVER);

    /* The program may have put a handler of its own there since. */
    struct sigaction present;
    int signal = triggers.options.signal;
    if (signal && sigaction(signal, NULL, &present) == 0 && present.sa_handler == on_signal)
        sigaction(signal, &triggers.displaced, NULL);
    triggers.options.signal = 0;
    free(triggers.folder);
    triggers.folder = NULL;
}
