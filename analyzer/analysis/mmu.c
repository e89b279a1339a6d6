/* The collector's time is a sum that rises in straight pieces, so the worst window has one of its
 * ends at a corner. Stretches are reviewed in batches and dropped once no window can reach them. */
#include "analyzer/analysis/mmu.h"

#include <math.h>
#include <stdbool.h>

#include "analyzer/base/compare.h"

enum { BATCH = 1 << 16 };

struct stretch {
    int64_t begin, end;
    double share;
};

struct corner {
    int64_t time;
    double share; /* from here to the next corner; at first, only the change in it */
    double taken; /* before here */
};

void mmu_init(struct mmu *mmu)
{
    *mmu = (struct mmu){g_array_new(false, false, sizeof(struct stretch)), BATCH, {0}};
}

void mmu_clear(struct mmu *mmu)
{
    g_array_unref(mmu->stretches);
}

int64_t mmu_window_ns(unsigned window)
{
    return llround(1000 * pow(10, window / 4.0));
}

double mmu_utilisation(const struct mmu *mmu, unsigned window)
{
    return MAX(1 - mmu->most_taken_ns[window] / (double)mmu_window_ns(window), 0);
}

static int by_time(const void *left, const void *right)
{
    const struct corner *a = left, *b = right;
    return COMPARE(a->time, b->time);
}

static struct corner *find_corners(const GArray *stretches)
{
    size_t count = 2 * (size_t)stretches->len;
    struct corner *corners = g_new0(struct corner, count);
    for (size_t i = 0; i < stretches->len; i++) {
        struct stretch stretch = g_array_index(stretches, struct stretch, i);
        corners[2 * i] = (struct corner){stretch.begin, stretch.share, 0};
        corners[2 * i + 1] = (struct corner){stretch.end, -stretch.share, 0};
    }
    qsort(corners, count, sizeof *corners, by_time);
    double level = 0;
    for (struct corner *at = corners; at < corners + count; at++) {
        level += at->share;
        at->share = CLAMP(level, 0, 1);
        if (at > corners)
            at->taken = at[-1].taken + at[-1].share * (double)(at->time - at[-1].time);
    }
    corners[count - 1].share = 0;
    return corners;
}

/* `*cursor` remembers the place from one call to the next, for which `time` is no earlier. */
static double taken_by(const struct corner **cursor, const struct corner *last, int64_t time)
{
    while (*cursor < last && (*cursor)[1].time <= time)
        (*cursor)++;
    return (*cursor)->taken + (*cursor)->share * (double)MAX(time - (*cursor)->time, 0);
}

static void review(struct mmu *mmu)
{
    if (!mmu->stretches->len)
        return;
    g_autofree struct corner *corners = find_corners(mmu->stretches);
    const struct corner *last = corners + 2 * (size_t)mmu->stretches->len - 1;
    for (unsigned window = 0; window < MMU_WINDOWS; window++) {
        int64_t length = mmu_window_ns(window);
        const struct corner *behind = corners, *ahead = corners;
        double most = mmu->most_taken_ns[window];
        for (const struct corner *at = corners; at <= last; at++) {
            double before = at->taken - taken_by(&behind, last, at->time - length);
            double after = taken_by(&ahead, last, at->time + length) - at->taken;
            most = MAX(most, MAX(before, after));
        }
        mmu->most_taken_ns[window] = most;
    }
}

void mmu_finish(struct mmu *mmu)
{
    review(mmu);
    g_array_set_size(mmu->stretches, 0);
}

void mmu_add(struct mmu *mmu, int64_t begin, int64_t end, double share)
{
    g_array_append_vals(mmu->stretches, &(struct stretch){begin, end, share}, 1);
    if (mmu->stretches->len < mmu->review_at)
        return;
    review(mmu);
    /* The slack is for stretches that have begun but not yet ended. */
    int64_t horizon = end - mmu_window_ns(MMU_WINDOWS - 1) / 4 * 5;
    unsigned stale = 0;
    while (g_array_index(mmu->stretches, struct stretch, stale).end < horizon)
        stale++;
    g_array_remove_range(mmu->stretches, 0, stale);
    mmu->review_at = 4 * mmu->stretches->len + BATCH;
}
