/* Profiles of the running program, for `go tool pprof`. docs/live.md is the manual.
 *
 * No call here parks, stops the world or needs a P. Those that write hand their P on meanwhile. */
#ifndef WEFT_PROFILE_H
#define WEFT_PROFILE_H

#include <stdio.h>
#include <weft/base.h>

typedef enum weft_profile_kind {
    WEFT_PROFILE_CPU,
    WEFT_PROFILE_HEAP,   /* collected memory; a viewer shows what is in use first */
    WEFT_PROFILE_ALLOCS, /* the same, but it shows all that was allocated first */
    WEFT_PROFILE_GOROUTINE,
    WEFT_PROFILE_BLOCK, /* waits on channels and locks, by who waited */
    WEFT_PROFILE_MUTEX, /* waits for locks, by who held them */
    WEFT_PROFILE_THREADCREATE,
} weft_profile_kind;

/* The values are those of Go's `debug` parameter. */
typedef enum weft_profile_format {
    WEFT_PROFILE_PPROF, /* gzipped profile.proto */
    WEFT_PROFILE_TEXT,  /* one entry for each stack */
    WEFT_PROFILE_DUMP,  /* one for each goroutine; for other kinds it is WEFT_PROFILE_TEXT */
} weft_profile_format;

/* Writes the profile as it stands, and flushes `out`. Returns WEFT_INVALID for WEFT_PROFILE_CPU,
 * which needs an interval; WEFT_NO_MEMORY, WEFT_NO_THREADS, or the errno value of a failed write.
 */
WEFT_API weft_status weft_profile_write(weft_profile_kind kind, weft_profile_format format,
                                        FILE *out);

/* Begins a profile of what happens from now on. Any number may be under way. The CPU is sampled
 * only while one is, and so are blocking and mutexes if their rates are 0.
 *
 * Returns WEFT_INVALID, WEFT_NO_MEMORY or WEFT_NO_THREADS, with `*profile` null. */
typedef struct weft_profile weft_profile;
WEFT_API weft_status weft_profile_start(weft_profile_kind kind, weft_profile **profile);

/* Ends it and writes it as WEFT_PROFILE_PPROF, or discards it if `out` is null. Frees `profile`
 * whatever the outcome, which is as for weft_profile_write. */
WEFT_API weft_status weft_profile_stop(weft_profile *profile, FILE *out);

/* Each sets a rate and returns the one before; a negative value changes nothing. Samples are
 * weighed by the rate that they were taken at, so a change never distorts a profile. */

/* Samples for each second of CPU time, from 1 to 10,000; 100 at first. It takes effect when no CPU
 * profile is under way. */
WEFT_API int weft_set_cpu_profile_rate(int hertz);

/* One sample for each `bytes` allocated, on average; 512 KiB at first, or GODEBUG's memprofilerate.
 * 1 takes every allocation and 0 none. */
WEFT_API int weft_set_mem_profile_rate(int bytes);

/* One sample for each `nanoseconds` spent waiting. 1 takes every wait; 0, as at first, none. */
WEFT_API int64_t weft_set_block_profile_rate(int64_t nanoseconds);

/* One in `fraction` of the unlocks that find a waiter; 0, as at first, takes none. */
WEFT_API int weft_set_mutex_profile_fraction(int fraction);

#endif
