/* When a collection starts and when it should end: the arithmetic of Go's pacer, and the spelling
 * of its two settings. The collector obeys these functions and `weft tune` replays them, so a
 * prediction and the runtime cannot drift apart.
 *
 * Everything here is a pure function that takes no lock and calls no library: safe in a pause. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

/* GOGC=off, no memory limit, or a goal that is never reached. */
#define PACER_OFF UINT64_MAX

/* The share of the Ps that background marking takes, and the most that the limiter lets all
 * collection take. */
#define PACER_BACKGROUND_SHARE 0.25
#define PACER_LIMITER_SHARE 0.5

enum {
    PACER_DEFAULT_GOGC = 100,
    PACER_MINIMUM_HEAP = 4 << 20, /* the smallest goal at GOGC=100; it scales with GOGC */
    PACER_FORCE_PERIOD_SECONDS = 120,
    PACER_HISTORY = 5,
};

struct pacer_settings {
    uint64_t gogc;        /* percent, or PACER_OFF */
    uint64_t limit_bytes; /* or PACER_OFF */
};

/* What the last cycle found. All zero before the first. */
struct pacer_heap {
    uint64_t live_bytes;
    uint64_t root_bytes;     /* stacks and globals that were scanned */
    uint64_t non_heap_bytes; /* counts against the limit but holds no object, live or free */
};

/* The cons/mark ratios of the latest cycles. Starts as all zero. */
struct pacer_history {
    double cons_mark[PACER_HISTORY];
};

/* Read a value of GOGC ("off" or a whole number; a negative one is off) or of GOMEMLIMIT ("off" or
 * a whole number with B, KiB, MiB, GiB, TiB or no unit). On any other text, the empty one
 * included, they return false and store nothing. */
bool pacer_parse_gogc(const char *text, uint64_t *gogc);
bool pacer_parse_limit(const char *text, uint64_t *limit_bytes);

/* The heap size at which marking should be over, as each setting alone would have it. */
uint64_t pacer_gogc_goal(uint64_t gogc, struct pacer_heap heap);
uint64_t pacer_limit_goal(uint64_t limit_bytes, struct pacer_heap heap);

/* The lesser of the two. Never below the live heap. */
uint64_t pacer_goal(struct pacer_settings settings, struct pacer_heap heap);

/* Bytes allocated per unit of the program's CPU time, over bytes scanned per unit of the
 * collector's, in one mark phase. `busy_share` is the share of all Ps' time that went to background
 * marking and assists, and `idle_share` what went to marking on Ps with nothing else to do. */
double pacer_cons_mark(uint64_t allocated_bytes, uint64_t scanned_bytes, double busy_share,
                       double idle_share);

/* Records a cycle's ratio and returns the one to plan with, the highest of late: starting early
 * costs a little memory, while starting late costs assists. */
double pacer_remember(struct pacer_history *history, double cons_mark);

/* What the program will allocate while background workers alone scan `scan_bytes`, which is the
 * part of the live heap that holds pointers, plus the roots. */
uint64_t pacer_runway(double cons_mark, uint64_t scan_bytes);

/* The heap size at which to start marking: a runway short of the goal, within bounds. */
uint64_t pacer_trigger(uint64_t goal, uint64_t live_bytes, uint64_t runway);
