/* Minimum mutator utilisation (Cheng and Blelloch, 2001): for each length of window, the least
 * share of the Ps that the collector left to the program in any window of that length. */
#pragma once

#include <glib.h>
#include <stdint.h>

enum { MMU_WINDOWS = 29 }; /* from 1 us to 10 s, four to each power of ten */

struct mmu {
    GArray *stretches;
    unsigned review_at;
    double most_taken_ns[MMU_WINDOWS];
};

void mmu_init(struct mmu *mmu);
void mmu_clear(struct mmu *mmu);

/* The collector took `share` of all Ps during [begin, end). Call it roughly in order of `end`. */
void mmu_add(struct mmu *mmu, int64_t begin, int64_t end, double share);

/* Brings the figures up to date. No window will span this call, so it also parts two runs. */
void mmu_finish(struct mmu *mmu);

int64_t mmu_window_ns(unsigned window);

/* From 0 to 1. Meaningful for windows no longer than the recording. */
double mmu_utilisation(const struct mmu *mmu, unsigned window);
