/* The threads' cursors in the order of their next events. Of two that tie, the last to move is
 * first.
 *
 * The earliest few are a sorted array: the busy threads stay at its front, and it is already the
 * order in which to try the others. The rest are a heap, for traces with thousands of threads. */
#pragma once

#include <glib.h>
#include <stdbool.h>
#include <stdint.h>
#include <string.h>

struct turn {
    int64_t time;
    struct cursor *cursor; /* null in the one that ends the array, whose time is never */
};

struct turns {
    struct turn *first, *end;
    int64_t next_time; /* of the heap's root, or never */

    struct turn *array;
    struct later_turn *heap;
    size_t heap_count;
    int64_t last_rank;
};

/* Takes over `sorted`, which has room for one more than `count`. */
void turns_init(struct turns *turns, struct turn *sorted, size_t count);
void turns_clear(struct turns *turns);

/* Puts the heap's earliest at `end`, and moves that on. False if the heap is empty. */
bool turns_extend(struct turns *turns);

/* Moves the array's last to the heap. */
void turns_defer_last(struct turns *turns);

/* The cursor at `turn`, which may be `end`. Null if there are no more. */
static inline struct cursor *turns_reach(struct turns *turns, const struct turn *turn)
{
    if (G_UNLIKELY(!turn->cursor))
        turns_extend(turns);
    return turn->cursor;
}

static inline void turns_postpone(struct turns *turns, struct turn *turn, int64_t time)
{
    struct cursor *cursor = turn->cursor;
    for (; turn[1].time < time; turn++)
        turn[0] = turn[1];
    *turn = (struct turn){time, cursor};
    if (G_UNLIKELY(turns->next_time < time && turn + 1 == turns->end))
        turns_defer_last(turns);
}

static inline void turns_remove(struct turns *turns, struct turn *turn)
{
    memmove(turns->first + 1, turns->first, (turn - turns->first) * sizeof *turn);
    turns->first++;
}
